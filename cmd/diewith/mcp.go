//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/flags"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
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
		usage: "diewith mcp list|wrap|unwrap [flags] [FILE...]\n       diewith mcp run [flags] [--] SERVER [ARG...]", operands: afterFlags,
		about:    "Protect the servers in MCP hosts' configs. With no FILE, find this user's configs.",
		epilogue: func() string { return listSubcommands("diewith mcp %-6s", mcpSubcommands()) },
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
type mcpChoice struct {
	files, servers []string
	flags          entryFlags
	// all takes in the entries that were wrapped by hand.
	all bool
}

// command completes a subcommand, whose flags may come before or after its files.
func (m *mcpChoice) command(c *command, run func() error) *command {
	c.flags = slices.Insert(c.flags, 0, flag{
		Long: "server", Value: "NAME", Set: flags.Onto(&m.servers, flags.Verbatim[string]), Help: "only the entries with this name (repeatable)",
	})
	c.operands = amongFlags
	c.run = func(files []string) (int, error) {
		m.files = files
		return 0, run()
	}
	return c
}

func (m *mcpChoice) includes(s *mcpconfig.Server) bool {
	return !s.Adjusts && (len(m.servers) == 0 || slices.Contains(m.servers, s.Name))
}

// mcpConfigs is the configs that could be read, and the failures so far.
type mcpConfigs struct {
	*mcpconfig.Inventory
	wrapper mcpconfig.Wrapper
}

func (m *mcpChoice) read() (*mcpConfigs, error) {
	path, err := mcpconfig.OwnPath()
	if err != nil {
		return nil, err
	}
	reader := newFlagReader()
	wrapper := mcpconfig.Wrapper{Path: path, CommandAt: reader.commandAt, Flags: m.flags.merger(reader, path), TakesOver: m.all}
	inventory, err := mcpconfig.ReadAll(m.files, wrapper)
	if err != nil {
		return nil, err
	}
	configs, unseen := &mcpConfigs{inventory, wrapper}, slices.Clone(m.servers)
	for _, s := range configs.servers(m) {
		unseen = slices.DeleteFunc(unseen, func(name string) bool { return name == s.Name })
	}
	if len(unseen) > 0 {
		return nil, errors.Join(append(configs.Failures, usagef("no server is named %q; diewith mcp list shows the names", unseen[0]))...)
	}
	return configs, nil
}

// servers yields the chosen servers, each with its file.
func (s *mcpConfigs) servers(choice *mcpChoice) iter.Seq2[*mcpconfig.Config, *mcpconfig.Server] {
	return func(yield func(*mcpconfig.Config, *mcpconfig.Server) bool) {
		for _, config := range s.Configs {
			for _, server := range config.Servers {
				if choice.includes(server) && !yield(config, server) {
					return
				}
			}
		}
	}
}

// fail adds an error to the failures, unless it is nil or is there already.
func (s *mcpConfigs) fail(err error) {
	if err != nil && !slices.ContainsFunc(s.Failures, func(known error) bool { return known.Error() == err.Error() }) {
		s.Failures = append(s.Failures, err)
	}
}

func (m *mcpChoice) noServers() string {
	if len(m.files) > 0 {
		return "no MCP servers in " + strings.Join(m.files, ", ")
	}
	return "no MCP servers in this user's configs or in this directory; to use another file, name it"
}
