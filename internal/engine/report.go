package engine

import (
	"os"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/text"
	"github.com/diewith/diewith/internal/tree"
)

// report logs one line about a stop: why it began, what needed SIGKILL, and
// what was left. It waits until the end so that it can delay nothing.
func (s *supervisor) report() {
	if s.cause.Reason == "" {
		return // the tree ended by itself
	}
	aftermath, ended := s.aftermath()
	level := eventlog.Notice
	if (s.cause.Requested || ended == 0 && !s.tookOver) && !aftermath.Eventful() {
		level = eventlog.Verbose
	}
	if !s.log.Wants(level) {
		return
	}
	s.log.Log(eventlog.Entry{
		Level: level, Event: "ended", PID: s.cause.PID, Vital: true,
		Message: s.cause.Text + "; ended " + text.Count(ended) + aftermath.String(),
		Fields: []eventlog.Field{
			eventlog.String("reason", s.cause.Reason), eventlog.Int("processes", ended), eventlog.Int("spared", aftermath.Spared),
			eventlog.Strings("killed", aftermath.Killed.First), eventlog.Strings("left", aftermath.Left.First),
			eventlog.Strings("doubtful", aftermath.Doubtful.First),
		},
	})
}

func (s *supervisor) aftermath() (_ tree.Aftermath, ended int) {
	e := &s.ending
	if e.ender == nil {
		return tree.Aftermath{}, 0
	}
	aftermath := tree.Aftermath{Killed: e.ender.Killed, Spared: e.census.Spared}
	if !s.empty && os.Getpid() != 1 { // a PID 1 takes its survivors with it
		aftermath.Left = s.refresh().Survivors()
	}
	if e.tracked != nil {
		aftermath.Doubtful = tree.NamesOf(e.tracked.Doubtful())
	}
	return aftermath, e.ender.Signalled
}

// cleanUp removes what the run made, unless a sweep would still need it.
func (s *supervisor) cleanUp() {
	s.finishTrace()
	gone := s.empty || s.command.PID == 0 && !s.tookOver || s.config.Contain == PIDNamespace
	if !gone {
		return
	}
	if s.plan.Cgroup != "" {
		if err := s.plan.Cgroup.Remove(); err != nil {
			s.log.Logf(eventlog.Notice, "warning", s.plan.Front, "%v; `diewith sweep` will try again", err)
			return
		}
	}
	// A nested run may have been killed outright, by us or by its own launcher.
	if (s.tookOver || s.ending.ender != nil && s.ending.ender.Killed.Count > 0) && s.ending.census.Spared == 0 {
		s.plan.Record.RemoveNested()
	}
	s.plan.Record.Remove()
}
