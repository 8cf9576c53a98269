package limit

import (
	"maps"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
)

// jobFinder picks one job out of what the run's finder has proved to be the run's.
// The job's shape is lost as its processes die, so it remembers them.
type jobFinder struct {
	run   tree.Finder
	known map[proc.Identity]bool
	// groups and sessions hold nothing but the job, so an orphan in one is the job's.
	groups, sessions map[int]bool
}

func findJob(run tree.Finder, job, all []proc.Info) *jobFinder {
	f := &jobFinder{run: run, known: map[proc.Identity]bool{}, groups: map[int]bool{}, sessions: map[int]bool{}}
	for _, row := range job {
		f.known[row.Identity], f.groups[row.PGID], f.sessions[row.SID] = true, row.PGID > 0, row.SID > 0
	}
	for _, row := range all {
		if !f.known[row.Identity] {
			delete(f.groups, row.PGID)
			delete(f.sessions, row.SID)
		}
	}
	return f
}

// Walk implements tree.Finder. The rest of the run goes on and may never be steady,
// so a walk that finds nobody is steady if all of the job had gone before it.
func (f *jobFinder) Walk(visit func(*tree.Member)) (steady bool) {
	f.run.Walk(func(member *tree.Member) {
		if member.Parent != nil && !f.known[member.Parent.Info().Identity] {
			member.Parent = nil // it must not be left to a parent that is not being stopped
		}
		if row := member.Info(); member.Parent != nil || f.known[row.Identity] || f.groups[row.PGID] || f.sessions[row.SID] {
			f.known[row.Identity], steady = true, true
			visit(member)
		}
	})
	if steady || len(f.known) == 0 {
		return true
	}
	maps.DeleteFunc(f.known, func(id proc.Identity, _ bool) bool { return id.Gone() })
	return false
}
