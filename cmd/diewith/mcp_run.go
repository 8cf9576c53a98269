//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"runtime"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/role"
)

func mcpRunCommand() *command {
	server := early.NewServer()
	return &command{
		usage: "diewith mcp run [flags] [--] SERVER [ARG...]",
		about: "Run a stdio server, with the flags of any run and the defaults that a server needs.\n" +
			"Once the host closes stdin, the server has 5s to exit, and is then stopped. What is\n" +
			"in use is spared. The container of a docker run or podman run ends with the run.",
		flags: server.Flags(),
		run: func(rest []string) (int, error) {
			if len(rest) > 0 && rest[0] == "--" {
				rest = rest[1:]
			}
			if len(rest) == 0 {
				return 0, usagef("no server was given; write: diewith mcp run [flags] -- SERVER [ARG...]")
			}
			runtime.LockOSThread()
			return role.Run(server.Request(rest), early.Hooks()), nil
		},
	}
}
