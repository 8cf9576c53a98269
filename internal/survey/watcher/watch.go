package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/history"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// DefaultAfter and LeastAfter are for Options.After.
const (
	DefaultAfter = 10 * time.Minute
	LeastAfter   = time.Second
)

// Options say how to watch.
type Options struct {
	// After is how long a rule must hold before a tree is ended.
	After  time.Duration
	DryRun bool
	// Spare keeps each tree that has a member whose command line matches.
	Spare  []*regexp.Regexp
	Ending ending.Options
	// Say takes a printable line about what was done, and Complain a failure that the watcher outlives.
	Say      func(line string)
	Complain func(error)
}

// Interval is the time between two looks. It is under the minute for which Linux
// remembers a closed connection, so that no visit to a port is missed.
func Interval(after time.Duration) time.Duration { return min(after/4, 50*time.Second) }

// Run watches until ctx is done. An error means that it could not start.
func Run(ctx context.Context, options Options) error {
	err := inspect.Check()
	if err != nil {
		return fmt.Errorf("cannot watch for leftovers: %w", err)
	}
	release, err := becomeTheWatcher(options.DryRun)
	if err != nil {
		return err
	}
	defer release()
	err = history.Check()
	if err != nil {
		return err
	}
	// The watcher stays for weeks, and is in no hurry: its size matters more than its speed.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)
	w := NewLoop(options)
	options.Say(when(options.DryRun, "dry run: ") + "watching for leftovers that do nothing of use for " + display.Age(options.After))
	var complained string
	for watched, resumed := time.Now(), false; ctx.Err() == nil; resumed = pause(ctx, Interval(options.After)) {
		err := w.Look(time.Since(watched), resumed)
		// A lasting failure is reported once.
		if failure := fmt.Sprint(err); failure != complained {
			complained = failure
			options.Complain(err)
		}
		debug.FreeOSMemory() // the watcher spends nearly all its life in the pause
	}
	return nil
}

// pause reports whether it lasted much longer than was asked. The wall clock shows the
// time for which the machine slept, and the other clock the time for which we were stopped.
func pause(ctx context.Context, length time.Duration) (overslept bool) {
	start := time.Now()
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	const slack = time.Second
	return max(time.Since(start), time.Since(start.Round(0))) > length+slack
}

// Loop is a watcher between two looks.
type Loop struct {
	options  Options
	observer observer
	judge    Judge
	noticer  Noticer
	// nextMeasure is when to measure for the noticer, which needs only every few looks.
	nextMeasure time.Duration
	// looksMissed and measuresMissed say that there is a gap before the next of each.
	looksMissed, measuresMissed bool
}

// NewLoop returns a watcher that has yet to look.
func NewLoop(options Options) *Loop {
	return &Loop{options: options, observer: observer{spare: options.Spare}, judge: Judge{After: options.After}, noticer: Noticer{After: options.After}}
}

// Look looks once, ends what is due, and tells the user about the rest.
func (w *Loop) Look(at time.Duration, resumed bool) error {
	began := time.Now()
	resumed = resumed || w.looksMissed
	w.looksMissed, w.measuresMissed = true, w.measuresMissed || resumed // until this look has succeeded
	look, trees, err := w.observer.glance(at)
	if err != nil {
		return err
	}
	look.Resumed = resumed
	judge, due := w.judge.Next(look)
	if len(due) == 0 {
		w.judge, w.looksMissed = judge, false
		return w.tell(look, trees)
	}
	// The second look replaces the first, so it alone decides.
	look, findings, err := w.observer.examine(at)
	if err != nil {
		return err
	}
	look.Resumed = time.Since(began.Round(0)) > time.Minute
	w.judge, due = w.judge.Next(look)
	err = w.end(findings, due)
	w.looksMissed = time.Since(began.Round(0)) > 10*time.Second
	return err
}

