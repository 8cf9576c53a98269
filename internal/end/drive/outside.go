package drive

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Default returns the ordinary stop, which spares nothing.
func Default(grace time.Duration) Options {
	return Options{Policy: stop.NewPolicy(grace, stop.ParentsFirst), Signal: unix.SIGTERM, CommandSignal: unix.SIGTERM}
}

// ForJob returns the Driver that ends one job, or a leftover, by its run's options: each
// process gets the signal that the run's own stop would give it. named holds the job's
// root first, and is never spared. table is as in Subject.
func ForJob(options Options, finder *tree.Subset, table *tree.Table, named ...proc.Info) *Driver {
	options.Timeout, options.Policy.WaitAll, options.Policy.Settle = 0, false, 0
	options.Spare = options.Spare.ForJob(named)
	subject := Subject{Finder: finder, Command: tree.Gone{Process: tree.Process(named[0])}, Table: table, System: finder.System()}
	for _, process := range named {
		subject.Named = append(subject.Named, process.Identity)
	}
	return New(options, subject)
}

// Stop begins the stop of processes that are not our descendants.
func (d *Driver) Stop() {
	d.CheckCommand()
	d.Fire(stop.Died, result.Cause{})
}

// End carries out the drivers' stops side by side, and returns when all are over. refresh
// reads the process table for all of them at once, so their Subjects have no Table; the
// first reading is the caller's. A done ctx cuts the grace periods short.
func End(ctx context.Context, refresh func(), drivers ...*Driver) {
	if len(drivers) == 0 {
		return
	}
	drivers = slices.Clone(drivers)
	for _, d := range drivers {
		d.Stop()
	}
	cancelled := ctx.Done()
	for readingTime := time.Duration(0); ; {
		wait := stop.Forever
		drivers = slices.DeleteFunc(drivers, func(d *Driver) bool {
			d.Advance()
			wait = min(wait, d.waitAtLeast(readingTime))
			return d.State.Phase == stop.Done
		})
		if len(drivers) == 0 {
			return
		}
		select {
		case <-cancelled:
			cancelled = nil
			for _, d := range drivers {
				d.Fire(stop.Force, result.Cause{})
			}
		case <-time.After(wait):
		}
		began := time.Now()
		refresh()
		readingTime = time.Since(began)
	}
}

// waitAtLeast keeps a large table from being read without a pause while the grace period
// runs. It never puts off a deadline, or the scan that must follow one.
func (d *Driver) waitAtLeast(pause time.Duration) time.Duration {
	switch {
	case d.pacer.immediate || d.State.Phase >= stop.Draining:
		return d.Wait()
	case d.State.Timed:
		pause = min(pause, d.Deadline-d.now())
	}
	return max(d.Wait(), pause)
}
