//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/diewith/diewith/internal/engine"
	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/flags"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
)

// standInFor returns the command line of the init that has this name, or nil.
// Each only translates into the engine's configuration.
func standInFor(name string) *command {
	switch name {
	case "tini", "tini-static", "docker-init":
		return permuting(tiniCommand(name))
	case "dumb-init":
		return dumbInitCommand()
	case "catatonit":
		return permuting(catatonitCommand())
	}
	return nil
}

func initConfig(placement engine.Placement, dropped ...syscall.Signal) *engine.Config {
	config := engine.NewConfig()
	config.Init = engine.Init{Enabled: true, Placement: placement}
	config.Watch.NoParent = true
	for _, sig := range dropped {
		config.Rewrites = append(config.Rewrites, engine.Rewrite{From: sig})
	}
	return &config
}

// runInit runs the command; unstarted translates our status for one that could
// not be started.
func runInit(config *engine.Config, rest []string, unstarted func(code int) int) (int, error) {
	if len(rest) > 0 && rest[0] == "--" {
		rest = rest[1:]
	}
	if config.Args = rest; len(rest) == 0 {
		return 0, usagef("no command was given; put one after the flags, or see -h")
	}
	outcome := engine.Run(*config, engine.Hooks{})
	if outcome.Unstarted {
		return unstarted(outcome.Code), nil
	}
	return outcome.Code, nil
}

func shortSwitch(short byte, long, help string, target *bool) flag {
	f := switchFlag(long, help, target)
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
	config := initConfig(engine.OwnGroup, syscall.SIGTTIN, syscall.SIGTTOU)
	config.Init.Subreaper, config.Group = isSet("TINI_SUBREAPER"), isSet("TINI_KILL_PROCESS_GROUP")
	verbosity := 1
	showVersion := standInVersion(name)
	if name == "docker-init" {
		// Docker takes the release whose behaviour this is from these very words.
		showVersion = func() string { return "tini version 0.19.0\n" }
	}
	return &command{
		usage: name + " [flags] [--] COMMAND [ARG...]", usageCode: 1,
		about: "This is diewith, standing in for tini: run COMMAND, forward signals to it and reap orphans.",
		flags: flags.Set{
			shortSwitch('s', "", "adopt orphans even if not PID 1 (or set TINI_SUBREAPER)", &config.Init.Subreaper),
			shortSwitch('g', "", "signal the command's process group (or set TINI_KILL_PROCESS_GROUP)", &config.Group),
			{Short: 'p', Value: "SIGNAL", Set: into(&config.Init.ParentSignal, signals.Parse), Help: "forward this signal when the parent dies"},
			{Short: 'e', Value: "CODE", Set: onto(&config.OKExits, parseExitCode), Help: "report this exit status as 0 (repeatable)"},
			shortSwitch('w', "", "log each orphan that is reaped", &config.Init.WarnOnReap),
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
			config.Log.Level = eventlog.Level(min(verbosity, 2) - 1)
			config.Watch.NoParent = config.Init.ParentSignal == 0
			return runInit(config, rest, func(code int) int {
				if code < spawn.ExitNotExecutable {
					return 1
				}
				if slices.Contains(config.OKExits, code) {
					return 0 // there it is the child that fails
				}
				return code
			})
		},
	}
}

func dumbInitCommand() *command {
	config := initConfig(engine.OwnSession)
	config.Init.SuspendSelf, config.Init.TermOnExit = true, true
	single, verbose := os.Getenv("DUMB_INIT_SETSID") == "0", os.Getenv("DUMB_INIT_DEBUG") == "1"
	return &command{
		usage: "dumb-init [flags] [--] COMMAND [ARG...]", usageCode: 1,
		about: "This is diewith, standing in for dumb-init: run COMMAND in a session of its own,\n" +
			"forward signals to its process group and reap orphans.",
		flags: flags.Set{
			shortSwitch('c', "single-child", "make no session, and signal only the command (or set DUMB_INIT_SETSID=0)", &single),
			{
				Short: 'r', Long: "rewrite", Value: "FROM:TO", Set: onto(&config.Rewrites, parseAnyRewrite),
				Help: "forward signal TO for FROM; 0 drops it (repeatable)",
			},
			shortSwitch('v', "verbose", "log every step (or set DUMB_INIT_DEBUG=1)", &verbose),
			answerFlag("version", 'V', "show the version", standInVersion("dumb-init")),
		},
		run: func(rest []string) (int, error) {
			if verbose {
				config.Log.Level = eventlog.Verbose
			}
			if config.Group = !single; single {
				config.Init.Placement = engine.SharedGroup
			} else {
				// The kernel discards these for a group that leads its own session.
				config.Rewrites = append([]engine.Rewrite{
					{From: syscall.SIGTSTP, To: syscall.SIGSTOP},
					{From: syscall.SIGTTIN, To: syscall.SIGSTOP},
					{From: syscall.SIGTTOU, To: syscall.SIGSTOP},
				}, config.Rewrites...)
			}
			return runInit(config, rest, func(int) int { return 2 })
		},
	}
}

// parseAnyRewrite also takes a rule that can never apply, as dumb-init does.
func parseAnyRewrite(value string) (engine.Rewrite, error) {
	rule, err := parseRewrite(value)
	if _, to, _ := strings.Cut(value, ":"); err != nil && rule.From != 0 {
		rule.To, err = signals.Parse(to)
	}
	return rule, err
}

func catatonitCommand() *command {
	config := initConfig(engine.OwnGroup, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	config.Init.Subreaper = os.Getpid() != 1
	var pauses bool
	return &command{
		usage: "catatonit [flags] [--] COMMAND [ARG...]", usageCode: 1,
		about: "This is diewith, standing in for catatonit: run COMMAND, forward signals to it and reap orphans.",
		flags: flags.Set{
			shortSwitch('g', "", "signal the command's process group", &config.Group),
			shortSwitch('P', "", "run no command; reap until SIGTERM or SIGINT", &pauses),
			answerFlag("", 'L', "show the licence", licence),
			answerFlag("version", 'V', "show the version", standInVersion("catatonit")),
		},
		run: func(rest []string) (int, error) {
			if pauses {
				return pause()
			}
			if isSet("CATATONIT_DEBUG") {
				config.Log.Level = eventlog.Verbose
			}
			return runInit(config, rest, func(int) int { return 1 })
		},
	}
}
