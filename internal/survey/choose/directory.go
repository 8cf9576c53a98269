package choose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// addDirectories adds this user's jobs and leftovers that work in or under the directories,
// apart from those that someone wants.
func (c *chooser) addDirectories() error {
	if err := inspect.Check(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	leftovers, err := orphans.In(c.survey, orphans.Request{All: true})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	c.choice.NeedsConsent = true
	inside, covered := c.workingIn(c.Directories), map[int]bool{}
	for _, process := range c.Rows {
		if !inside[process.PID] || covered[process.PID] || process.Age() < c.Older {
			continue
		}
		target, job, reason := c.judgeInside(process, inside, leftovers)
		for _, p := range job {
			covered[p.PID] = true
		}
		switch {
		case len(job) == 0:
		case reason != "":
			c.choice.Passed = append(c.choice.Passed, fmt.Sprintf("left %s, as %s", process.Describe(), reason))
		default:
			c.add(target)
		}
	}
	return nil
}

// judgeInside returns the target for a process that works in a directory, the processes
// that the verdict covers, and the reason if they are to be left. It covers none if the
// process is only part of an agent, a shell or this command.
func (c *chooser) judgeInside(process proc.Info, inside map[int]bool, leftovers *orphans.Findings) (_ ending.Target, covers []proc.Info, reason string) {
	tree, run := c.treeOf(process), c.runOf(process.PID)
	job := tree.Innermost(process.PID)
	if job == nil || run == nil && c.OnlyRuns || run != nil && !run.HasMember(process.PID) {
		return ending.Target{}, nil, ""
	}
	if workplace := c.workplace(tree, process); workplace != "" {
		return ending.Target{}, job.Own, "it is " + workplace
	}
	// A script that works elsewhere is not ended for one step that it takes here.
	target := c.jobTarget(tree, process, func(p proc.Info) bool { return !inside[p.PID] })
	covers = target.Processes
	if run != nil {
		target.RunID = run.ID
		if covers[0].PID == tree.Root.PID {
			target = ending.OfRun(run)
		}
	}
	if target.Kind == ending.Run && c.OnlyJobs {
		return target, covers, "it is the command of a run"
	}
	return target, covers, c.whyWanted(c.jobTarget(tree, process, nil).Processes, leftovers)
}

// whyWanted says why a job is ended only when it is named, or returns "".
func (m *machine) whyWanted(job []proc.Info, leftovers *orphans.Findings) string {
	root := job[0]
	if reason, _ := orphans.Managed(m.survey, root.PID); reason != "" {
		return reason
	}
	if m.holdsPersonsTerminal(root) {
		return "it is in the foreground of a terminal, or suspended there"
	}
	for _, leftover := range leftovers.Trees {
		if leftover.Root().Is(root.Identity) {
			return leftover.Wanted()
		}
	}
	return orphans.WhyWanted(m.survey, job)
}

// holdsPersonsTerminal reports whether a person may be at work in a process, as in a pager
// or an editor that we do not know. A terminal that an agent makes for one command has nobody at it.
func (m *machine) holdsPersonsTerminal(p proc.Info) bool {
	leader := m.At(p.SID)
	if p.TTY == 0 || !p.Foreground && !p.Stopped {
		return false
	}
	return m.agents.IsInteractive(leader) || m.agents.Identify(m.At(leader.PPID)).Agent == nil
}

// workingIn returns the PIDs of this user's processes that work in or under some directories,
// apart from this command and its ancestors.
func (m *machine) workingIn(directories []string) map[int]bool {
	inside := map[int]bool{}
	prefixes := make([]string, len(directories))
	for i, directory := range directories {
		prefixes[i] = strings.TrimSuffix(resolve(directory), "/") + "/"
	}
	for _, p := range m.Rows {
		directory, _ := inspect.DirectoryOf(m.Snapshot, p)
		if directory == "" || !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(directory+"/", prefix) }) {
			continue
		}
		inside[p.PID] = m.Owner(p) == os.Getuid() && p.PID != 1 && !m.IsOurs(p.PID) && sharesNamespace(p.PID, "mnt")
	}
	return inside
}

// resolve follows the links in as much of an absolute path as still exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}
