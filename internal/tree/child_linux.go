package tree

import "golang.org/x/sys/unix"

// childState asks the kernel whether pid is our child, without reaping it.
func childState(pid int) (ours, exited bool) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil, err == nil && info.Signo != 0
}

// HasChildren reports whether this process has a child, alive or dead.
func HasChildren() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}
