package watcher

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// observer takes snapshots. All evidence is read afresh at each look. Only whether a
// process is an agent is remembered, until the process changes its name.
type observer struct {
	spare []*regexp.Regexp

	runs       runs.Watcher
	agentNames map[namedProcess]string
}

type namedProcess struct {
	proc.Identity
	name string
}

// sight is what a snapshot is made from.
type sight struct {
	table []proc.Info
	// trees has the detached leftovers too.
	trees []*orphans.Tree
}

// glance is the usual look. It does not ask macOS about windows.
func (o *observer) glance(at time.Duration) (Snapshot, sight, error) {
	ledger, table, err := o.runs.Take()
	if err != nil {
		return Snapshot{}, sight{}, err
	}
	inspector := &inspect.Inspector{}
	trees, err := new(orphans.Watcher).Leftovers(table, ledger, inspector)
	if err != nil {
		return Snapshot{}, sight{}, err
	}
	seen := sight{table, trees}
	return o.snapshot(at, seen, inspector), seen, nil
}

// examine is the look just before a signal, with all the checks of `orphans --end`.
func (o *observer) examine(at time.Duration) (Snapshot, *orphans.Survey, error) {
	survey, err := orphans.Take(orphans.Request{})
	if err != nil {
		return Snapshot{}, nil, err
	}
	return o.snapshot(at, sight{survey.Table(), survey.Trees}, &inspect.Inspector{}), survey, nil
}

func (o *observer) snapshot(at time.Duration, seen sight, inspector *inspect.Inspector) Snapshot {
	s := Snapshot{At: at, Agents: o.findAgents(seen.table), SessionParents: map[proc.Identity]int{}}
	children := make(map[int]int, len(seen.table))
	for _, process := range seen.table {
		if process.SID == process.PID {
			s.SessionParents[process.Identity] = process.PPID
		}
		if !process.Zombie {
			children[process.PPID]++
		}
	}
	for _, tree := range seen.trees {
		if tree.State == orphans.Detached {
			continue
		}
		s.Leftovers = append(s.Leftovers, Leftover{
			Tree: tree, Sample: idle.Take(at, tree.Members, inspector), Entangled: isEntangled(tree, children),
			Foreign: isForeign(tree.Root()), Spared: slices.ContainsFunc(tree.Members, o.spares),
		})
	}
	return s
}

// isEntangled takes the number of each process's children. The child that is left out may
// be a nohup job that its shell waits for, or a run that would end with its launcher.
func isEntangled(tree *orphans.Tree, children map[int]int) bool {
	isMember, outside := make(map[int]bool, len(tree.Members)), 0
	for _, member := range tree.Members {
		isMember[member.PID] = true
		outside += children[member.PID]
	}
	for _, member := range tree.Members {
		if isMember[member.PPID] {
			outside--
		}
	}
	return outside > 0 || !tree.Signs.Adopted && !tree.OrphanedRun
}

func isForeign(process proc.Info) bool {
	ours := proc.Namespace()
	if ours == "" {
		return false
	}
	theirs, _ := os.Readlink("/proc/" + strconv.Itoa(process.PID) + "/ns/pid") // one that cannot be read is not ours
	return theirs != ours
}

// spares is also true of a command line that cannot be read.
func (o *observer) spares(process proc.Info) bool {
	if len(o.spare) == 0 {
		return false
	}
	args, err := proc.Args(process.PID)
	line := strings.TrimRight(strings.Join(args, " "), " ") // a rewritten title is padded
	return err != nil || slices.ContainsFunc(o.spare, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
}

func (o *observer) findAgents(table []proc.Info) (found []Agent) {
	names := make(map[namedProcess]string, len(table))
	for _, process := range table {
		key := namedProcess{process.Identity, process.Name}
		name, known := o.agentNames[key]
		if !known {
			name = agentName(process)
		}
		names[key] = name
		if name != "" && !process.Zombie {
			found = append(found, Agent{process.Identity, name})
		}
	}
	o.agentNames = names
	return found
}

// agentName is "" for a process that is no agent, or is another user's.
func agentName(process proc.Info) string {
	agent := agents.Reader{}.Identify(process).Agent
	if agent == nil {
		return ""
	}
	user, err := proc.Owner(process.PID)
	if err == nil && user != os.Getuid() {
		return ""
	}
	return agent.Name
}
