package ending

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// DefaultGrace is the time from SIGTERM to SIGKILL for what is in no run.
const DefaultGrace = 2 * time.Second

// Options are the caller's own say in an ending. With the zero value, each target is
// ended as its run would end it.
type Options struct {
	// Grace, if set, replaces each target's own grace period.
	Grace *time.Duration
	// Caller is the subcommand, for the report.
	Caller string
	// Runs, if set, is a survey that has just been taken, and saves taking another.
	Runs *runs.Survey
}

// Plan says what becomes of some targets.
type Plan struct {
	Steps []*Step

	options Options
	// planned is when the plan was made.
	planned proc.Mark
}

// Step is what will become of one target, and after CarryOut what did.
type Step struct {
	Target
	// Run is nil if the target is in no run, or the run has gone.
	Run *runs.Run
	// Goes has parents first.
	Goes []proc.Info
	// Aftermath counts what goes, and names what stays with the reasons.
	result.Aftermath
	// Ancestors are this process's own, and are left alone.
	Ancestors result.Names
	// Unsure may have been the run's, but their marker cannot be read.
	Unsure result.Names
	// Gone says that the target had already gone, so nothing was signalled.
	Gone bool

	caller     string
	carriedOut bool
	options    drive.Options
	table      *tree.Table
	// subset is nil for a whole run.
	subset *tree.Subset
	// keepersReport is nil unless the run's own keeper carries out the stop.
	keepersReport func() ledger.Additions
	// driver is nil if the run has gone.
	driver *drive.Driver
}

// Prepare looks at the machine and makes the plan. It signals nobody.
func Prepare(options Options, targets ...Target) (_ *Plan, err error) {
	if options.Runs == nil {
		if options.Runs, err = runs.Take(runs.All); err != nil {
			return nil, err
		}
	}
	if err := options.Runs.Table.Freshen(); err != nil {
		return nil, fmt.Errorf("cannot read the process table: %w", err)
	}
	p := &Plan{options: options, planned: proc.Now()}
	byID := map[string]*runs.Run{}
	for _, run := range slices.Concat(options.Runs.Runs, options.Runs.Dead) {
		byID[run.ID] = run
	}
	for _, target := range Separate(targets) {
		step := &Step{Target: target, Run: byID[target.RunID], table: options.Runs.Table, caller: cmp.Or(options.Caller, "command")}
		p.Steps = append(p.Steps, step)
		if step.Run == nil && target.Kind == Run {
			step.Gone = true
			continue
		}
		p.aim(step)
		step.Goes, step.Aftermath = step.driver.Ender.Plan()
		step.Ended.Count = len(step.Goes)
		if target.Kind == Run {
			step.Unsure = options.Runs.Unsure(step.Run)
			step.Ancestors = tree.NamesOf(slices.DeleteFunc(slices.Clone(step.Run.Shielded), func(m *tree.Member) bool { return m.PID() == os.Getpid() }))
		}
		step.noteIfGone()
	}
	return p, nil
}

// aim gives a step its policy, and the driver that finds and ends its processes.
func (p *Plan) aim(step *Step) {
	step.options = drive.Default(DefaultGrace)
	step.options.Spare.InUse = tree.JobsInUse
	if step.Run != nil {
		step.options = plan.RecordedStop(&step.Run.Record)
	}
	if grace := p.options.Grace; grace != nil {
		step.options.Policy.Grace, step.options.Policy.SignalGrace = *grace, *grace
	}
	switch {
	case step.isLeftToKeeper():
		// The run's own keeper signals the tree in the right order. Our driver only kills what is left
		// at the deadline.
		step.options.Policy.MainFirst = false
		if p.options.Grace == nil && step.options.Policy.Grace == stop.Forever {
			step.options.Policy = stop.NewPolicy(stop.DefaultGrace, "")
		}
	case step.Kind == Run:
	case step.Run != nil:
		step.subset = tree.NewSubset(tree.Kernel(), step.Run.Finder(), step.Processes)
	default:
		step.subset = tree.NewLooseSubset(step.table, step.Processes)
	}
	if step.subset != nil {
		step.subset.Excludes = func(process proc.Info) bool {
			return process.PID == os.Getpid() || step.Excludes != nil && step.Excludes(process)
		}
	}
	step.driver = step.newDriver(step.options)
}

// isLeftToKeeper reports whether the target is a run whose own diewith can be told to stop it.
func (s *Step) isLeftToKeeper() bool { return s.Kind == Run && s.Run.IsWatched() && !s.Run.HoldsUs() }

func (s *Step) newDriver(options drive.Options) *drive.Driver {
	if s.subset == nil {
		return drive.New(options, s.Run.Subject())
	}
	return drive.ForJob(options, s.subset, nil, slices.Concat(s.Processes[:1], s.Named)...)
}

func (s *Step) noteIfGone() {
	isThere := s.Kind == Run && (s.Run.IsWatched() || s.Run.HoldsUs() || s.Run.HasContained())
	s.Gone = !isThere && len(s.Goes)+s.Spared.Count+s.Doubtful.Count+s.Unsure.Count == 0
}

// Processes counts what goes in all the steps.
func (p *Plan) Processes() (count int) {
	for _, step := range p.Steps {
		count += step.Ended.Count
	}
	return count
}
