package sweep

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/tree"
)

// DefaultGrace is a sweep's time from SIGTERM to SIGKILL.
const DefaultGrace = 2 * time.Second

// Result is what became of one run.
type Result struct {
	*Run
	// Ended counts the processes that are gone, or in a preview would be.
	Ended int
	tree.Aftermath
	// Ancestors are this process's own, and were left alone.
	Ancestors tree.Names
}

// Preview says what End would do, and changes nothing.
func (s *Survey) Preview() []Result {
	var results []Result
	for _, run := range slices.Concat(s.Runs, s.dead) {
		census := run.ender.Each(func(*tree.Member) {})
		result := Result{
			Run: run, Ended: census.Live,
			Aftermath: tree.Aftermath{Spared: census.Spared, Doubtful: tree.NamesOf(run.tracked.Doubtful())},
			Ancestors: tree.NamesOf(slices.DeleteFunc(slices.Clone(run.shielded), isSelf)),
		}
		if !run.dead || result.Doubtful.Count > 0 {
			results = append(results, result)
		}
	}
	return results
}

func isSelf(member *tree.Member) bool { return member.PID == os.Getpid() }

// End ends all of Runs in parallel, and removes the records of what is gone. A
// done ctx cuts the grace period short.
func (s *Survey) End(ctx context.Context, grace time.Duration) ([]Result, error) {
	results := s.Preview()
	if len(s.Runs) > 0 {
		s.drive(ctx, grace)
	}
	var err error
	for i := range results {
		result := &results[i]
		result.Killed, result.Left = result.ender.Killed, result.ender.Survivors()
		result.Ended = max(max(result.Ended, result.ender.Signalled)-result.Left.Count, 0)
		if result.Left.Count == 0 && len(result.shielded) == 0 {
			err = errors.Join(err, s.forget(result.Run))
		}
	}
	return results, errors.Join(err, s.Prune())
}

func (s *Survey) drive(ctx context.Context, grace time.Duration) {
	mark := proc.Now()
	for _, run := range s.Runs {
		run.ender.Begin(mark)
	}
	contained := slices.ContainsFunc(s.Runs, func(run *Run) bool { return run.cgroup != "" })
	tree.Drive(ctx, grace, tree.Judge{Contained: contained}, func(kill bool) tree.Census {
		total := tree.Census{Calm: s.snapshot.Refresh() == nil}
		for _, run := range s.Runs {
			total.Add(run.pass(kill, s.snapshot))
		}
		return total
	})
}

func (r *Run) pass(kill bool, snapshot *tree.Snapshot) (census tree.Census) {
	// A stop by the run's own keeper would take our ancestors with it.
	inside := len(r.shielded) > 0
	delegated := !inside && r.State == Active && r.watched(snapshot)
	switch {
	case kill:
		if r.cgroup != "" && !inside {
			r.ender.KillWith(r.cgroup.Processes(), r.cgroup.Kill)
		}
		census = r.ender.KillAll()
	case delegated:
		// The keeper knows the run's order and signals, and sends each only once.
		if !r.asked {
			r.asked = true
			_ = tree.Known(proc.Identity(r.Keeper)).Signal(unix.SIGTERM, unix.SIGCONT) // else the front has begun
		}
		census = r.ender.Each(func(*tree.Member) {})
	default:
		census = r.ender.AskAll(unix.SIGTERM)
	}
	if census.Live == 0 && (delegated || !inside && r.populated()) {
		census.Live = 1 // diewith itself, or what the table has missed
	}
	return census
}
