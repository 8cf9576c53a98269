//go:build darwin || freebsd || openbsd || netbsd

package signals

import (
	"os/signal"
	"syscall"
)

func isIgnored(sig syscall.Signal) bool { return signal.Ignored(sig) }

// ignoreWithheld has nothing to do: the runtime handles every named signal.
func ignoreWithheld() {}
