//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/diewith/diewith/cmd/diewith/internal/early"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/standin"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// standInFor returns the command line of the init that has this name, or nil.
// Each only translates into standin.Options.
func standInFor(name string) *command {
	switch name {
	case "tini", "tini-static", "docker-init":
		return permuting(tiniCommand(name))
	case "dumb-init":
		return dumbInitCommand()
	case "catatonit", "podman-init": // Podman mounts any init under that name, and expects catatonit
		return permuting(catatonitCommand())
	}
	return nil
}

// dropping returns the rules that keep some signals from the command.
func dropping(sigs ...syscall.Signal) (rules signals.Rewrites) {
	for _, sig := range sigs {
		rules = append(rules, signals.Rewrite{From: sig})
	}
	return rules
}

// runInit runs the command; unstarted translates our status for one that could
// not be started.
func runInit(options *standin.Options, rest []string, okExits []int, unstarted func(code int) int) (int, error) {
	if len(rest) > 0 && rest[0] == "--" {
		rest = rest[1:]
	}
	options.Args = rest
	if len(rest) == 0 {
		return 0, usagef("no command was given; put one after the flags, or see -h")
	}
	outcome := standin.Run(*options)
	if outcome.Failure.Code != 0 {
		return unstarted(outcome.Failure.Code), nil
	}
	return outcome.Code(okExits), nil
}

func shortSwitch(short byte, long, help string, target *bool) flag {
	f := flags.Switch(long, help, target)
	f.Short = short
	return f
}

func isSet(variable string) bool {
	_, found := os.LookupEnv(variable)
	return found
}

func standInVersion(name string) func() string {
	return func() string { return fmt.Sprintf("diewith %s, standing in for %s\n", version(), name) }
}

func licence() string {
	return "diewith is under the MIT licence; see the LICENSE file that came with it.\n"
}

func tiniCommand(name string) *command {
	options := &standin.Options{Placement: launch.OwnGroup, Rewrites: dropping(syscall.SIGTTIN, syscall.SIGTTOU)}
	var okExits []int
	options.Subreaper, options.Group = isSet("TINI_SUBREAPER"), isSet("TINI_KILL_PROCESS_GROUP")
	verbosity := 1
	showVersion := standInVersion(name)
	if name == "docker-init" {
		// Docker takes the release whose behaviour this is from these very words.
		showVersion = func() string { return "tini version 0.19.0\n" }
	}
	return &command{
		usage: name + " [flags] [--] COMMAND [ARG...]", usageCode: 1, operands: afterFlags,
		about: "This is diewith, standing in for tini: run COMMAND, forward signals to it and reap orphans.",
		flags: flags.Set{
			shortSwitch('s', "", "adopt orphans even if not PID 1 (or set TINI_SUBREAPER)", &options.Subreaper),
			shortSwitch('g', "", "signal the command's process group (or set TINI_KILL_PROCESS_GROUP)", &options.Group),
			{Short: 'p', Value: "SIGNAL", Set: flags.Into(&options.ParentSignal, signals.Parse), Help: "forward this signal when the parent dies"},
			{Short: 'e', Value: "CODE", Set: flags.Onto(&okExits, early.ParseExitCode), Help: "report this exit status as 0 (repeatable)"},
			shortSwitch('w', "", "log each orphan that is reaped", &options.WarnOnReap),
			{Short: 'v', Help: "log every step (or set TINI_VERBOSITY=2)", Set: func(string) error {
				verbosity++
				return nil
			}},
			answerFlag("", 'l', "show the licence", licence),
			answerFlag("version", 0, "show the version", showVersion),
		},
		run: func(rest []string) (int, error) {
			if value, found := os.LookupEnv("TINI_VERBOSITY"); found {
				verbosity, _ = flags.Number(value, "a verbosity", 0, 1<<30) // tini reads nonsense as 0
			}
			options.Level = eventlog.Level(min(verbosity, 2) - 1)
			return runInit(options, rest, okExits, func(code int) int {
				if code < spawn.ExitNotExecutable {
					return 1
				}
				if slices.Contains(okExits, code) {
					return 0 // there it is the child that fails
				}
				return code
			})
		},
	}
}

func dumbInitCommand() *command {
	options := &standin.Options{Placement: launch.OwnSessionWithTerminal, SuspendSelf: true, TermOnExit: true}
	single, verbose := os.Getenv("DUMB_INIT_SETSID") == "0", os.Getenv("DUMB_INIT_DEBUG") == "1"
	return &command{
		usage: "dumb-init [flags] [--] COMMAND [ARG...]", usageCode: 1, operands: afterFlags,
		about: "This is diewith, standing in for dumb-init: run COMMAND in a session of its own,\n" +
			"forward signals to its process group and reap orphans.",
		flags: flags.Set{
			shortSwitch('c', "single-child", "make no session, and signal only the command (or set DUMB_INIT_SETSID=0)", &single),
			{
				Short: 'r', Long: "rewrite", Value: "FROM:TO", Set: flags.Onto(&options.Rewrites, parseAnyRewrite),
				Help: "forward signal TO for FROM; 0 drops it (repeatable)",
			},
			shortSwitch('v', "verbose", "log every step (or set DUMB_INIT_DEBUG=1)", &verbose),
			answerFlag("version", 'V', "show the version", standInVersion("dumb-init")),
		},
		run: func(rest []string) (int, error) {
			if verbose {
				options.Level = eventlog.Verbose
			}
			options.Group = !single
			if single {
				options.Placement, options.TermOnExit = launch.SharedGroup, false
			} else {
				// The kernel discards these for a group that leads its own session.
				options.Rewrites = append([]signals.Rewrite{
					{From: syscall.SIGTSTP, To: syscall.SIGSTOP},
					{From: syscall.SIGTTIN, To: syscall.SIGSTOP},
					{From: syscall.SIGTTOU, To: syscall.SIGSTOP},
				}, options.Rewrites...)
			}
			return runInit(options, rest, nil, func(int) int { return 2 })
		},
	}
}

// parseAnyRewrite also takes a rule that can never apply, as dumb-init does.
func parseAnyRewrite(value string) (signals.Rewrite, error) {
	rule, err := early.ParseRewrite(value)
	if _, to, _ := strings.Cut(value, ":"); err != nil && rule.From != 0 {
		rule.To, err = signals.Parse(to)
	}
	return rule, err
}

func catatonitCommand() *command {
	options := &standin.Options{Placement: launch.OwnGroup, Rewrites: dropping(syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)}
	options.Subreaper = os.Getpid() != 1
	var pauses bool
	return &command{
		usage: "catatonit [flags] [--] COMMAND [ARG...]", usageCode: 1, operands: afterFlags,
		about: "This is diewith, standing in for catatonit: run COMMAND, forward signals to it and reap orphans.",
		flags: flags.Set{
			shortSwitch('g', "", "signal the command's process group", &options.Group),
			shortSwitch('P', "", "run no command; reap until SIGTERM or SIGINT", &pauses),
			answerFlag("", 'L', "show the licence", licence),
			answerFlag("version", 'V', "show the version", standInVersion("catatonit")),
		},
		run: func(rest []string) (int, error) {
			if pauses {
				return 0, standin.Pause()
			}
			if isSet("CATATONIT_DEBUG") {
				options.Level = eventlog.Verbose
			}
			return runInit(options, rest, nil, func(int) int { return 1 })
		},
	}
}

func pauseCommand() *command {
	return &command{
		usage: "diewith pause",
		about: "Run no command. Reap orphans until SIGTERM or SIGINT, then exit 0.",
		run:   func([]string) (int, error) { return 0, standin.Pause() },
	}
}
