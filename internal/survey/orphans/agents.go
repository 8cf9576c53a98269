package orphans

import (
	"slices"
	"strconv"
	"strings"
)

// agent is a coding agent that a process's environment names.
type agent struct {
	name string
	// pid is 0 if the agent does not give it. Otherwise alive says whether it still runs.
	pid   int
	alive bool
}

func (a agent) String() string {
	reason := "it was started from a shell of " + a.name
	switch {
	case a.pid == 0:
		return reason
	case a.alive:
		return reason + ", which is still running"
	}
	return reason + ", which has exited"
}

// agentsIn knows the variables that agents give to their shell commands. Nothing
// else of an environment is kept.
func agentsIn(environment []string) (agents []agent) {
	value := func(name string) string {
		for _, entry := range environment {
			if rest, found := strings.CutPrefix(entry, name); found && strings.HasPrefix(rest, "=") {
				return rest[1:]
			}
		}
		return ""
	}
	for _, known := range []struct {
		name, pid string
		marks     []string
	}{
		{"Claude Code", "CLAUDE_PID", []string{"CLAUDECODE", "CLAUDE_PID"}},
		{"Codex", "", []string{"CODEX_THREAD_ID", "CODEX_SANDBOX"}},
		{"Cursor", "", []string{"CURSOR_AGENT"}},
		{"Gemini CLI", "", []string{"GEMINI_CLI"}},
		{"OpenCode", "OPENCODE_PID", []string{"OPENCODE"}},
	} {
		if slices.ContainsFunc(known.marks, func(mark string) bool { return value(mark) != "" }) {
			pid, _ := strconv.ParseUint(value(known.pid), 10, 31)
			agents = append(agents, agent{name: known.name, pid: int(pid)})
		}
	}
	return agents
}

// startedBy returns the agents that started a tree. A descendant speaks for a root
// that has overwritten its environment, as npm does, but not if the agent is itself
// in the tree. That shows in its PID, or in the new session that it gives a shell.
func startedBy(members []*process) []agent {
	for _, p := range members {
		if p.SID != members[0].SID || len(p.agents) == 0 {
			continue
		}
		return slices.DeleteFunc(slices.Clone(p.agents), func(a agent) bool {
			return a.alive && slices.ContainsFunc(members, func(member *process) bool { return member.PID == a.pid })
		})
	}
	return nil
}
