package orphans

import (
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// facts is what has been read beyond the process table. Each is read when it is
// first needed, so that most processes cost only their row.
type facts struct {
	keepers, managers, deletedDirectories, staleRows memo[bool]

	owners                    memo[int]
	services                  memo[inspect.Service]
	outputs                   memo[peers.Stream]
	activities                memo[proc.Activity]
	environments              memo[environment]
	arguments                 memo[command]
	agentReasons, directories memo[string]
	descriptors               memo[reading[[]peers.Descriptor]]
	// sockets has those of a whole tree, under its root.
	sockets memo[reading[peers.Sockets]]
	// ourAdopter is nil until it has been probed.
	ourAdopter *int
}

type reading[T any] struct {
	value T
	err   error
}

func (f *facts) age(rows map[int]proc.Info, round int) {
	for _, m := range []interface{ age(map[int]proc.Info, int) }{
		&f.keepers, &f.managers, &f.deletedDirectories, &f.staleRows, &f.owners, &f.services,
		&f.outputs, &f.activities, &f.environments, &f.arguments, &f.agentReasons, &f.directories, &f.descriptors, &f.sockets,
	} {
		m.age(rows, round)
	}
}

func (f *facts) isKeeper(p proc.Info) bool { return f.keepers.of(p, tree.IsKeeper) }

func (f *facts) managesServices(p proc.Info) bool { return f.managers.of(p, inspect.ManagesServices) }

func (f *facts) directoryDeleted(p proc.Info) bool {
	return f.deletedDirectories.of(p, func(proc.Info) bool { return inspect.DirectoryDeleted(p.PID) })
}

// directoryOf drops the mark that Linux adds to the name of a deleted directory.
func (f *facts) directoryOf(p proc.Info) string {
	return f.directories.of(p, func(proc.Info) string {
		directory := inspect.Directory(p.PID)
		if former, marked := strings.CutSuffix(directory, " (deleted)"); marked && f.directoryDeleted(p) {
			return former
		}
		return directory
	})
}

// rowIsStale reports whether the process has exited since the table was read.
func (f *facts) rowIsStale(p proc.Info) bool { return f.staleRows.of(p, proc.Info.Gone) }

// owner is -1 if it cannot be read.
func (f *facts) owner(p proc.Info) int {
	return f.owners.of(p, func(proc.Info) int {
		user, err := proc.Owner(p.PID)
		if err != nil {
			return -1
		}
		return user
	})
}

func (f *facts) serviceOf(p proc.Info) inspect.Service {
	return f.services.of(p, func(proc.Info) inspect.Service { return inspect.ServiceOf(p.PID) })
}

// outputOf gives the zero Stream if it is hidden.
func (f *facts) outputOf(p proc.Info) peers.Stream {
	return f.outputs.of(p, func(proc.Info) peers.Stream {
		output, _ := peers.StreamOf(p.PID, stdout)
		return output
	})
}

func (f *facts) activityOf(p proc.Info) proc.Activity {
	return f.activities.of(p, func(proc.Info) proc.Activity {
		activity, _ := proc.ReadActivity(p.PID)
		return activity
	})
}

func (f *facts) environmentOf(p proc.Info) environment { return f.environments.of(p, readEnvironment) }

func (f *facts) commandOf(p proc.Info) command { return f.arguments.of(p, readCommand) }

func (m *machine) descriptorsOf(p proc.Info) ([]peers.Descriptor, error) {
	read := m.descriptors.of(p, func(proc.Info) (r reading[[]peers.Descriptor]) {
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
	descriptors, _ := m.descriptorsOf(p)
	return &process{descriptors: descriptors}
}

// socketsUnder returns the sockets and the windows of a tree.
func (m *machine) socketsUnder(root proc.Info, pids []int) (peers.Sockets, error) {
	read := m.sockets.of(root, func(proc.Info) (r reading[peers.Sockets]) {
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
