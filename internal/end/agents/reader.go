package agents

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// Reader asks the system what package jobs needs to know of a process. What cannot be
// read gives the zero answer.
type Reader struct{ *snapshot.Snapshot }

var (
	matches  = snapshot.Fact[Match]{Read: readMatch, Lasting: true}
	talkedTo = snapshot.Fact[bool]{Lasting: true}
)

// Identify says whether a process is an agent or an editor.
func (r Reader) Identify(p proc.Info) Match { return matches.Of(r.Snapshot, p) }

func readMatch(p proc.Info) Match {
	args, _ := proc.Args(p.PID)
	return Identify(args)
}

// OwnAgent returns the agent or editor that a process is, or nil if it is another user's.
func (r Reader) OwnAgent(p proc.Info) *Agent {
	agent := r.Identify(p).Agent
	if agent == nil || p.Zombie || r.Owner(p) != os.Getuid() && r.Owner(p) >= 0 {
		return nil
	}
	return agent
}

// IsInteractive reports whether a process is a shell that a person types in.
func (Reader) IsInteractive(p proc.Info) bool {
	if p.TTY == 0 || !IsShell(p.Name) {
		return false
	}
	args, _ := proc.Args(p.PID)
	if _, hasScript := ShellScript(args); hasScript || len(args) == 0 {
		return false
	}
	// A shell with job control ignores the signals that would suspend it. A subshell
	// or a script does not, and the subshell's arguments are its parent's.
	if activity, err := proc.ReadActivity(p.PID); err == nil && (activity.Ignores(syscall.SIGTSTP) || activity.Ignores(syscall.SIGTTOU)) {
		return p.PGID == p.PID
	}
	return p.SID == p.PID && !slices.ContainsFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
}

// TalksTo reports whether a parent has given its child new pipes or sockets for both
// stdin and stdout.
func (r Reader) TalksTo(parent, child proc.Info) bool {
	return talkedTo.ReadBy(r.Snapshot, child, func(proc.Info) bool { return hasNewStreams(parent, child) })
}

func hasNewStreams(parent, child proc.Info) bool {
	if child.Name == "diewith" {
		return true // it has handed its streams on to its command
	}
	for fd := range 2 {
		own, found := proc.PipeAt(child.PID, fd)
		if !found {
			return false
		}
		if parents, _ := proc.PipeAt(parent.PID, fd); parents.ID == own.ID {
			return false
		}
	}
	return true
}
