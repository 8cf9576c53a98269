package overview

import (
	"errors"
	"slices"

	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Watcher looks at the machine again and again, each time in one reading of the
// process table. The zero value is ready.
type Watcher struct {
	// Match, if set, chooses runs, and leftovers are then left out.
	Match func(*runs.Run) bool

	runs      runs.Watcher
	leftovers orphans.Watcher
	meter     Meter
}

// View is one look at the machine.
type View struct {
	// Parts has the runs and then the leftovers, oldest first.
	Parts []*Part
	// Detached counts the leftovers that were left out for want of evidence.
	Detached int
	// Err says what could not be read.
	Err error
}

// Look measures the runs and the leftovers.
func (w *Watcher) Look(withDetached bool) (view View) {
	survey, table, err := w.runs.Take()
	if err != nil {
		return View{Err: err}
	}
	var inspector inspect.Inspector
	// A dead run that is left on record costs each look a second reading.
	view.Parts, view.Err = Arrange(survey.Runs), errors.Join(survey.Refused, survey.Prune())
	if w.Match != nil {
		view.Parts = Choose(view.Parts, w.Match)
	} else if inspect.Check() == nil {
		trees, err := w.leftovers.Leftovers(table, survey, &inspector)
		view.addLeftovers(trees, withDetached)
		view.Err = errors.Join(view.Err, err)
	}
	w.meter.Measure(view.Parts, &inspector)
	return view
}

// addLeftovers gives the evidence to the run or job that a tree is already shown as,
// if there is one.
func (v *View) addLeftovers(trees []*orphans.Tree, withDetached bool) {
	shown := map[int]*Part{}
	for part := range All(v.Parts...) {
		for _, process := range part.Own {
			shown[process.PID] = part
		}
	}
	for _, tree := range trees {
		switch part, detached := shown[tree.Root().PID], tree.State == orphans.Detached; {
		case part != nil:
			if !detached {
				part.Evidence = tree
			}
		case detached && !withDetached:
			v.Detached++
		default:
			own := slices.DeleteFunc(slices.Clone(tree.Members), func(p proc.Info) bool { return shown[p.PID] != nil })
			v.Parts = append(v.Parts, &Part{Kind: Leftover, Own: own, Evidence: tree})
		}
	}
}
