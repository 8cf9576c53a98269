package choose

import (
	"maps"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// machine is one look at the processes.
type machine struct {
	*snapshot.Snapshot
	survey    *runs.Survey
	agents    agents.Reader
	inspector inspect.Inspector
	// families has the jobs around each process group that has been asked about.
	families map[int]*jobs.Hierarchy
}

func newMachine(survey *runs.Survey) *machine {
	table := &survey.Table.Snapshot
	return &machine{Snapshot: table, survey: survey, agents: agents.Reader{Snapshot: table}, families: map[int]*jobs.Hierarchy{}}
}

// runOf returns the innermost run that a process is in, or nil.
func (m *machine) runOf(pid int) *runs.Run {
	if holding := m.survey.Holding([]int{pid}); len(holding) > 0 {
		return holding[len(holding)-1]
	}
	return nil
}

// jobsAround divides into jobs the processes that could share one with p: its process
// group, with their parents and descendants. Recognising agents among all the rest would
// cost a reading of every command line.
func (m *machine) jobsAround(p proc.Info) *jobs.Hierarchy {
	if m.families[p.PGID] != nil {
		return m.families[p.PGID]
	}
	included := map[int]proc.Info{}
	include := func(member proc.Info) bool {
		_, met := included[member.PID]
		included[member.PID] = member
		return !met
	}
	group := slices.DeleteFunc(slices.Clone(m.Rows), func(other proc.Info) bool { return other.PGID != p.PGID })
	for _, member := range group {
		m.Descend(member, include)
	}
	for _, member := range group {
		if parent, found := m.Row(member.PPID); found {
			include(parent)
		}
	}
	m.families[p.PGID] = jobs.SplitAll(slices.Collect(maps.Values(included)), m.agents)
	return m.families[p.PGID]
}

// mayName reports whether a process is this user's. Root may name anyone's.
func (m *machine) mayName(p proc.Info) bool { return os.Geteuid() == 0 || m.Owner(p) == os.Getuid() }

// sharesNamespace reports whether a process sees the same ports ("net") or the same paths
// ("mnt") as we do. One in a container does not.
func sharesNamespace(pid int, kind string) bool {
	own, _ := os.Readlink("/proc/self/ns/" + kind)
	its, err := os.Readlink(proc.Path(pid, "ns/"+kind))
	return err != nil || its == own
}
