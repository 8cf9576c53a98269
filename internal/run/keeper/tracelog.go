package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/trace"
)

// TraceSource gives events. A *bpf.Tracer is one.
type TraceSource interface {
	// Read returns io.EOF once Finish has been called and all is read.
	Read() (trace.Event, error)
	Finish()
	Lost() uint64
}

// TraceLog logs events and keeps their summary.
type TraceLog struct {
	log     *eventlog.Logger
	summary trace.Summary
	lost    uint64
}

// NewTraceLog returns a TraceLog that writes to log.
func NewTraceLog(log *eventlog.Logger) *TraceLog { return &TraceLog{log: log} }

// Copy logs a source's events until it ends.
func (l *TraceLog) Copy(source TraceSource) {
	for {
		event, err := source.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				l.log.Logf(eventlog.Notice, "warning", os.Getpid(), "tracing has stopped: %v", err)
			}
			l.lost = source.Lost()
			return
		}
		l.Add(event)
	}
}

// Add logs one event.
func (l *TraceLog) Add(event trace.Event) {
	l.summary.Add(event)
	entry := eventlog.Entry{Time: event.Time, Event: event.Kind.String(), PID: event.PID}
	if l.log.JSON() {
		entry.Fields = fieldsOf(event)
	} else {
		entry.Message = event.String()
	}
	l.log.Log(entry)
}

func fieldsOf(event trace.Event) []eventlog.Field {
	fields := append(make([]eventlog.Field, 0, 8), eventlog.With("ppid", event.PPID), eventlog.With("comm", event.Comm))
	switch event.Kind {
	case trace.Fork:
		return fields
	case trace.Exec:
		return append(fields, eventlog.With("path", event.Path))
	case trace.Exit:
	}
	fields = append(fields, eventlog.With("lifetime", event.Lifetime.Round(time.Microsecond).Seconds()))
	if event.Signal == 0 {
		return append(fields, eventlog.With("code", event.Code))
	}
	fields = append(fields, eventlog.With("signal", int(event.Signal)),
		eventlog.With("signal_name", trace.SignalName(event.Signal)), eventlog.With("cause", event.Cause.String()))
	if event.Cause == trace.CauseProcess {
		fields = append(fields, eventlog.With("sender_pid", event.SenderPID), eventlog.With("sender_comm", event.SenderComm))
	}
	return fields
}

// Summarize logs the counts, and draws the branches that failed.
func (l *TraceLog) Summarize(root int) {
	counts, branches := &l.summary, l.summary.Lines()
	lost := int(l.lost) + l.log.Dropped()
	// The summary is what says that lines were lost, so it must not be one.
	l.log.Log(eventlog.Entry{
		Event: "summary", PID: root, Vital: true,
		Message: fmt.Sprintf("summary: forks=%d execs=%d exits=%d failed=%d lost=%d",
			counts.Forks, counts.Execs, counts.Exits, counts.Failed, lost),
		Fields: []eventlog.Field{
			eventlog.With("forks", counts.Forks), eventlog.With("execs", counts.Execs),
			eventlog.With("exits", counts.Exits), eventlog.With("failed", counts.Failed),
			eventlog.With("lost", lost), eventlog.With("branches", branches),
		},
	})
	if !l.log.JSON() {
		for _, line := range branches {
			l.log.Log(eventlog.Entry{Message: line, Vital: true})
		}
	}
}
