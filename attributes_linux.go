package diewith

import "syscall"

// unsupportedAttribute names a field that would apply to the watcher and break it.
func unsupportedAttribute(attr *syscall.SysProcAttr) string {
	switch {
	case attr.Cloneflags&syscall.CLONE_NEWPID != 0:
		return "Cloneflags has CLONE_NEWPID, which hides this process from the watcher"
	case attr.Unshareflags&syscall.CLONE_NEWPID != 0:
		return "Unshareflags has CLONE_NEWPID, which leaves the watcher unable to start threads"
	}
	return ""
}
