package orphans

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// workPeriod is how long a tree is watched before it is called abandoned.
const workPeriod = time.Second

// doubtWorking makes a suspect of each abandoned tree that is still writing. Its stdout
// is broken, so what it writes goes somewhere else, and may be wanted. To keep the
// usual survey quick, only the trees that have written before are watched.
func (m *machine) doubtWorking(trees []*Tree) {
	watched, before := make([]bool, len(trees)), map[*Tree]idle.Sample{}
	proc.InParallel(len(trees), func(i int) {
		watched[i] = trees[i].State == Abandoned && trees[i].run == nil && slices.ContainsFunc(trees[i].ownSession(), hasWritten)
	})
	for i, tree := range trees {
		if watched[i] {
			before[tree] = idle.Take(0, tree.ownSession(), m.inspector)
		}
	}
	if len(before) == 0 {
		return
	}
	time.Sleep(workPeriod)
	working := map[peers.Stream]*Tree{}
	for tree, earlier := range before {
		if idle.Between(earlier, idle.Take(workPeriod, tree.ownSession(), m.inspector)).Wrote {
			tree.doubt("it is still writing, so it may be at work")
			working[tree.output] = tree
		}
	}
	for _, tree := range trees {
		if program := working[tree.output]; program != nil && tree.State == Abandoned && tree.output.HasPeer() {
			tree.doubt("it shares its stdout with " + program.Root().Describe() + ", which is still writing")
		}
	}
}

// ownSession returns the members in the root's session. That leaves out a helper such as a server's
// browser, which writes to its profile all the time, and is of no use without the server.
func (t *Tree) ownSession() []proc.Info {
	return slices.DeleteFunc(slices.Clone(t.Members), func(p proc.Info) bool { return p.SID != t.Root().SID })
}

// hasWritten reports whether a process has written to a file or more than a line to
// anything, or has had a child that may have.
func hasWritten(p proc.Info) bool {
	const line = 80
	work, _ := usage.WorkOf(p.PID) // what it writes would be hidden too
	return work.Dirtied > 0 || work.Reaped > 0 || work.Written > line
}
