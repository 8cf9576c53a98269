//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/watcher"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// exitNotEnded says that something which was asked for is still running, or
// was not found.
const exitNotEnded = 1

type orphansOptions struct {
	request                          orphans.Request
	asJSON, end, yes, watch, history bool
	ending                           ending.Options
	watcher                          watcher.Options
}

func orphansCommand() *command {
	o := &orphansOptions{}
	return &command{
		usage: "diewith orphans [flags] [PID...]", operands: amongFlags,
		about: "List this user's leftovers: process trees whose parent has died, whoever started them.\n" +
			"An abandoned one has lost the other ends of its stdin and stdout, and is writing nothing.\n" +
			"A suspect has lost one stream, its terminal or its directory, or was started by an agent.\n" +
			"Against a detached one there is no evidence. Nothing is signalled without --end or --watch.",
		flags: flags.Set{
			flags.Switch("end", "end the abandoned trees, or the jobs chosen by --port or PID; asks first", &o.end),
			flags.Switch("suspects", "with --end, also end the suspects that are neither in use nor meant to stay", &o.request.Suspects),
			flags.Switch("yes", "with --end, do not ask", &o.yes),
			flags.Switch("all", "also list the detached, such as daemons and nohup jobs", &o.request.All),
			{Long: "older", Value: "DURATION", Set: flags.Into(&o.request.Older, flags.Duration), Help: "only the trees that started at least this long ago"},
			{Long: "port", Value: "N", Set: flags.Onto(&o.request.Ports, parsePort), Help: "say who holds this TCP or UDP port (repeatable)"},
			graceFlag(&o.ending),
			flags.Switch("json", "print JSON", &o.asJSON),
			flags.Switch("watch", "keep running, and end the leftovers that do nothing of use, without asking", &o.watch),
			{Long: "after", Value: "DURATION", Set: flags.Into(&o.watcher.After, parseAfter), Help: "with --watch, how long the evidence must hold (default 10m)"},
			{Long: "spare", Value: "REGEX", Set: flags.Onto(&o.watcher.Spare, regexp.Compile), Help: "with --watch, keep each tree that has a matching command line (repeatable)"},
			flags.Switch("dry-run", "with --watch or --end, only say what would be ended", &o.watcher.DryRun),
			flags.Switch("history", "list what the watcher has ended, or would have", &o.history),
		},
		run: o.run,
	}
}

func (o *orphansOptions) run(words []string) (int, error) {
	for _, word := range words {
		pid, err := flags.PID(word)
		if err != nil {
			return 0, usagef("%w; diewith orphans does not choose by name, and lists the PIDs when given none", err)
		}
		o.request.PIDs = append(o.request.PIDs, pid)
	}
	switch conflict := o.conflict(); {
	case conflict != "":
		return 0, usagef("%s", conflict)
	case o.watch:
		o.watcher.After, o.watcher.Ending = cmp.Or(o.watcher.After, watcher.DefaultAfter), o.ending
		return runWatcher(o.watcher)
	case o.history:
		return 0, showHistory(o.asJSON)
	}
	return o.listOrEnd()
}

// conflict says which flags do not go together, or returns "". None may be ignored in
// silence, as it may have been meant to keep something.
func (o *orphansOptions) conflict() string {
	narrows := o.request.Suspects || o.request.Older != 0
	chooses := o.end || o.yes || o.request.All || o.request.Any() || narrows
	for _, c := range []struct {
		holds bool
		text  string
	}{
		{o.watch && (chooses || o.asJSON || o.history), "--watch chooses by its own rules, and takes only --after, --spare, --grace and --dry-run"},
		{o.history && (chooses || o.watcher.DryRun), "--history takes only --json"},
		{!o.watch && (o.watcher.After != 0 || len(o.watcher.Spare) > 0), "--after and --spare are for the watcher; add --watch"},
		{o.watcher.DryRun && !o.watch && !o.end, "--dry-run says what would be ended; add --watch or --end"},
		{o.yes && !o.end, "--yes answers the question that --end asks; add --end"},
		{o.request.Suspects && !o.end, "suspects are listed anyway; to end them, add --end"},
		{narrows && o.request.Any(), "--suspects and --older choose among all leftovers; leave out --port and the PIDs"},
	} {
		if c.holds {
			return c.text
		}
	}
	return ""
}

