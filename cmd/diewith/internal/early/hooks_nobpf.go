//go:build (linux || darwin || freebsd || openbsd || netbsd) && nobpf

package early

import (
	"errors"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/run/keeper"
)

// BPF returns what a run needs of eBPF.
func BPF() keeper.BPF {
	return keeper.BPF{
		Trace:     func() (keeper.TraceSource, error) { return nil, CheckBPF() },
		WatchExit: func(...int) (watch.Hint, error) { return nil, CheckBPF() },
	}
}

// TraceTree traces a running tree.
func TraceTree(int) (keeper.TraceSource, error) { return nil, CheckBPF() }

// CheckBPF says why eBPF cannot be used, or returns nil.
func CheckBPF() error {
	return errors.New("eBPF was left out of this build; install the full one, built without -tags nobpf")
}
