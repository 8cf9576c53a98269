package orphans

import (
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Watcher lists leftovers again and again. The zero value is ready.
type Watcher struct{}

// Leftovers lists the leftovers of a process table.
func (*Watcher) Leftovers([]proc.Info, *runs.Survey, *inspect.Inspector) ([]*Tree, error) {
	survey, err := Take(Request{})
	if err != nil {
		return nil, err
	}
	return survey.Trees, nil
}
