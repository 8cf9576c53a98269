//go:build linux || darwin || freebsd || openbsd || netbsd

package early

import (
	"math"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/usage"
)

type flag = flags.Flag

// RunFlags lists the main job's flags, the most needed first.
func RunFlags(request *plan.Request) flags.Set {
	set := slices.Concat(
		stopFlags(request), limitFlags(request), watchFlags(request), nameFlags(request), resultFlags(request), signalFlags(request), systemFlags(request),
		under("Logging", LogFlags(&request.Log, true)...))
	// These flags are about one run, so they get no variable, which a nested diewith would inherit.
	own := []string{"ppid", "pid", "watch-fd", "no-parent", "create-time", "name", "replace", "status-fd", "on-stop"}
	for i := range WithVariables(set) {
		if slices.Contains(own, set[i].Long) {
			set[i].Variable = ""
		}
	}
	return set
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
				return flags.Into(&request.Grace, flags.Grace)(value)
			},
		},
		{
			Long: "timeout", Value: "DURATION", Set: flags.Into(&request.Timeout, flags.Duration),
			Help: "stop the tree after this long, and exit 124",
		},
		{
			Long: "spare", Value: "REGEX", Set: flags.Onto(&request.Spare.Patterns, parsePattern),
			Help: "leave running the descendants whose command line matches (repeatable)",
		},
		{
			Long: "spare-in-use", Help: "leave whatever has a window or a client outside, not only such jobs; =0 leaves none",
			Off: func() { request.Spare.InUse = tree.NothingInUse },
			Set: func(string) error {
				request.Spare.InUse = tree.AllInUse
				return nil
			},
		},
		{
			Long: "spare-detached", Help: "leave whatever has a session of its own; =0 ends even what an agent has detached",
			Off: func() { request.Spare.Detached, request.EndDetached = false, true },
			Set: func(string) error {
				request.Spare.Detached = true
				return nil
			},
		},
		{
			Long: "on-stop", Value: "COMMAND", Set: flags.Into(&request.OnStop, flags.Verbatim[string]),
			Help: "run this shell command once the tree is gone, for up to 30s or the grace period",
		},
		{
			Long: "stop-signal", Value: "SIGNAL", Set: flags.Into(&request.StopSignal, signals.Parse),
			Help: "stop the tree with this signal (default TERM)",
		},
		{
			Long: "order", Value: "ORDER", Choices: []string{string(stop.ParentsFirst), string(stop.All), string(stop.MainFirst)},
			Set:  flags.Into(&request.Order, flags.Verbatim[stop.Order]),
			Help: "who is stopped first: parents-first (default), all, or main-first",
		},
		{
			Long: "stop-delay", Value: "DURATION", Set: flags.Into(&request.StopDelay, flags.Duration),
			Help: "hold SIGTERM back for this long; a second one ends the wait",
		},
		flags.Switch("wait-all", "when the command exits, wait for its descendants instead", &request.WaitAll),
	}...)
}

func watchFlags(request *plan.Request) flags.Set {
	return under("What to watch, besides the parent", flags.Set{
		{
			Long: "ppid", Value: "PID", Set: flags.Into(&request.Watch.Launcher, flags.PID),
			Help: "the launcher, a parent or further ancestor; start nothing if it is gone",
		},
		{
			Long: "pid", Value: "PID", Set: flags.Onto(&request.Watch.Others, flags.PID),
			Help: "also watch this process (repeatable)",
		},
		{
			Long: "watch-fd", Value: "FD", Set: flags.Into(&request.WatchFd, parseDescriptor),
			Help: "also stop when the other end of this pipe or socket closes",
		},
		flags.Switch("no-parent", "do not watch the parent", &request.Watch.NoParent),
		{
			Long: "create-time", Value: "SECONDS", Set: flags.Into(&request.Watch.CreateTime, flags.EpochNanos),
			Help: "when the process of --ppid or --pid started, as psutil gives it",
		},
	}...)
}

func nameFlags(request *plan.Request) flags.Set {
	return under("Naming", flags.Set{
		{
			Long: "name", Value: "NAME", Set: flags.Into(&request.Name, flags.Verbatim[string]),
			Help: "the run's name in ps and sweep (default: the command's base name)",
		},
		{
			Long: "scope", Value: "SCOPE", Set: flags.Into(&request.Scope, flags.Verbatim[string]),
			Help: "a label that ps and sweep can select runs by",
		},
		flags.Switch("replace", "first stop the earlier run with this --name, scope and directory", &request.Replace),
	}...)
}

