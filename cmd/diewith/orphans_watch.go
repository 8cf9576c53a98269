//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/history"
	"github.com/diewith/diewith/internal/survey/watcher"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// exitWatcherRunning is given for no other failure, so that a service manager can tell
// when a restart would be of no use.
const exitWatcherRunning = 1

func parseAfter(value string) (time.Duration, error) {
	after, err := flags.Duration(value)
	if err == nil && after < watcher.LeastAfter {
		return 0, fmt.Errorf("%s is too short to tell work from idleness; give at least %s", value, watcher.LeastAfter)
	}
	return after, err
}

func runWatcher(options watcher.Options) (int, error) {
	runtime.GOMAXPROCS(1) // each further processor would keep memory of its own
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	// Losing the reader of the log must not end the watcher in the middle of a stop.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options.Say = func(line string) { fmt.Println(line) }
	options.Complain = func(err error) { complain(0, err) }
	err := watcher.Run(ctx, options)
	switch {
	case errors.Is(err, watcher.ErrRunning):
		return exitWatcherRunning, err
	case err != nil:
		return spawn.ExitFailure, err
	}
	return 0, nil
}

func showHistory(asJSON bool) (int, error) {
	entries, unread := history.Read()
	if unread != nil && len(entries) == 0 {
		return spawn.ExitFailure, unread
	}
	complain(0, unread)
	var err error
	if asJSON {
		err = printJSON(entries)
	} else {
		err = printHistory(entries)
	}
	if err != nil {
		return spawn.ExitFailure, err
	}
	return 0, nil
}

func printHistory(entries []history.Entry) error {
	out, width := bufio.NewWriter(os.Stdout), terminalWidth(os.Stdout)
	if len(entries) == 0 {
		fmt.Fprintln(out, "the watcher has ended nothing")
		return out.Flush()
	}
	t := table{
		titles:   []string{"WHEN", "OUTCOME", "PID", "PORTS", "PROCESSES", "MEMORY", "COMMAND"},
		optional: []string{"PROCESSES", "PID", "MEMORY", "PORTS"},
		below: func(out io.Writer, i int) {
			printWrapped(out, width, "    ", located(entries[i].Directory, entries[i].Reason))
		},
	}
	for _, entry := range entries {
		outcome := "survived"
		if entry.DryRun {
			outcome = "would end"
		} else if entry.Ended {
			outcome = "ended"
		}
		t.rows = append(t.rows, []string{
			entry.Time.Local().Format("2006-01-02 15:04"), outcome, strconv.Itoa(entry.PID), display.Numbers(entry.Ports, ","),
			strconv.Itoa(entry.Processes), display.Bytes(entry.Memory), entry.Command,
		})
	}
	t.print(out, width)
	return out.Flush()
}
