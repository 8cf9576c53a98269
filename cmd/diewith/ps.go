//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/survey/live"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/survey/runs"
)

type psOptions struct {
	only                              filter
	withTree, withAll, asJSON, isLive bool
}

func psCommand() *command {
	o := &psOptions{}
	return &command{
		usage: "diewith ps [flags]",
		about: "List this user's runs. An orphaned one has processes and no diewith to watch them.\n" +
			"--tree and --live also show the agents and editors that diewith did not start.\n" +
			"A job is a part that can be ended alone, such as an agent's shell command or MCP server.",
		flags: append(o.only.flags(),
			flags.Switch("tree", "show the agents too, and the jobs of each run and agent", &o.withTree),
			flags.Switch("live", "show all that and the leftovers on a full screen, and end them from there", &o.isLive),
			flags.Switch("all", "list the agents in the table or JSON too; with --live, the detached leftovers", &o.withAll),
			flags.Switch("json", "print JSON", &o.asJSON)),
		run: func([]string) (int, error) {
			if o.isLive {
				return o.runLive()
			}
			return o.run()
		},
	}
}

func (o *psOptions) observer() *overview.Observer {
	// The live screen may outlast a change to the hosts' configs.
	const rereadAfter = 5 * time.Second
	var names config.Names
	read := time.Now()
	observer := &overview.Observer{NameServer: func(args []string, project string) string {
		if time.Since(read) > rereadAfter {
			names, read = config.Names{}, time.Now()
		}
		return names.Of(args, project)
	}}
	if o.only != (filter{}) {
		observer.Match = o.only.matches
	}
	return observer
}

func (o *psOptions) runLive() (int, error) {
	if o.asJSON {
		return 0, usagef("--live draws a screen, and prints no JSON; use --tree --json")
	}
	if err := live.Check(); err != nil {
		return 0, usagef("%w; diewith ps --tree prints the agents and runs once", err)
	}
	ended, err := live.Run(o.observer(), o.withAll)
	if ended != 0 {
		return 128 + int(ended), nil
	}
	return 0, err
}

func (o *psOptions) run() (int, error) {
	drawsTree, hints := o.withTree && !o.asJSON, !o.withTree && !o.asJSON && terminalWidth(os.Stdout) > 0
	reach, observer := overview.Runs, o.observer()
	if drawsTree || hints || o.withAll {
		reach = overview.Agents
	}
	view := observer.Look(reach)
	for _, skipped := range view.Skipped {
		complain(0, skipped)
	}
	if view.Failed {
		return 0, view.Err
	}
	measured := view.Parts
	if !drawsTree && !o.withAll {
		measured = overview.Choose(view.Parts, o.only.matches)
	}
	observer.Measure(view, measured)
	listed := listedParts(view, o.only.matches, o.withAll)
	var err error
	switch {
	case o.asJSON:
		err = printJSON(psJSON(listed, view, o.withTree))
	case drawsTree:
		err = printTree(os.Stdout, view.Parts)
	default:
		err = printList(os.Stdout, listed)
	}
	if hints {
		o.printHint(view)
	}
	return 0, errors.Join(err, view.Err)
}

// listedParts returns the runs that match, oldest first, and then any agents that are in no run.
func listedParts(view overview.View, matches func(*runs.Run) bool, withAgents bool) []*overview.Part {
	var matching, agents []*overview.Part
	for part := range overview.All(view.Parts...) {
		if part.Kind == overview.Run && matches(part.Run) {
			matching = append(matching, part)
		} else if part.Kind == overview.Agent && part.Run == nil && withAgents {
			agents = append(agents, part)
		}
	}
	slices.SortFunc(matching, func(a, b *overview.Part) int { return a.Run.CompareAge(&b.Run.Record) })
	return append(matching, agents...)
}

func (o *psOptions) printHint(view overview.View) {
	shown := []overview.Kind{overview.Run}
	if o.withAll {
		shown = append(shown, overview.Agent)
	}
	if more := overview.Census(view.Parts, shown...); more != "" {
		fmt.Printf("diewith ps --tree also shows %s.\n", more)
	}
}
