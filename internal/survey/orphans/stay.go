package orphans

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Signs is what a process shows of how it was started.
type Signs struct {
	// Unreadable says why the other signs may be incomplete, or is "".
	Unreadable string
	// Agent says how it is an agent or an editor, or something that an agent detached, or is "".
	Agent string
	// Starter is the program that bash or zsh last ran on the way to it, such as "nohup".
	// It shows even where the process has reset its signals, as Node does.
	Starter string
	// IgnoresHangup is what nohup arranges. InBackground is what a shell without job
	// control arranges for a job that it starts with &.
	IgnoresHangup, InBackground bool

	// Adopted says that it has lost its parent. The signs below matter only then.
	Adopted bool
	// LeadsSession says that it leads its session, and OwnGroup that its process group
	// is not the one that the session began with, as under a shell with job control.
	LeadsSession, OwnGroup bool
	// SessionGiven says that it is a command that an agent started in a new session.
	SessionGiven bool
	// Forked says that it is a copy of a program other than a shell, made without an exec.
	Forked bool
	// OutputLost says that its stdout is a pipe or socket that has no reader any more.
	OutputLost bool
	// Discards says that its stdin, stdout and stderr are all /dev/null, and that it kept no channel to its parent.
	Discards bool
	// OutlivedTerminal says that a terminal which it has open has been closed.
	OutlivedTerminal bool
	// InService says that a service, and not an agent in that service, started it.
	InService bool
}

// MeantToStay is the one definition of "meant to stay". It says what shows that someone
// detached a process on purpose, or returns "". It makes no system call.
func MeantToStay(s Signs) string {
	switch {
	case s.Unreadable != "" || s.Agent != "":
		return cmp.Or(s.Agent, s.Unreadable)
	case s.IgnoresHangup:
		return "it ignores SIGHUP, as a job under nohup does"
	case s.Starter == "nohup" || s.Starter == "setsid" && s.LeadsSession:
		return "it was started by " + s.Starter
	case !s.Adopted || s.OutputLost:
		return "" // a daemon lets go of its launcher's streams
	case s.OutlivedTerminal:
		return "it has outlived its terminal, as a disowned job does"
	case s.InService:
		return "it is part of a service"
	case s.LeadsSession && !s.SessionGiven:
		return "it has a session of its own, as a daemon does"
	case s.Forked:
		return "it has forked into the background, as a daemon does"
	case s.Discards && !s.InBackground && !s.OwnGroup && !s.SessionGiven:
		return "it has let go of all its streams, as a daemon does"
	}
	return ""
}

func (s Signs) underNohup() bool { return s.IgnoresHangup || s.Starter == "nohup" }

// WhyWanted is Tree.Wanted for a job whose parent is alive. Its root comes first.
func WhyWanted(ledger *runs.Survey, members []proc.Info) string {
	m := newMachine(ledger, &inspect.Inspector{})
	job := &Tree{Members: members, Evidence: Evidence{Signs: m.signsOf(members[0], m.environmentOf(members[0]))}}
	if slices.ContainsFunc(members, func(p proc.Info) bool { return m.signsOf(p, m.environmentOf(p)).underNohup() }) {
		job.Signs.Starter = "nohup"
	}
	m.addDoubts(job)
	sockets, err := m.socketsUnder(job.Root(), job.PIDs())
	if err != nil {
		job.Signs.Unreadable = err.Error()
	}
	job.Use, _ = sockets.Uses()
	return job.Wanted()
}

// signsOf gives the signs that need neither descriptors nor other processes.
func (m *machine) signsOf(p proc.Info, env environment) Signs {
	activity := m.Activity(p)
	signs := Signs{
		Starter:       env.starter,
		IgnoresHangup: activity.Ignores(syscall.SIGHUP),
		InBackground:  activity.Ignores(syscall.SIGINT) && activity.Ignores(syscall.SIGQUIT),
		LeadsSession:  p.SID == p.PID,
		OwnGroup:      p.PGID != p.SID,
		Forked:        activity.Forked && !agents.IsShell(p.Name),
	}
	if env.hidden {
		signs.Unreadable = "the system hides how it was started"
	}
	return signs
}

// streamSigns returns the process's signs with those that its descriptors give.
func (p *process) streamSigns() Signs {
	signs, output := p.signs, p.stream(stdout)
	signs.OutputLost = output.PeerGone
	allNull := p.stream(stdin).Near.Kind == peers.Null && output.Near.Kind == peers.Null && p.stream(stderr).Near.Kind == peers.Null
	signs.Discards = allNull && !p.hasLostChannel()
	signs.OutlivedTerminal = p.holds(peers.ClosedTerminal)
	// Agents keep what their commands print.
	signs.SessionGiven = signs.LeadsSession && p.runsScript && len(p.origins) > 0 && output.Near.Kind != peers.Null
	return signs
}

// environment is all that is kept of a process's environment.
type environment struct {
	hidden  bool
	origins []agents.Origin
	starter string
	// whyItStays is agents.WhyItStays, as far as the variables show.
	whyItStays string
	// channel is the descriptor on which a forked Node worker talks to its parent, or 0.
	channel int
}

func readEnvironment(p proc.Info) environment {
	variables, err := proc.Environ(p.PID)
	env := environment{hidden: err != nil, origins: agents.Origins(variables), whyItStays: agents.WhyItStays(nil, variables)}
	for _, variable := range variables {
		switch name, value, _ := strings.Cut(variable, "="); name {
		case "_":
			env.starter = strings.Clone(path.Base(value))
		case "NODE_CHANNEL_FD":
			env.channel, _ = strconv.Atoi(value)
		}
	}
	return env
}
