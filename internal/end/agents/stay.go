package agents

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Origin is an agent that a process's environment names.
type Origin struct {
	Agent *Agent
	// PID is the agent's, or 0 if it does not give it. The agent may have exited since.
	PID int
}

// Origins returns the agents whose markers an environment has. There are several where
// one agent has started another.
func Origins(env []string) (origins []Origin) {
	for i := range table {
		if agent := &table[i]; agent.marks(env) {
			pid, _ := strconv.ParseUint(environment(env).value(agent.pidVariable), 10, 31)
			origins = append(origins, Origin{agent, int(pid)})
		}
	}
	return origins
}

func (a *Agent) marks(env environment) bool {
	return slices.ContainsFunc(a.markers, func(name string) bool { return env.value(name) != "" })
}

// Background reports whether the process with this environment belongs to a session
// that goes on in the background. pid is that session's, or 0 while it is starting.
func (o Origin) Background(env []string) (pid int, found bool) {
	if o.Agent.backgroundSession == nil {
		return 0, false
	}
	return o.Agent.backgroundSession(env)
}

// WhyItStays says why an agent means a process to outlive it, as in "it is a hook of
// Claude Code", or returns "". What the process has started is meant to stay too.
func WhyItStays(args, env []string) string {
	for i := range table {
		if why := table[i].whyItStays(args, env); why != "" {
			return why
		}
	}
	return ""
}

func (a *Agent) whyItStays(args []string, env environment) string {
	switch match := Identify(args); {
	case match.Agent == a && match.Daemon:
		return "it is a daemon of " + a.Name
	case a.isUpdate(args):
		return "it is updating " + a.Name
	case a.isHook != nil && a.isHook(env):
		return a.hookReason()
	}
	if _, found := (Origin{Agent: a}).Background(env); found {
		return "its " + a.Name + " session goes on in the background"
	}
	return ""
}

func (a *Agent) hookReason() string { return "it is a hook of " + a.Name }

// isUpdate recognises a package manager that is installing the agent. To end that
// would leave the user with half an agent.
func (a *Agent) isUpdate(args []string) bool {
	words := withoutTitle(args)
	if script, found := ShellScript(args); found {
		words = strings.Fields(script)
	}
	return slices.ContainsFunc(words, a.isPackage) && hasAny(words, []string{"install", "add", "upgrade", "update"})
}

// MeantToStay says which of a run's processes its command means to outlive it, and why.
// name is that of the agent that the command is, which need not be running any more.
func MeantToStay(name string, command proc.Identity, processes []proc.Info) map[proc.Identity]string {
	i := slices.IndexFunc(table, func(agent Agent) bool { return agent.Name == name })
	if i < 0 {
		return nil
	}
	agent := &table[i]
	inherited, seen := os.Environ(), make([]sighting, 0, len(processes))
	for _, p := range processes {
		// What cannot be read is no evidence.
		args, _ := proc.Args(p.PID)
		env, _ := proc.Environ(p.PID)
		_, fed := proc.PipeAt(p.PID, 0)
		isCommand := p.Is(command)
		if isCommand && len(env) > 0 {
			inherited = env
		}
		seen = append(seen, sighting{p, args, env, fed, isCommand})
	}
	return agent.chooseStaying(seen, inherited)
}

// sighting is what MeantToStay reads of a process.
type sighting struct {
	proc.Info
	args []string
	env  environment
	// fed says that its stdin is a pipe or a socket.
	fed, isCommand bool
}

// chooseStaying takes the environment that the run was started with.
func (a *Agent) chooseStaying(seen []sighting, inherited environment) map[proc.Identity]string {
	slices.SortFunc(seen, func(x, y sighting) int { return proc.ByAge(x.Info, y.Info) })
	present, daemonRunsJobs := map[int]bool{}, false
	for _, p := range seen {
		match := Identify(p.args)
		present[p.PID] = true
		daemonRunsJobs = daemonRunsJobs || match.Agent == a && match.Daemon && a.noDaemonFlag != "" && !p.isCommand
	}
	reasons, byPID := map[proc.Identity]string{}, map[int]string{}
	for _, p := range seen {
		if p.isCommand {
			continue
		}
		// A session's or a group's number is its leader's PID, so this finds their orphans too.
		why := cmp.Or(byPID[p.PPID], byPID[p.PGID], byPID[p.SID])
		if why == "" {
			why = a.ownReason(p, inherited)
		}
		if why == "" && daemonRunsJobs && !present[p.PPID] && Identify(p.args).Agent != a {
			why = "it works for the daemon of " + a.Name
		}
		if why != "" {
			reasons[p.Identity], byPID[p.PID] = why, why
		}
	}
	return reasons
}

func (a *Agent) ownReason(p sighting, inherited environment) string {
	// macOS hides the environment of /bin/sh. A hook's stdin is a pipe, unlike a shell
	// job's, and it leads a session, unlike a server.
	if _, isScript := ShellScript(p.args); len(p.env) == 0 && a.isHook != nil && isScript && p.fed && p.SID == p.PID {
		return a.hookReason()
	}
	// The run may itself have been started by a hook, or by a session in the background.
	if session := inherited.value(a.sessionVariable); session != "" && session == p.env.value(a.sessionVariable) {
		return a.whyItStays(p.args, nil)
	}
	return a.whyItStays(p.args, p.env)
}
