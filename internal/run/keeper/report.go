package keeper

import (
	"fmt"
	"os"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

// announce logs the command's start.
func (k *keeper) announce(command proc.Info) {
	if k.log.Wants(eventlog.Verbose) {
		backend := string(k.plan.Watch.Backend)
		line := fmt.Sprintf("started %s (%d)", k.plan.Launch.Program(), command.PID)
		if backend != "" {
			line += ", watching with " + backend
		}
		k.log.Log(eventlog.Entry{
			Level: eventlog.Verbose, Event: "start", PID: command.PID, Message: line,
			Fields: []eventlog.Field{eventlog.With("backend", backend)},
		})
	}
	if !k.adopts && proc.Check() != nil {
		k.log.Logf(eventlog.Notice, "warning", command.PID, "only the command's process group will be ended: %v", proc.Check())
	}
}

// conclude adds what became of the tree's processes.
func (k *keeper) conclude(outcome result.Result) result.Result {
	ender := k.ender
	k.plan.Tripwire.Disarm()
	var left result.Names
	if !outcome.Empty && os.Getpid() != 1 { // a PID 1 takes its survivors with it
		left = ender.Survivors()
		// A sweep may not be allowed to read their environment, and so their marker.
		var survivors []ledger.Process
		ender.Each(func(member *tree.Member) { survivors = append(survivors, ledger.Process(member.Info().Identity)) })
		k.plan.Record.Add(ledger.Additions{Survivors: survivors})
	}
	outcome.Aftermath = ender.Aftermath()
	outcome.Left = left
	if killed := outcome.Killed; killed.Count > 0 { // for a diewith stop that is waiting for us
		k.plan.Record.Add(ledger.Additions{KilledCount: killed.Count, Killed: killed.First})
	}
	return outcome
}

// report logs one line about a stop: why it began, what needed SIGKILL, and what
// was left. It waits until the end so that it can delay nothing. A stop that was
// asked for, or that is not newsworthy, is logged only with -v.
func (k *keeper) report(r result.Result, newsworthy bool) {
	k.reportCrash(r)
	if r.Cause.Reason == "" {
		return // the tree ended by itself
	}
	level := eventlog.Notice
	if (r.Cause.Reason == result.Signal || !newsworthy) && !r.Eventful() {
		level = eventlog.Verbose
	}
	if !k.log.Wants(level) {
		return
	}
	line := r.Cause.Text + "; ended " + text.Count(r.Ended.Count, "process")
	if r.Ended.Count > 0 {
		line += ": " + r.Ended.String()
	}
	k.log.Log(eventlog.Entry{
		Level: level, Event: "ended", PID: r.Cause.PID, Vital: true,
		Message: line + r.Clauses(),
		Fields: []eventlog.Field{
			eventlog.With("reason", string(r.Cause.Reason)), eventlog.With("processes", r.Ended.Count), eventlog.With("spared", r.Spared.Count),
			eventlog.With("killed", r.Killed.First), eventlog.With("left", r.Left.First),
			eventlog.With("ended", r.Ended.First), eventlog.With("doubtful", r.Doubtful.First), eventlog.With("in_use", r.InUse.First),
			eventlog.With("meant_to_stay", r.MeantToStay.First),
		},
	})
}

// reportCrash says what a shell would have, had it seen the command die.
func (k *keeper) reportCrash(r result.Result) {
	sig := r.Status.Signal()
	if !signals.IsCrash(sig) || r.Forwarded {
		return
	}
	line := k.plan.Launch.Program() + " was killed by " + signals.Name(sig) + ", " + sig.String()
	if r.Status.Wait.CoreDump() {
		line += " (core dumped)"
	}
	k.log.Log(eventlog.Entry{Event: "crash", PID: r.PID, Message: line, Vital: true, Fields: []eventlog.Field{eventlog.With("signal", int(sig))}})
}

// cleanUp removes what the run made, unless a sweep would still need it.
func (k *keeper) cleanUp(r result.Result) {
	if !r.Empty && k.plan.Contain != plan.PIDNamespace {
		return
	}
	if group := k.plan.Launch.Cgroup; group != "" {
		if err := group.Remove(); err != nil {
			k.log.Logf(eventlog.Notice, "warning", k.plan.Launch.Front.PID, "%v; `diewith sweep` will try again", err)
			return
		}
	}
	if r.Spared.Count == 0 {
		k.plan.Record.RemoveNested()
	}
	k.plan.Record.Remove()
}
