//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"errors"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/watcher"
	"github.com/diewith/diewith/internal/sys/proc"
)

// life is the truth about one leftover, from which the watcher gets a snapshot now and then.
type life struct {
	row  proc.Info
	work idle.Process
	// abandoned, agentGone and deleted are the evidence against it.
	abandoned, agentGone, deleted bool
	// wanted is 0, or else one of the ways in which it must be kept.
	wanted int
	// unblamedAt is the last look at which it could not rightly be ended.
	unblamedAt time.Duration
	// These are the last looks at which it had computed, and at which its agent lived.
	busyAt, agentLivedAt time.Duration
	ended                bool
}

func (l *life) leftover(at time.Duration) watcher.Leftover {
	tree := &orphans.Tree{Members: []proc.Info{l.row}, State: orphans.Suspect}
	tree.Signs.Adopted, tree.DirectoryDeleted = true, l.deleted
	tree.Origins = []orphans.Origin{{Agent: "Claude Code", PID: 9, Alive: !l.agentGone}}
	if l.abandoned {
		tree.State = orphans.Abandoned
	}
	seen := watcher.Leftover{Tree: tree, Sample: idle.Sample{At: at, Processes: map[proc.Identity]idle.Process{l.row.Identity: l.work}}}
	[]func(){
		func() {},
		func() { tree.Use.Clients = 1 },
		func() { tree.Signs.IgnoresHangup = true },
		func() { tree.OnTerminal = true },
		func() { seen.Spared = true },
		func() { seen.Sample.Unreadable = errors.ErrUnsupported },
		func() { seen.Sample.Connection = "it has a network connection" },
	}[l.wanted]()
	return seen
}

// change has a leftover do one thing between two looks.
func (l *life) change(w *world, gap time.Duration) {
	switch w.IntN(40) {
	case 0:
		l.abandoned = !l.abandoned
	case 1:
		l.agentGone = true
	case 2:
		l.deleted = !l.deleted
	case 3, 4, 5:
		l.wanted = w.IntN(2) * w.IntN(7)
	case 6:
		l.work.Written, l.work.WriteCalls, l.unblamedAt = l.work.Written+100, l.work.WriteCalls+1, w.now
	case 7, 8:
		l.work.CPU, l.busyAt = l.work.CPU+gap/2, w.now
	}
	if l.wanted != 0 || !l.abandoned && !l.agentGone && !l.deleted {
		l.unblamedAt = w.now
	}
	if !l.agentGone {
		l.agentLivedAt = w.now
	}
}

func TestTheWatcherEndsOnlyWhatWasUselessForAWholePeriod(t *testing.T) {
	const after = 10 * time.Minute
	forSchedules(t, 20, func(w *world) {
		judge, lives := watcher.Judge{After: after}, make([]*life, 6)
		for i := range lives {
			lives[i] = &life{row: proc.Info{Identity: proc.Identity{PID: 100 + i, Birth: 1}, PPID: 1, SID: 50}, unblamedAt: w.now}
		}
		for range 120 {
			gap := watcher.Interval(after)
			w.now += gap
			snapshot := watcher.Look{At: w.now, Resumed: w.IntN(100) == 0}
			for _, l := range lives {
				l.change(w, gap)
				if snapshot.Resumed {
					l.unblamedAt = w.now
				}
				if !l.ended {
					snapshot.Leftovers = append(snapshot.Leftovers, l.leftover(w.now))
				}
			}
			var due []watcher.Due
			judge, due = judge.Next(snapshot)
			for _, d := range due {
				l := lives[d.Root().PID-100]
				canGoNowhere := l.abandoned || l.agentGone && l.deleted
				l.ended = true
				if w.now-l.unblamedAt < after || !canGoNowhere && w.now-l.busyAt < after {
					w.fault("%+v was ended at %v, as %s", l, w.now, d.Reason)
				}
			}
			for _, l := range lives {
				if !l.ended && l.agentGone && w.now-max(l.unblamedAt, l.busyAt, l.agentLivedAt) > after+2*gap {
					w.fault("%+v was never ended", l)
				}
			}
		}
	})
}
