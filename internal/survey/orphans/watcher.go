package orphans

import (
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Watcher lists leftovers again and again, for a screen. It sees a process come,
// go or be adopted at once, and reads other evidence again only every few calls.
// So its trees are for showing: ending one takes a Survey. The zero value is ready.
type Watcher struct {
	facts facts
	round int
}

// Leftovers returns the abandoned, suspect and detached trees of a process table
// and a ledger that the caller has read, oldest first. It sorts the table. The
// ports of a detached tree may be missing.
func (w *Watcher) Leftovers(table []proc.Info, ledger *runs.Survey, inspector *inspect.Inspector) ([]*Tree, error) {
	f := newFamily(table)
	w.round++
	w.facts.age(f.rows, w.round)
	return newMachine(f, ledger, inspector, &w.facts).leftovers()
}
