package engine

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/trace"
	"github.com/diewith/diewith/internal/tracelog"
	"github.com/diewith/diewith/subreaper"
)

// tracing is the state of --trace.
type tracing struct {
	log *tracelog.Log
	// source is nil where eBPF is unavailable, and only reaping shows exits.
	source tracelog.Source
	copied chan struct{}
}

func (s *supervisor) startTrace(hooks Hooks) {
	if !s.config.Trace {
		return
	}
	s.tracing = &tracing{log: tracelog.New(s.log)}
	err := errors.ErrUnsupported
	if hooks.Trace != nil {
		s.tracing.source, err = hooks.Trace()
	}
	if err != nil {
		s.tracing.source = nil
		s.log.Logf(eventlog.Notice, "warning", s.plan.Front, "--trace shows only the exits of the command and of orphans: %v", err)
		return
	}
	s.tracing.copied = make(chan struct{})
	go func() {
		defer close(s.tracing.copied)
		s.tracing.log.Copy(s.tracing.source)
	}()
}

func (s *supervisor) traceReaped(change subreaper.Change, isCommand bool) {
	if s.tracing == nil || s.tracing.source != nil {
		return
	}
	event := trace.Event{Kind: trace.Exit, Time: time.Now(), PID: change.PID, PPID: os.Getpid()}
	if change.Status.Signaled() {
		event.Signal = change.Status.Signal()
	} else {
		event.Code = change.Status.ExitStatus()
	}
	if isCommand {
		event.Comm, event.Lifetime = filepath.Base(s.config.file()), now()-s.startedAt
	}
	s.tracing.log.Add(event)
}

func (s *supervisor) finishTrace() {
	if s.tracing == nil {
		return
	}
	if s.tracing.source != nil {
		s.tracing.source.Finish()
		<-s.tracing.copied
	}
	if s.command.PID != 0 {
		s.tracing.log.Summarize(s.command.PID)
	}
}
