//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"runtime"

	"github.com/diewith/diewith/internal/run/standin"
	"github.com/diewith/diewith/internal/sys/spawn"
)

func pauseCommand() *command {
	return &command{
		usage: "diewith pause",
		about: "Run no command. Reap orphans until SIGTERM or SIGINT, then exit 0.",
		run: func(rest []string) (int, error) {
			if err := noArguments("pause", rest); err != nil {
				return 0, err
			}
			return pause()
		},
	}
}

func pause() (int, error) {
	runtime.LockOSThread()
	if err := standin.Pause(); err != nil {
		return spawn.ExitFailure, err
	}
	return 0, nil
}