func parsePort(value string) (int, error) { return flags.Number(value, "a port", 1, math.MaxUint16) }

func (o *orphansOptions) listOrEnd() (int, error) {
	list, err := o.look(nil)
	if err != nil {
		return 0, err
	}
	list.warn()
	asks := !o.yes && terminalWidth(os.Stdin) > 0
	switch {
	case !o.end || len(list.chosen()) == 0 && !o.request.Suspects:
		return o.finish(list, o.show(list))
	case o.watcher.DryRun || o.yes || len(list.chosen()) == 0:
		if !o.asJSON {
			err = list.printTable(os.Stdout, false)
		}
	case !asks:
		return 0, errors.Join(o.show(list), usagef("nothing was ended, because there is no terminal to ask on; add --yes"))
	default:
		var agreed bool
		agreed, err = o.ask(list)
		if err == nil && !agreed {
			return exitNotEnded, errors.Join(o.showJSON(list), errors.New("nothing was ended"))
		}
		if err == nil { // the answer may have taken minutes, in which a client could connect
			list, err = o.look(list)
		}
	}
	if err != nil {
		return 0, err
	}
	return o.endChosen(list)
}

// look finds the leftovers. If there is a list that was agreed to, nothing outside it is chosen.
func (o *orphansOptions) look(agreed *orphanList) (*orphanList, error) {
	findings, err := orphans.Take(o.request)
	if err != nil {
		return nil, err
	}
	if agreed != nil {
		findings.Narrow(agreed.findings)
		if changed := len(agreed.chosen()) - len(findings.Chosen()); changed > 0 {
			complain(0, fmt.Errorf("leaving out %s that exited or came into use meanwhile", text.Count(changed, "tree")))
		}
	}
	return newOrphanList(findings, o.request), nil
}

func (o *orphansOptions) plan(list *orphanList) (*ending.Plan, error) {
	o.ending.Runs = list.findings.Runs()
	return ending.Prepare(o.ending, list.findings.Targets(list.findings.Chosen()...)...)
}

// ask shows the list and the plan where the question goes, even if stdout is redirected.
func (o *orphansOptions) ask(list *orphanList) (agreed bool, _ error) {
	plan, err := o.plan(list)
	if err != nil {
		return false, err
	}
	err = list.printTable(os.Stderr, false)
	for _, step := range plan.Steps {
		fmt.Fprintln(os.Stderr, step)
	}
	return err == nil && confirm(fmt.Sprintf("End %s?", total(list.chosen()))), err
}

func (o *orphansOptions) endChosen(list *orphanList) (int, error) {
	plan, err := o.plan(list)
	if err != nil {
		return 0, err
	}
	if !o.watcher.DryRun {
		err = plan.CarryOut(context.Background())
		list.record(plan)
	}
	if !o.asJSON {
		err = errors.Join(err, printSteps(plan.Steps, false, o.watcher.DryRun))
		list.printSuspectsLeft()
	}
	return o.finish(list, errors.Join(err, o.showJSON(list)))
}

func (o *orphansOptions) show(list *orphanList) error {
	if o.asJSON {
		return printJSON(list.rows)
	}
	return list.printTable(os.Stdout, true)
}

func (o *orphansOptions) showJSON(list *orphanList) error {
	if !o.asJSON {
		return nil
	}
	return printJSON(list.rows)
}

// finish gives the exit status, and names what was asked for and not done.
func (o *orphansOptions) finish(list *orphanList, failure error) (code int, _ error) {
	var unmet []error
	for _, pid := range list.findings.Missing {
		unmet = append(unmet, fmt.Errorf("no process has the PID %d", pid))
	}
	for _, row := range list.rows {
		if len(row.Left) > 0 {
			code = exitSurvivors
		}
		if o.end && o.request.Any() && !row.tree.Chosen {
			unmet = append(unmet, fmt.Errorf("process %d was not ended: %s", row.PID, row.refusal()))
		}
	}
	for _, port := range list.findings.Unmatched {
		if o.end && len(port.Users) > 0 {
			code = exitNotEnded
		}
	}
	if failure != nil {
		code = spawn.ExitFailure
	} else if len(unmet) > 0 {
		code = exitNotEnded
	}
	return code, errors.Join(append(unmet, failure)...)
}
