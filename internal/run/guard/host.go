package guard

import (
	"os"
	"slices"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/sys/proc"
)

// watchHost watches our nearest ancestor in the host's group. One outside that
// group is a go-between, which may well exit. Where there is none, or it cannot
// be watched, only the pipe tells of the host's death.
func watchHost(group int) (_ *watch.Set, alive bool) {
	lineage := ancestors()
	at := slices.IndexFunc(lineage, func(pid int) bool {
		theirs, err := proc.Group(pid)
		return pid != 0 && err == nil && theirs == group
	})
	if at < 0 {
		return &watch.Set{}, true
	}
	// Unless the host is our parent, it is watched by its PID alone, since the exit of a go-between
	// would break the ancestry.
	options := watch.Options{NoParent: true, Others: lineage[at : at+1]}
	if at == 0 {
		options = watch.Options{NoParent: true, Launcher: lineage[0]}
	}
	plan, err := watch.Resolve(options)
	if err == nil {
		var host *watch.Set
		if host, err = watch.Start(plan, nil); err == nil {
			return host, true
		}
	}
	return &watch.Set{}, slices.Contains(ancestors(), lineage[at])
}

// ancestors has at least the parent, even with no process table.
func ancestors() []int {
	if lineage, _ := proc.Ancestors(os.Getpid()); len(lineage) > 0 {
		return lineage
	}
	return []int{os.Getppid()}
}
