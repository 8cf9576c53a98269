//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/mcp/container"
	"github.com/diewith/diewith/internal/mcp/proxy"
	"github.com/diewith/diewith/internal/mcp/sleep"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
)

// serverLinger is how long a server may take to exit unaided once its host has closed stdin.
const serverLinger = 5 * time.Second

func mcpRunCommand() *command {
	request := plan.NewRequest()
	var sleeping sleep.Options
	return &command{
		usage: "diewith mcp run [flags] [--] SERVER [ARG...]", operands: afterFlags,
		about: "Run a stdio server, with the flags of any run and the defaults that a server needs.\n" +
			"Once the host closes stdin, the server has 5s to exit, and is then stopped. What is\n" +
			"in use is spared. The container of a docker run, or the like, ends with the run.",
		flags: append(sleepFlags(&sleeping), serverFlags(&request)...),
		run: func(rest []string) (int, error) {
			if len(rest) > 0 && rest[0] == "--" {
				rest = rest[1:]
			}
			if len(rest) == 0 {
				return 0, usagef("no server was given; write: diewith mcp run [flags] -- SERVER [ARG...]")
			}
			switch {
			case sleeping.After == 0 && sleeping.Stateless:
				return 0, usagef("--stateless lets a server sleep again after a call, so it needs --sleep; add --sleep 5m, or drop it")
			case sleeping.After == 0:
				return role.Run(serverRequest(request, rest), bpfSupport()), nil
			case container.Involved(rest):
				return 0, usagef("--sleep cannot tell whether a server in a container is at work, as it cannot see its processes; drop the flag")
			}
			return proxy.Run(serverRequest(request, rest), sleeping, bpfSupport().WatchExit), nil
		},
	}
}

// sleepFlags have no variables, which would reach servers that cannot sleep.
func sleepFlags(options *sleep.Options) flags.Set {
	return flags.Set{
		{
			Heading: "Sleeping", Long: "sleep", Value: "DURATION", Set: flags.Into(&options.After, flags.Duration),
			Help: "stop a server that nobody has called after this long, until it is needed",
		},
		flags.Switch("stateless", "a call leaves nothing in the server's memory, so it may sleep again", &options.Stateless),
	}
}

// serverFlags lists the flags of a run, as they apply to a server.
func serverFlags(request *plan.Request) flags.Set {
	set := runFlags(request)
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

// serverRequest adds a server's command line and defaults to what the flags have asked for. A default
// that cannot be had here is left out, so that it never keeps a server from starting.
func serverRequest(request plan.Request, command []string) plan.Request {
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
