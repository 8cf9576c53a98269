//go:build !amd64 && !arm64

package probe

import "syscall"

//go:nosplit
//go:norace
func forkAndExit() (pid uintptr, errno syscall.Errno) {
	if pid, errno = fork(); pid == 0 {
		exit()
	}
	return pid, errno
}
