//go:build linux || darwin || freebsd || openbsd || netbsd

package early

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/mcp/container"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
)

// serverLinger is how long a server may take to exit unaided once its host has closed stdin.
const serverLinger = 5 * time.Second

// Server is the command line of "diewith mcp run".
type Server struct {
	// given is what the flags say, without the defaults of a server.
	given plan.Request
}

// NewServer returns a Server that has had no flag yet.
func NewServer() *Server { return &Server{given: plan.NewRequest()} }

// Flags lists the flags of a run, as they apply to a server.
func (s *Server) Flags() flags.Set {
	set := RunFlags(&s.given)
	for i := range set {
		switch f := &set[i]; f.Long {
		case "spare-in-use":
			f.Help = "spare what has a window, or a client outside (default; =0 turns it off)"
		case "watch-fd":
			f.Help = "watch this pipe or socket in place of stdin"
		}
	}
	return set
}

// Request returns the run for a server's command line. A default that cannot be
// had here is left out, so that it never keeps a server from starting.
func (s *Server) Request(command []string) plan.Request {
	request := s.given
	request.Args, request.Linger = command, serverLinger
	if request.WatchFd < 0 && watch.CheckDescriptor(unix.Stdin) == nil {
		request.WatchFd = unix.Stdin
	}
	canSpare := request.Contain == "" && os.Getpid() != 1
	if canSpare && request.Spare.InUse == tree.JobsInUse {
		request.Spare.InUse = tree.AllInUse
	}
	if run, found := container.Parse(command); found {
		labelled, ending := run.Label()
		request.Args, request.OnStop = labelled, ending+request.OnStop
		if canSpare && proc.Check() == nil {
			request.Spare.Patterns = append(slices.Clip(request.Spare.Patterns), container.EngineProcesses)
		}
	}
	return request
}

// runServer runs "mcp run [flags] -- SERVER", and exits. It returns for any other
// line, which is main's to deal with.
func runServer(args []string) {
	if len(args) < 4 || !slices.Equal(args[:2], []string{"mcp", "run"}) {
		return
	}
	server, rest, err := NewServer(), args[2:], error(nil)
	if rest[0] != "--" || hasFlagVariables() {
		rest, err = server.Flags().Parse(rest, os.Getenv)
	}
	if err == nil && len(rest) > 1 && rest[0] == "--" {
		os.Exit(role.Run(server.Request(rest[1:]), BPF()))
	}
}
