//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"slices"
	"strings"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/flags"
	"github.com/diewith/diewith/internal/plan"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/watch"
)

type flag = flags.Flag

// runFlags lists the main job's flags, the most needed first.
func runFlags(request *plan.Request) flags.Set {
	set := slices.Concat(
		stopFlags(request), watchFlags(request), nameFlags(request), resultFlags(request), signalFlags(request), systemFlags(request),
		under("Logging", logFlags(&request.Log, true)...))
	// These are about one run, and a nested diewith would inherit a variable.
	own := []string{"ppid", "pid", "watch-fd", "no-parent", "create-time", "name", "replace", "status-fd", "on-stop"}
	for i := range withVariables(set) {
		if slices.Contains(own, set[i].Long) {
			set[i].Variable = ""
		}
	}
	return append(set, under("Other", answerFlag("version", 0, "show the version", func() string { return "diewith " + version() + "\n" }))...)
}

func under(heading string, set ...flag) flags.Set {
	set[0].Heading = heading
	return set
}

func stopFlags(request *plan.Request) flags.Set {
	return under("Stopping", flags.Set{
		{
			Long: "grace", Value: "DURATION", Help: "from SIGTERM to SIGKILL: 2, 2.5, 500ms, 0 or none (default 3s)",
			Set: func(value string) error {
				request.GraceGiven = true
				return into(&request.Grace, flags.Grace)(value)
			},
		},
		{
			Long: "timeout", Value: "DURATION", Set: into(&request.Timeout, flags.Duration),
			Help: "stop the tree after this long, and exit 124",
		},
		{
			Long: "spare", Value: "REGEX", Set: onto(&request.Spare.Patterns, parsePattern),
			Help: "leave running the descendants whose command line matches (repeatable)",
		},
		switchFlag("spare-detached", "leave running the descendants in a session of their own", &request.Spare.Detached),
		{
			Long: "on-stop", Value: "COMMAND", Set: into(&request.OnStop, verbatim[string]),
			Help: "run this shell command once the tree is gone, for up to 10s",
		},
		{
			Long: "stop-signal", Value: "SIGNAL", Set: into(&request.StopSignal, signals.Parse),
			Help: "stop the tree with this signal (default TERM)",
		},
		{
			Long: "order", Value: "ORDER", Choices: []string{string(plan.ParentsFirst), string(plan.All), string(plan.MainFirst)},
			Set:  into(&request.Order, verbatim[plan.Order]),
			Help: "who is stopped first: parents-first (default), all, or main-first",
		},
		{
			Long: "stop-delay", Value: "DURATION", Set: into(&request.StopDelay, flags.Duration),
			Help: "hold SIGTERM back for this long; a second one ends the wait",
		},
		switchFlag("wait-all", "when the command exits, wait for its descendants instead", &request.WaitAll),
	}...)
}

func watchFlags(request *plan.Request) flags.Set {
	return under("What to watch, besides the parent", flags.Set{
		{
			Long: "ppid", Value: "PID", Set: into(&request.Watch.Launcher, flags.PID),
			Help: "the launcher, a parent or further ancestor; start nothing if it is gone",
		},
		{
			Long: "pid", Value: "PID", Set: onto(&request.Watch.Others, flags.PID),
			Help: "also watch this process (repeatable)",
		},
		{
			Long: "watch-fd", Value: "FD", Set: into(&request.WatchFd, parseDescriptor),
			Help: "also stop when the other end of this pipe or socket closes",
		},
		switchFlag("no-parent", "do not watch the parent", &request.Watch.NoParent),
		{
			Long: "create-time", Value: "SECONDS", Set: into(&request.Watch.CreateTime, flags.EpochNanos),
			Help: "when the process of --ppid or --pid started, as psutil gives it",
		},
	}...)
}

func nameFlags(request *plan.Request) flags.Set {
	return under("Naming", flags.Set{
		{
			Long: "name", Value: "NAME", Set: into(&request.Name, verbatim[string]),
			Help: "the run's name in ps and sweep (default: the command's base name)",
		},
		{
			Long: "scope", Value: "SCOPE", Set: into(&request.Scope, verbatim[string]),
			Help: "a label that ps and sweep can select runs by",
		},
		switchFlag("replace", "first stop the earlier run with this --name, scope and directory", &request.Replace),
	}...)
}

