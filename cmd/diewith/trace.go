//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/run/keeper"
)

func traceCommand() *command {
	var options eventlog.Options
	return &command{
		usage: "diewith trace [flags] PID", operands: amongFlags,
		about: "Log every fork, exec and exit of PID and its descendants, until they are gone or\n" +
			"diewith is interrupted. It ends nothing. It needs eBPF.",
		flags: early.LogFlags(&options, false),
		run: func(words []string) (int, error) {
			if len(words) == 0 {
				return 0, usagef("no process was given; write: diewith trace PID")
			}
			pid, err := flags.PID(words[0])
			if err != nil {
				return 0, usagef("%w; to trace a new command, write: diewith --trace -- COMMAND", err)
			}
			if len(words) > 1 {
				return 0, usagef("only one process can be traced; write: diewith trace PID")
			}
			return 0, traceRunning(pid, options)
		},
	}
}

func traceRunning(pid int, options eventlog.Options) error {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, syscall.SIGINT, syscall.SIGTERM)
	log, err := eventlog.Open(options)
	if err != nil {
		return err
	}
	defer log.Flush()
	source, err := early.TraceTree(pid)
	if errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("process %d is not running; give the ID of one that is", pid)
	} else if err != nil {
		return err
	}
	log.Logf(eventlog.Notice, "attach", pid, "tracing process %d and its descendants", pid)
	go func() {
		<-interrupted
		source.Finish()
	}()
	events := keeper.NewTraceLog(log)
	events.Copy(source)
	events.Summarize(pid)
	return nil
}
