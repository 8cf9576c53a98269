package keeper

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/trace"
)

// tracing is the state of --trace. It is nil without that flag.
type tracing struct {
	log *TraceLog
	// source is nil where eBPF is unavailable, and only reaping shows exits.
	source  TraceSource
	copied  chan struct{}
	program string
	started time.Time
}

func (k *keeper) startTrace(open func() (TraceSource, error)) *tracing {
	p, log := k.plan, k.log
	if !p.Trace {
		return nil
	}
	t := &tracing{log: NewTraceLog(log), copied: make(chan struct{}), program: filepath.Base(p.Launch.Program())}
	err := errors.ErrUnsupported
	if open != nil {
		t.source, err = open()
	}
	t.started = time.Now()
	if err != nil {
		t.source = nil
		log.Logf(eventlog.Notice, "warning", p.Launch.Front.PID, "--trace shows only the exits of the command and of orphans: %v", err)
		return t
	}
	go func() {
		defer close(t.copied)
		t.log.Copy(t.source)
	}()
	return t
}

func (t *tracing) reaped(change tree.Change) {
	if t == nil || t.source != nil {
		return
	}
	event := trace.Event{Kind: trace.Exit, Time: time.Now(), PID: change.PID, PPID: os.Getpid()}
	if change.Status.Signaled() {
		event.Signal = change.Status.Signal()
	} else {
		event.Code = change.Status.ExitStatus()
	}
	if change.Child != nil {
		event.Comm, event.Lifetime = t.program, time.Since(t.started)
	}
	t.log.Add(event)
}

// finish logs the summary, unless the command is 0 because it never started.
func (t *tracing) finish(command int) {
	if t == nil {
		return
	}
	if t.source != nil {
		t.source.Finish()
		<-t.copied
	}
	if command != 0 {
		t.log.Summarize(command)
	}
}
