package contain

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/pidfd"
)

// NamespaceRemedy says what to do when the namespaces cannot be made.
const NamespaceRemedy = "it needs CAP_SYS_ADMIN, or unprivileged user namespaces (see the sysctl user.max_user_namespaces), " +
	"and a /proc with nothing masked; or use --contain cgroup"

// Unshare makes a spawn's child start in new namespaces.
func Unshare(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWPID | unix.CLONE_NEWNS
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		return
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	// An exec by anyone but root would drop the right to mount.
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
}

// EnterNamespace finishes the job in that child, before anything reads /proc. The
// command must then be spawned from the same goroutine.
func EnterNamespace() error {
	// Mounts made outside still reach us; ours reach no one.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if os.Geteuid() == 0 {
		return nil
	}
	// Capabilities belong to a thread, and the command inherits its spawner's.
	runtime.LockOSThread()
	var none [2]unix.CapUserData
	return os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}

// OuterNamespace is the /proc of the namespace around ours. The nil OuterNamespace is our own.
type OuterNamespace struct{ self *os.Root }

// OpenOuterNamespace must be called before EnterNamespace. It returns nil if there is no /proc.
func OpenOuterNamespace() *OuterNamespace {
	self, err := os.OpenRoot("/proc/self/")
	if err != nil {
		return nil
	}
	return &OuterNamespace{self}
}

// Close lets go of that /proc.
func (o *OuterNamespace) Close() {
	if o != nil {
		_ = o.self.Close() // it was only read
	}
}

// PID returns the number that a process has outside, or 0 if it cannot tell.
func (o *OuterNamespace) PID(child int) (outside int) {
	if o == nil {
		return child
	}
	handle, err := pidfd.Open(child)
	if err != nil {
		return 0
	}
	defer handle.Close()
	// This file gives the PID as the namespace of its own /proc knows it.
	info, _ := o.self.ReadFile("fdinfo/" + strconv.Itoa(handle.Fd()))
	_, rest, _ := strings.Cut(string(info), "\nPid:")
	_, _ = fmt.Sscan(rest, &outside)
	return outside
}