func (w *Loop) end(findings *orphans.Findings, due []Due) error {
	if len(due) == 0 {
		return nil
	}
	trees, entries := make([]*orphans.Tree, len(due)), make([]history.Entry, len(due))
	for i, d := range due {
		trees[i], entries[i] = d.Tree, describe(d)
		entries[i].Reason += " for " + display.Age(w.options.After)
	}
	plan, err := ending.Prepare(w.options.Ending, findings.Targets(trees...)...)
	if err != nil {
		return err
	}
	if !w.options.DryRun {
		// A run's own grace period may have no end, and the watcher has other work.
		ctx, cancel := context.WithTimeout(context.Background(), DefaultAfter)
		defer cancel()
		err = plan.CarryOut(ctx)
	}
	var recorded []history.Entry
	for i, step := range orphans.StepsOf(plan, trees) {
		if step == nil || step.Gone {
			continue
		}
		entry := entries[i]
		entry.DryRun, entry.Ended = w.options.DryRun, !w.options.DryRun && step.Left.Count == 0
		recorded = append(recorded, entry)
		// The line comes after the history, so that whoever reads one finds the other.
		defer w.options.Say(step.String() + "; " + text.Printable(entry.Reason))
	}
	return errors.Join(err, history.Append(recorded...))
}

// describe must come before any signal.
func describe(d Due) history.Entry {
	const longest = 1000
	return history.Entry{
		Time: time.Now().Truncate(time.Second), Reason: d.Reason, PID: d.Root().PID, Processes: len(d.Members),
		Memory: sum(usage.Share, d.Members), Ports: d.Ports,
		Directory: text.HideSecrets(d.Directory), Command: display.Shorten(commandOf(d.Root()), longest),
	}
}

func commandOf(process proc.Info) string {
	return text.HideSecrets(cmp.Or(overview.Brief(process.Identity), process.Name))
}

// tell sends at most one notification in half of After, however much there is to say.
func (w *Loop) tell(look Look, trees []*orphans.Tree) error {
	if look.At < w.nextMeasure {
		return nil
	}
	measures := measure(look, w.observer.agents(), trees)
	measures.Resumed, w.measuresMissed, w.nextMeasure = w.measuresMissed, false, look.At+w.options.After/2
	var notices []Notice
	w.noticer, notices = w.noticer.Next(measures)
	var lines []string
	for _, notice := range notices {
		line := notice.Text
		if notice.Job.PID != 0 {
			if new(inspect.Inspector).HasWindow(notice.Job) {
				continue // the user can see what a game or a browser is doing
			}
			const longest = 60
			line = display.Shorten(text.Printable(commandOf(notice.Job)), longest) + ", " + line
		}
		lines = append(lines, line)
		w.options.Say(line)
	}
	const most = 3
	if more := len(lines) - most; more > 0 {
		lines = append(lines[:most], fmt.Sprintf("And %d more. To see them: diewith ps --live", more))
	}
	if len(lines) == 0 {
		return nil
	}
	return notify("diewith", strings.Join(lines, "\n"))
}

// trial watches for a moment, and returns what a watcher would end if nothing changed.
// It signals nothing. adjust may change each tree's evidence.
func trial(adjust func(*orphans.Evidence)) ([]Due, error) {
	const period = time.Second
	var o observer
	start, judge := time.Now(), Judge{After: period}
	first, _, err := o.glance(0)
	if err != nil {
		return nil, err
	}
	time.Sleep(period)
	second, _, err := o.examine(time.Since(start))
	var due []Due
	for _, look := range []Look{first, second} {
		for _, leftover := range look.Leftovers {
			adjust(&leftover.Evidence)
		}
		judge, due = judge.Next(look)
	}
	return due, err
}

// WouldEnd lists the trees that a watcher would end if they went on as they are now.
// It takes a second or two, and signals nothing.
func WouldEnd() (entries []history.Entry, _ error) {
	due, err := trial(func(*orphans.Evidence) {})
	for _, d := range due {
		entry := describe(d)
		entry.DryRun = true
		entries = append(entries, entry)
	}
	return entries, err
}
