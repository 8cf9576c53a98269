//go:build amd64 || arm64

package probe

import "syscall"

// vforkAndExit returns the child's PID, or a negated errno. The child shares our
// memory and touches none of it, which saves the 0.3 ms that a fork costs.
func vforkAndExit() int

func forkAndExit() (pid uintptr, errno syscall.Errno) {
	result := vforkAndExit()
	if result < 0 {
		return 0, syscall.Errno(-result)
	}
	return uintptr(result), 0
}
