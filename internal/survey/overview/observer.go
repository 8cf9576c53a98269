package overview

import (
	"errors"
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Reach is how much a look takes in. Each includes those before it.
type Reach int

// The reaches.
const (
	Runs Reach = iota
	Agents
	// Leftovers leaves out the detached, against which there is no evidence.
	Leftovers
	Everything
)

// Observer looks at the machine, once or again and again, each time in one reading of
// the process table. The zero value is ready.
type Observer struct {
	// Match, if set, chooses runs. Nothing else is then shown.
	Match func(*runs.Run) bool
	// NameServer, if set, gives the name that a host's config has for an MCP server with
	// these arguments, or "". project is the host's directory.
	NameServer func(args []string, project string) string

	table tree.Table
	meter meter
}

// View is one look at the machine.
type View struct {
	// Parts has the runs and agents, and then the leftovers, oldest first.
	Parts []*Part
	// Holders has the run that each nested run is directly in, whether or not that is shown.
	Holders map[*runs.Run]*runs.Run
	// Detached counts the leftovers that were left out for want of evidence.
	Detached int
	// Skipped names the records that could not be read or removed, and Err what else could not.
	Skipped []error
	Err     error
	// Failed says that nothing at all could be read.
	Failed bool

	inspector *inspect.Inspector
}

// Look finds the parts. It leaves their figures to Measure.
func (o *Observer) Look(reach Reach) View {
	o.table.ForShowing = true
	survey, err := runs.TakeInto(&o.table, runs.All)
	if err != nil {
		return View{Err: err, Failed: true}
	}
	table := o.table.Rows
	view := View{Err: survey.Refused, Skipped: survey.Skipped, inspector: &inspect.Inspector{}}
	// A dead run that is left on record costs each look a second reading.
	if err := survey.Prune(); err != nil {
		view.Skipped = append(view.Skipped, err)
	}
	if reach == Runs || o.Match != nil {
		reach, table = Runs, nil
	}
	view.Parts = arrange(survey.Runs, table, ownAgents{agents.Reader{Snapshot: &o.table.Snapshot}})
	view.Holders = holdersIn(view.Parts)
	if o.Match != nil {
		view.Parts = Choose(view.Parts, o.Match)
	}
	if reach >= Leftovers && inspect.Check() == nil {
		trees, err := orphans.Glance(survey, view.inspector)
		view.addLeftovers(trees, reach == Everything)
		view.Err = errors.Join(view.Err, err)
	}
	return view
}

// Measure fills in the figures and labels of some of a view's parts, and of all that they hold.
func (o *Observer) Measure(view View, parts []*Part) {
	o.meter.measure(parts, &o.table.Snapshot, view.inspector)
	if o.NameServer != nil {
		o.meter.nameServers(parts, o.NameServer)
	}
}

func holdersIn(parts []*Part) map[*runs.Run]*runs.Run {
	holders := map[*runs.Run]*runs.Run{}
	for part := range All(parts...) {
		for _, inner := range part.Parts {
			if inner.Kind == Run && part.Run != nil {
				holders[inner.Run] = part.Run
			}
		}
	}
	return holders
}

// Choose returns the runs that match, with all that they hold.
func Choose(parts []*Part, match func(*runs.Run) bool) (chosen []*Part) {
	for _, part := range parts {
		if part.Kind == Run && match(part.Run) {
			chosen = append(chosen, part)
		} else {
			chosen = append(chosen, Choose(part.Parts, match)...)
		}
	}
	return chosen
}

// addLeftovers gives the evidence to the part that a tree is already shown as, if there is one.
func (v *View) addLeftovers(trees []*orphans.Tree, withDetached bool) {
	shown := map[int]*Part{}
	for part := range All(v.Parts...) {
		for _, process := range part.Own {
			shown[process.PID] = part
		}
	}
	for _, leftover := range trees {
		switch part, detached := shown[leftover.Root().PID], leftover.State == orphans.Detached; {
		case part != nil:
			if !detached {
				part.Evidence = leftover
			}
		case detached && !withDetached:
			v.Detached++
		default:
			own := slices.DeleteFunc(slices.Clone(leftover.Members), func(p proc.Info) bool { return shown[p.PID] != nil })
			v.Parts = append(v.Parts, &Part{Kind: Leftover, Own: own, Evidence: leftover})
		}
	}
}
