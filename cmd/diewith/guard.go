//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"math"
	"syscall"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/run/guard"
)

func guardCommand() *command {
	options := guard.Options{Grace: stop.DefaultGrace}
	parseGroup := func(value string) (int, error) { return flags.Number(value, "a process group", 0, math.MaxInt32) }
	return &command{
		usage: "diewith guard [flags]",
		about: "Read 'register PGID' and 'unregister PGID' lines from stdin. When it closes or the\n" +
			"host dies, end every registered process group. Start it in a new session.",
		flags: flags.Set{
			{
				Long: "parent-pgid", Value: "PGID", Set: flags.Into(&options.HostGroup, parseGroup),
				Help: "the host's process group, which is never signalled (default: the parent's)",
			},
			{Long: "grace", Value: "DURATION", Set: flags.Into(&options.Grace, flags.Grace), Help: "from SIGTERM to SIGKILL (default 3s)"},
		},
		run: func([]string) (int, error) {
			log := eventlog.New(eventlog.Options{}, syscall.Stderr)
			defer log.Flush()
			err := guard.Run(options, log)
			if errors.Is(err, guard.ErrSharedGroup) {
				err = usageError{err}
			}
			return 0, err
		},
	}
}
