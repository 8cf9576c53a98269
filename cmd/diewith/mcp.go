//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/flags"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/sys/spawn"
)

func mcpSubcommands() []subcommand {
	return []subcommand{
		{"list", "show each host's servers, and which are wrapped", mcpListCommand},
		{"wrap", "put diewith in front of each stdio server", mcpWrapCommand},
		{"unwrap", "take diewith out again", mcpUnwrapCommand},
		{"run", "run one server; this is what wrap writes", mcpRunCommand},
	}
}

func mcpCommand() *command {
	return &command{
		usage: "diewith mcp list|wrap|unwrap [flags] [FILE...]\n       diewith mcp run [flags] [--] SERVER [ARG...]",
		about: "Protect the servers in MCP hosts' configs. With no FILE, find this user's configs.",
		epilogue: func() string {
			help := "Subcommands (each has its own -h):\n"
			for _, sub := range mcpSubcommands() {
				help += fmt.Sprintf("  diewith mcp %-6s  %s\n", sub.name, sub.summary)
			}
			return help
		},
		run: func(rest []string) (int, error) {
			if len(rest) == 0 {
				return 0, usagef("diewith mcp needs a subcommand: list, wrap, unwrap or run")
			}
			for _, sub := range mcpSubcommands() {
				if sub.name == rest[0] {
					return sub.build().execute(rest[1:]), nil
				}
			}
			return 0, usagef("diewith mcp takes list, wrap, unwrap or run; to run the program mcp, write: diewith -- mcp %s", shellLine(rest))
		},
	}
}

// mcpChoice is the files and servers that the command line names.
type mcpChoice struct{ files, servers []string }

// command completes a subcommand, whose flags may come before or after its files.
func (m *mcpChoice) command(c *command, run func() (int, error)) *command {
	c.flags = append(c.flags, flag{
		Long: "server", Value: "NAME", Set: flags.Onto(&m.servers, flags.Verbatim[string]), Help: "only the entries with this name (repeatable)",
	})
	c.run = func(rest []string) (int, error) {
		if len(rest) > 0 && rest[0] != "--" {
			m.files = append(m.files, rest[0])
			return c.execute(rest[1:]), nil
		}
		if len(rest) > 0 {
			m.files = append(m.files, rest[1:]...)
		}
		return run()
	}
	return c
}

func (m *mcpChoice) includes(s *mcpconfig.Server) bool {
	return len(m.servers) == 0 || slices.Contains(m.servers, s.Name)
}

// mcpSurvey is the configs that could be read, and the failures so far. One
// file's failure does not stop the work on the others.
type mcpSurvey struct {
	wrapper  mcpconfig.Wrapper
	configs  []*mcpconfig.Config
	failures []error
}

func (m *mcpChoice) survey() (*mcpSurvey, error) {
	path, err := mcpconfig.OwnPath()
	if err != nil {
		return nil, err
	}
	locations, err := mcpconfig.Locate(m.files)
	if err != nil {
		return nil, err
	}
	survey := &mcpSurvey{wrapper: mcpconfig.Wrapper{Path: path, CommandAt: commandFinder()}}
	unseen := slices.Clone(m.servers)
	for _, location := range locations {
		config, err := mcpconfig.Read(location, survey.wrapper)
		if survey.failed(err) {
			continue
		}
		survey.configs = append(survey.configs, config)
		for _, s := range config.Servers {
			unseen = slices.DeleteFunc(unseen, func(name string) bool { return name == s.Name })
		}
	}
	if len(unseen) > 0 {
		return nil, errors.Join(append(survey.failures, usagef("no server is named %q; diewith mcp list shows the names", unseen[0]))...)
	}
	return survey, nil
}

func (s *mcpSurvey) failed(err error) bool {
	if err != nil {
		s.failures = append(s.failures, err)
	}
	return err != nil
}

func (s *mcpSurvey) outcome() (int, error) {
	if len(s.failures) > 0 {
		return spawn.ExitFailure, errors.Join(s.failures...)
	}
	return 0, nil
}

// commandFinder reads a wrapped entry's arguments with the flags of a real run,
// since the -- before its command may be missing.
func commandFinder() func(args []string) int {
	rehearsal := runCommand(nil).allFlags()
	for i := range rehearsal {
		// A value may be a variable that the host expands.
		rehearsal[i].Set, rehearsal[i].Choices = func(string) error { return nil }, nil
	}
	return func(args []string) int {
		if len(args) > 0 && slices.ContainsFunc(subcommands(), func(sub subcommand) bool { return sub.name == args[0] }) {
			return -1
		}
		rest, err := rehearsal.Parse(args, func(string) string { return "" })
		at := len(args) - len(rest)
		if err != nil { // a flag of another version, perhaps
			at = slices.Index(args, "--")
		}
		if at >= 0 && at < len(args) && args[at] == "--" {
			at++
		}
		if at == len(args) {
			return -1
		}
		return at
	}
}

// serverLabel tells apart the entries of one name in a file with several projects.
func serverLabel(s *mcpconfig.Server) string {
	if s.Project != "" {
		return s.Name + " (in " + s.Project + ")"
	}
	return s.Name
}

func (m *mcpChoice) noServers() string {
	if len(m.files) > 0 {
		return "no MCP servers in " + strings.Join(m.files, ", ")
	}
	return "no MCP servers in this user's configs; to use a project's file, name it"
}
