package drive

import (
	"time"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
)

// killGap bounds the pause after SIGKILL where no SIGCHLD tells of a death. The
// pacer would wait for as long as the scan took, which is long for a big sweep.
const killGap = 10 * time.Millisecond

// Wait returns the time until Advance has something to do, or stop.Forever.
func (d *Driver) Wait() time.Duration {
	due := min(d.nextScan(), d.nextForkScan(), d.timeoutDue())
	if d.State.Timed {
		due = min(due, d.Deadline)
	}
	if due == stop.Forever {
		return due
	}
	return due - d.now()
}

// Advance scans the tree and fires the deadline, if they are due. It reports
// whether it scanned.
func (d *Driver) Advance() (scanned bool) {
	if d.timeoutDue() <= d.now() {
		d.Fire(stop.Timeout, result.Cause{Reason: result.Timeout, Text: "timed out after " + d.options.Timeout.String(), PID: d.subject.Command.Info().PID})
	}
	late := func() bool { return d.State.Timed && d.Deadline <= d.now() }
	// Before giving up, scan once more, so that we do not report processes that
	// have since died.
	scanned = d.nextScan() <= d.now() || d.State.Phase == stop.Killing && late()
	if scanned {
		d.scan()
	}
	scanned = d.followForks() || scanned
	if !late() {
		return scanned
	}
	if d.State.Phase == stop.Draining && !d.askedLastReaders {
		d.askLastReaders() // which may put the deadline off
	}
	if late() {
		d.Fire(stop.Deadline, result.Cause{})
	}
	return scanned
}

// askLastReaders sees to it that no reader gets SIGKILL without SIGTERM and a moment
// to act on it.
func (d *Driver) askLastReaders() {
	d.askedLastReaders = true
	d.refresh()
	asked := d.Ender.AskLastReaders(d.options.Signal)
	if asked {
		d.Deadline = d.now() + stop.DrainTime
	}
}

func (d *Driver) timeoutDue() time.Duration {
	if d.options.Timeout == 0 || d.State.Phase >= stop.StoppingCommand {
		return stop.Forever
	}
	return d.started + min(d.options.Timeout, stop.Forever/4)
}

func (d *Driver) nextScan() time.Duration {
	state, reaper := d.State, d.subject.Reaper
	switch {
	case state.Phase == stop.Done:
		return stop.Forever
	case state.Phase >= stop.Draining && !reaper:
		return min(d.pacer.due(), d.pacer.ended+killGap)
	// A longer pause could use up the time in which an idle reader is to be asked.
	case state.Phase == stop.Draining:
		return min(d.pacer.due(), d.pacer.promptDue())
	case state.Phase >= stop.StoppingParents:
		return d.pacer.due()
	// Only a scan can tell that another's child has exited, or that all but the
	// spared are gone.
	case !reaper && (state.CommandExited || state.Phase == stop.StoppingCommand),
		state.CommandExited && d.Ender.Spares():
		return d.pacer.due()
	case !reaper:
		return d.pacer.IdleDue(d.started)
	}
	return stop.Forever
}

// refresh reads the process table, where that is how the tree is found.
func (d *Driver) refresh() {
	if d.subject.Table != nil && !d.tableFresh {
		_ = d.subject.Table.Refresh() // scans then say that they were not steady
	}
	d.tableFresh = false
}

// Each visits the processes that a stop would end.
func (d *Driver) Each(visit func(*tree.Member)) {
	d.refresh()
	d.Ender.Each(visit)
}

// scan looks at the tree once, and signals it as the phase demands.
func (d *Driver) scan() {
	began := d.now()
	d.refresh()
	census := d.signalTree()
	event, found := d.judge.verdict(census)
	d.pacer.Scanned(began, d.now(), census)
	d.pacer.immediate = d.judge.unsure()
	if d.subject.Reaper && d.State.Phase < stop.Draining {
		d.pacer.relax(census)
	}
	d.CheckCommand()
	// A child that is dead but unreaped still owes us its status.
	if found && (event != stop.Empty || d.State.CommandExited) {
		d.Fire(event, result.Cause{})
	}
}

func (d *Driver) signalTree() (census tree.Census) {
	keeper, cgroup := d.keeper(), d.subject.Cgroup
	phase, keeperKills := d.State.Phase, false
	if phase >= stop.Draining && keeper != nil {
		keeperKills = d.Ender.LeaveKillingTo(keeper)
	}
	switch {
	case keeperKills:
		census = d.Ender.Each(func(*tree.Member) {})
		census.Finishing++
	case phase >= stop.Draining:
		if cgroup != "" && phase == stop.Killing && !d.Ender.AwaitsOnStop() {
			// The scan is then only for any that left the cgroup.
			d.Ender.KillWith(cgroup.Processes(), cgroup.Kill)
		}
		census = d.Ender.KillAll(phase == stop.Draining, d.options.Signal)
	case phase >= stop.StoppingParents && keeper == nil:
		census = d.Ender.AskAll(tree.Turn{
			Signal: d.options.Signal, ParentsWait: d.options.Policy.ParentsWait(d.State), ReadersWait: phase == stop.StoppingParents,
		})
	default:
		if keeper != nil {
			d.Ender.Delegate(keeper)
		}
		census = d.Ender.Each(func(*tree.Member) {})
	}
	// The cgroup also knows of a process that forks and exits too fast to be seen.
	if census.Live == 0 && (keeper != nil || cgroup != "" && len(cgroup.Processes()) > 0) {
		census.Live = 1
	}
	return census
}