func resultFlags(request *plan.Request) flags.Set {
	return under("The result", flags.Set{
		{
			Long: "status-fd", Value: "FD", Set: flags.Into(&request.StatusFd, parseStatusDescriptor),
			Help: "write the command's PID, and later the result, there as JSON lines",
		},
		flags.Switch("fail-on-leak", "exit 123 if the command succeeds, but a process outlives it by 100ms", &request.FailOnLeak),
		flags.Switch("reraise", "die of the signal that killed the command, instead of exiting 128+N", &request.Reraise),
		{
			Long: "ok-exit", Value: "CODE", Listed: true, Set: flags.Onto(&request.OKExits, ParseExitCode),
			Help: "report this exit status as 0 (repeatable)",
		},
	}...)
}

func signalFlags(request *plan.Request) flags.Set {
	return under("Signals", flags.Set{
		{
			Long: "pass", Value: "SIGNAL", Listed: true, Set: flags.Onto(&request.Forward.Passed, parseForwarded),
			Help: "only forward this signal, such as INT, and begin no stop (repeatable)",
		},
		{
			Long: "rewrite", Value: "FROM:TO", Listed: true, Set: flags.Onto(&request.Forward.Rewrites, ParseRewrite),
			Help: "give the command signal TO for FROM; 0 drops it (repeatable)",
		},
		flags.Switch("group", "forward signals to the command's process group", &request.Forward.Group),
	}...)
}

func systemFlags(request *plan.Request) flags.Set {
	return under("The system", flags.Set{
		{
			Long: "contain", Value: "MODE", Choices: []string{"none", string(plan.PIDNamespace), string(plan.Cgroup)},
			Set:  flags.Into(&request.Contain, zeroFor[plan.Containment]("none")),
			Help: "have the kernel hold the tree: none (default), pidns or cgroup",
		},
		BackendFlag(&request.Watch.Backend),
		{
			Long: "poll-interval", Value: "DURATION", Set: flags.Into(&request.Watch.PollInterval, parseInterval),
			Help: "how often the poll backend checks (default 100ms)",
		},
		flags.Switch("trace", "log every fork, exec and exit in the tree", &request.Trace),
	}...)
}

// BackendFlag returns --backend.
func BackendFlag(backend *watch.Backend) flags.Flag {
	return flag{
		Long: "backend", Value: "BACKEND", Set: flags.Into(backend, zeroFor[watch.Backend]("auto")),
		Choices: []string{"auto", string(watch.Pidfd), string(watch.Pdeath), string(watch.Poll), string(watch.BPF)},
		Help:    "how to learn of a death: auto (default), pidfd, pdeath, poll or bpf",
	}
}

// LogFlags returns the flags of the log, with or without -v and -q.
func LogFlags(options *eventlog.Options, levels bool) flags.Set {
	set := flags.Set{
		{Long: "log", Value: "FILE", Set: flags.Into(&options.File, flags.Verbatim[string]), Help: "append to this file instead of stderr"},
		{
			Long: "log-format", Value: "FORMAT", Choices: []string{"text", "json"}, Help: "text (default) or json",
			Set: flags.Into(&options.JSON, func(value string) (bool, error) { return value == "json", nil }),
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
	return WithVariables(set)
}

// WithVariables lets a variable stand in for each flag.
func WithVariables(set flags.Set) flags.Set {
	for i := range set {
		set[i].Variable = VariablePrefix + strings.ToUpper(strings.ReplaceAll(set[i].Long, "-", "_"))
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

func limitFlags(request *plan.Request) flags.Set {
	return under("Limits, which end the job that grew, or else the run with 122", flags.Set{
		{
			Long: "max-memory", Value: "SIZE", Set: flags.Into(&request.Limits.Memory, parseSize),
			Help: "the most memory that the run may hold: 512M, 2G, 1.5GiB or 50%",
		},
		{
			Long: "max-processes", Value: "COUNT", Set: flags.Into(&request.Limits.Processes, parseProcesses),
			Help: "the most processes that the run may have, the command among them",
		},
	}...)
}

func parseSize(value string) (uint64, error) { return flags.Size(value, usage.Capacity) }

func parseProcesses(value string) (uint64, error) {
	count, err := flags.Number(value, "a number of processes", 1, math.MaxInt32)
	return uint64(count), err
}
