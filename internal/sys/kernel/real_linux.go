//go:build !model

package kernel

import "syscall"

// StatusSignal is SIGINFO, which Linux does not have.
const StatusSignal = syscall.Signal(-1)
