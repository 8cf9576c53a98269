package watch

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/platform"
)

// Backend is a way to learn of a death.
type Backend string

// The backends. The zero value is Auto.
const (
	Auto   Backend = ""
	Pidfd  Backend = "pidfd"
	Pdeath Backend = "pdeath"
	Poll   Backend = "poll"
	BPF    Backend = "bpf"
)

// Choose resolves Auto, or says why the wanted backend is unavailable. It
// probes by making the calls, so choosing Pdeath also arms it.
func Choose(wanted Backend) (Backend, error) {
	if wanted != Auto {
		if err := wanted.probe(); err != nil {
			return wanted, Unavailable(wanted, err)
		}
		return wanted, nil
	}
	for _, backend := range []Backend{Pidfd, Pdeath} {
		if backend.probe() == nil {
			return backend, nil
		}
	}
	return Poll, nil
}

// Unavailable explains that a backend that was asked for cannot be had.
func Unavailable(backend Backend, cause error) error {
	return fmt.Errorf("--backend %s is unavailable (leave it out to use the best one here): %w", backend, cause)
}

func (b Backend) probe() error {
	switch b {
	case Pidfd:
		return platform.CheckPidfd()
	case Pdeath:
		// SIGCHLD is the one signal that we never pass on, so it is a pure
		// wake-up. It also comes when a mere thread of the parent exits.
		return platform.SetParentDeathSignal(unix.SIGCHLD)
	default:
		return nil
	}
}