func resultFlags(request *plan.Request) flags.Set {
	return under("The result", flags.Set{
		{
			Long: "status-fd", Value: "FD", Set: into(&request.StatusFd, parseStatusDescriptor),
			Help: "write the command's PID, and later the result, there as JSON lines",
		},
		switchFlag("fail-on-leak", "exit 123 if the command succeeds but leaves processes behind", &request.FailOnLeak),
		switchFlag("reraise", "die of the signal that killed the command, instead of exiting 128+N", &request.Reraise),
		{
			Long: "ok-exit", Value: "CODE", Listed: true, Set: onto(&request.OKExits, parseExitCode),
			Help: "report this exit status as 0 (repeatable)",
		},
	}...)
}

func signalFlags(request *plan.Request) flags.Set {
	return under("Signals", flags.Set{
		{
			Long: "pass", Value: "SIGNAL", Listed: true, Set: onto(&request.Forward.Passed, parseForwarded),
			Help: "only forward this signal, such as INT, and begin no stop (repeatable)",
		},
		{
			Long: "rewrite", Value: "FROM:TO", Listed: true, Set: onto(&request.Forward.Rewrites, parseRewrite),
			Help: "give the command signal TO for FROM; 0 drops it (repeatable)",
		},
		switchFlag("group", "forward signals to the command's process group", &request.Forward.Group),
	}...)
}

func systemFlags(request *plan.Request) flags.Set {
	return under("The system", flags.Set{
		{
			Long: "contain", Value: "MODE", Choices: []string{"none", string(plan.PIDNamespace), string(plan.Cgroup)},
			Set:  into(&request.Contain, zeroFor[plan.Containment]("none")),
			Help: "have the kernel hold the tree: none (default), pidns or cgroup",
		},
		backendFlag(&request.Watch.Backend),
		{
			Long: "poll-interval", Value: "DURATION", Set: into(&request.Watch.PollInterval, parseInterval),
			Help: "how often the poll backend checks (default 100ms)",
		},
		switchFlag("trace", "log every fork, exec and exit in the tree", &request.Trace),
	}...)
}

func backendFlag(backend *watch.Backend) flag {
	return flag{
		Long: "backend", Value: "BACKEND", Set: into(backend, zeroFor[watch.Backend]("auto")),
		Choices: []string{"auto", string(watch.Pidfd), string(watch.Pdeath), string(watch.Poll), string(watch.BPF)},
		Help:    "how to learn of a death: auto (default), pidfd, pdeath, poll or bpf",
	}
}

func logFlags(options *eventlog.Options, levels bool) flags.Set {
	set := flags.Set{
		{Long: "log", Value: "FILE", Set: into(&options.File, verbatim[string]), Help: "append to this file instead of stderr"},
		{
			Long: "log-format", Value: "FORMAT", Choices: []string{"text", "json"}, Help: "text (default) or json",
			Set: into(&options.JSON, func(value string) (bool, error) { return value == "json", nil }),
		},
	}
	if levels {
		// The first to be set wins, so a flag wins over the other's variable.
		level := func(level eventlog.Level) func(string) error {
			return func(string) error {
				if options.Level == eventlog.Notice {
					options.Level = level
				}
				return nil
			}
		}
		set = append(set,
			flag{Long: "verbose", Short: 'v', Help: "log every step", Set: level(eventlog.Verbose)},
			flag{Long: "quiet", Short: 'q', Help: "log only why a command could not be started", Set: level(eventlog.Error)})
	}
	return withVariables(set)
}

func withVariables(set flags.Set) flags.Set {
	for i := range set {
		set[i].Variable = early.VariablePrefix + strings.ToUpper(strings.ReplaceAll(set[i].Long, "-", "_"))
	}
	return set
}

// zeroFor reads a choice, one of which stands for the zero value.
func zeroFor[T ~string](word string) func(string) (T, error) {
	return func(value string) (T, error) {
		if value == word {
			return "", nil
		}
		return T(value), nil
	}
}
