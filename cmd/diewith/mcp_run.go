//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"runtime"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/mcp/container"
	"github.com/diewith/diewith/internal/mcp/proxy"
	"github.com/diewith/diewith/internal/mcp/sleep"
	"github.com/diewith/diewith/internal/role"
)

func mcpRunCommand() *command {
	server := early.NewServer()
	var sleeping sleep.Options
	return &command{
		usage: "diewith mcp run [flags] [--] SERVER [ARG...]", operands: afterFlags,
		about: "Run a stdio server, with the flags of any run and the defaults that a server needs.\n" +
			"Once the host closes stdin, the server has 5s to exit, and is then stopped. What is\n" +
			"in use is spared. The container of a docker run, or the like, ends with the run.",
		flags: append(sleepFlags(&sleeping), server.Flags()...),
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
				runtime.LockOSThread()
				return role.Run(server.Request(rest), early.BPF()), nil
			case container.Involved(rest):
				return 0, usagef("--sleep cannot tell whether a server in a container is at work, as it cannot see its processes; drop the flag")
			}
			return proxy.Run(server.Request(rest), sleeping, early.BPF().WatchExit), nil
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
