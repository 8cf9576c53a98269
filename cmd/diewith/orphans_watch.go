//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/history"
	"github.com/diewith/diewith/internal/survey/watcher"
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
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	// Losing the reader of the log must not end the watcher in the middle of a stop.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	options.Say = func(line string) { fmt.Println(line) }
	options.Complain = func(err error) { complain(0, err) }
	err := watcher.Run(ctx, options)
	if errors.Is(err, watcher.ErrRunning) {
		return exitWatcherRunning, err
	}
	return 0, err
}

func showHistory(asJSON bool) error {
	entries, unread := history.Read()
	if unread != nil && len(entries) == 0 {
		return unread
	}
	complain(0, unread)
	if asJSON {
		return printJSON(entries)
	}
	return printHistory(entries)
}

func printHistory(entries []history.Entry) error {
	out, width := bufio.NewWriter(os.Stdout), terminalWidth(os.Stdout)
	if len(entries) == 0 {
		fmt.Fprintln(out, "the watcher has ended nothing")
		return out.Flush()
	}
	t := display.Table{
		Titles:   []string{"WHEN", "OUTCOME", "PID", "PORTS", "PROCESSES", "MEMORY", "COMMAND"},
		Optional: []string{"PROCESSES", "PID", "MEMORY", "PORTS"},
		Below: func(i int) []string {
			return display.Wrap(width, "    ", located(entries[i].Directory, entries[i].Reason))
		},
	}
	for _, entry := range entries {
		outcome := "survived"
		if entry.DryRun {
			outcome = "would end"
		} else if entry.Ended {
			outcome = "ended"
		}
		t.Rows = append(t.Rows, []string{
			entry.Time.Local().Format("2006-01-02 15:04"), outcome, strconv.Itoa(entry.PID), display.Numbers(entry.Ports, ","),
			strconv.Itoa(entry.Processes), display.Bytes(entry.Memory), entry.Command,
		})
	}
	t.Print(out, width)
	return out.Flush()
}
