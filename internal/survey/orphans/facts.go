package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// What is read beyond the process table. Most processes cost only their row.
var (
	keepers      = snapshot.Fact[bool]{Read: tree.IsKeeper}
	managers     = snapshot.Fact[bool]{Read: inspect.ManagesServices}
	services     = snapshot.Fact[inspect.Service]{Read: readService}
	outputs      = snapshot.Fact[peers.Stream]{Read: readOutput}
	environments = snapshot.Fact[environment]{Read: readEnvironment}
	scripts      = snapshot.Fact[bool]{Read: readRunsScript}
	agentReasons = snapshot.Fact[string]{Read: readWhyItStays}
	descriptors  snapshot.Fact[reading[[]peers.Descriptor]]
	// treeSockets has those of a whole tree, under its root.
	treeSockets snapshot.Fact[reading[peers.Sockets]]
	// ourAdopter is kept under this process's own row.
	ourAdopter = snapshot.Fact[int]{Read: probeAdopter, Lasting: true}
)

type reading[T any] struct {
	value T
	err   error
}

func (m *machine) managesServices(p proc.Info) bool { return managers.Of(m.Snapshot, p) }

func (m *machine) directoryOf(p proc.Info) string {
	path, _ := inspect.DirectoryOf(m.Snapshot, p)
	return path
}

func (m *machine) serviceOf(p proc.Info) inspect.Service { return services.Of(m.Snapshot, p) }

func readService(p proc.Info) inspect.Service { return inspect.ServiceOf(p.PID) }

// outputOf gives the zero Stream if it is hidden.
func (m *machine) outputOf(p proc.Info) peers.Stream { return outputs.Of(m.Snapshot, p) }

func readOutput(p proc.Info) peers.Stream {
	output, _ := peers.StreamOf(p.PID, stdout)
	return output
}

func (m *machine) environmentOf(p proc.Info) environment { return environments.Of(m.Snapshot, p) }

func (m *machine) descriptorsOf(p proc.Info) ([]peers.Descriptor, error) {
	read := descriptors.ReadBy(m.Snapshot, p, func(proc.Info) (r reading[[]peers.Descriptor]) {
		r.value, r.err = m.inspector.Peers().Descriptors(p.PID)
		// Node marks its channel close-on-exec, which hides that it was inherited.
		for i, d := range r.value {
			if d.BrokenPair && !d.Inherited && d.FD == m.environmentOf(p).channel {
				r.value[i].Inherited, r.value[i].PeerGone = true, true
			}
		}
		return r
	})
	return read.value, read.err
}

// streamsOf has only the descriptors of its evidence, and none if they are hidden.
func (m *machine) streamsOf(p proc.Info) *process {
	held, _ := m.descriptorsOf(p)
	return &process{descriptors: held}
}

// socketsUnder returns the sockets and the windows of a tree.
func (m *machine) socketsUnder(root proc.Info, pids []int) (peers.Sockets, error) {
	read := treeSockets.ReadBy(m.Snapshot, root, func(proc.Info) (r reading[peers.Sockets]) {
		r.value, r.err = m.inspector.Sockets(pids...)
		windows, _ := m.windows() // leftovers looks at the error
		for _, window := range windows {
			if slices.Contains(pids, window.Holder) {
				r.value = append(r.value, window)
			}
		}
		return r
	})
	return read.value, read.err
}
