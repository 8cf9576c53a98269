package config

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/mcp/container"
)

// Inventory is the configs that could be read. One file's failure does not stop the
// work on the others.
type Inventory struct {
	Configs []*Config
	// Failures are about the files that were asked for, and Warnings about those
	// that were only come across.
	Failures, Warnings []error
}

// ReadAll reads the named files. With none, it reads the user's own configs, and
// then, as Unasked, those of the current directory and of plugins. Either way each
// server is judged together with the entries in other files that bear on it.
func ReadAll(paths []string, wrapper Wrapper) (*Inventory, error) {
	home, err := os.UserHomeDir()
	if err != nil && len(paths) == 0 {
		return nil, fmt.Errorf("cannot find the hosts' configs: %w; set it, or name the files", err)
	}
	inventory, known := &Inventory{}, projectConfigs(".")
	if err == nil {
		plugins, err := pluginConfigs(home)
		if err != nil {
			inventory.Warnings = append(inventory.Warnings, err)
		}
		known = slices.Concat(userConfigs(home, runtime.GOOS), known, plugins)
	}
	known = distinct(slices.DeleteFunc(known, func(l Location) bool { return absent(l.Path) }))
	wanted := known
	if len(paths) > 0 {
		wanted = nil
		for _, path := range paths {
			wanted = append(wanted, locationOf(path, known))
		}
	}
	for _, location := range distinct(wanted) {
		switch c, err := Read(location, wrapper); {
		case err == nil:
			inventory.Configs = append(inventory.Configs, c)
		case location.Unasked:
			inventory.Warnings = append(inventory.Warnings, err)
		default:
			inventory.Failures = append(inventory.Failures, err)
		}
	}

	all := readAlso(inventory.Configs, slices.DeleteFunc(known, func(l Location) bool { return l.layer == unmerged && l.plugin == nil }), wrapper)
	all = readAlso(all, codexLayers(all), wrapper)
	leaveMergedAlone(all)
	leaveTwinsAlone(all)
	applyPolicies(inventory.Configs, home)
	for _, c := range inventory.Configs {
		if c.UserLevel && slices.ContainsFunc(c.Servers, func(s *Server) bool { return s.Program != "" }) {
			c.Travels = c.whyItTravels(home)
		}
		for _, s := range c.Servers {
			c.explain(s)
		}
	}
	return inventory, nil
}

// readAlso returns the configs with those at more locations. One that is missing or
// broken is no use to its host either.
func readAlso(configs []*Config, locations []Location, wrapper Wrapper) []*Config {
	configs = slices.Clone(configs)
	for _, location := range locations {
		if absent(location.Path) || slices.ContainsFunc(configs, func(c *Config) bool { return sameFile(c.Path, location.Path) }) {
			continue
		}
		if c, err := Read(location, wrapper); err == nil {
			configs = append(configs, c)
		}
	}
	return configs
}

// explain says why a server is not fully protected, and what would protect it.
func (c *Config) explain(s *Server) {
	switch {
	case s.State == Remote:
	case c.wrapTakesOut(s):
		s.Reason += "; it is wrapped all the same, and " + c.commandFor("wrap") + " takes diewith out"
	case s.State == Skipped && s.Diewith != "":
		s.Reason += "; it is wrapped all the same, so run " + c.commandFor("unwrap", "--all", "--server", s.Name)
	case c.Unasked && c.plugin != nil && s.Diewith == "":
		s.leaveAlone("it belongs to " + c.plugin.title + ", whose updates replace the file" + c.cover(s))
	case s.State == Skipped:
		s.Reason += c.cover(s)
	case c.Unasked && s.State == NotWrapped:
		s.Reason = "a project's file may be shared, so wrap edits it only if you name it" + c.cover(s)
	case c.travelsUnnamed() && s.State == NotWrapped:
		s.leaveAlone(c.Travels + ", where diewith may be missing; to wrap it anyway, run " + c.commandFor("wrap"))
	default:
		c.explainWrapper(s)
	}
}

// explainWrapper says what diewith lacks, or would lack, in front of this server.
func (c *Config) explainWrapper(s *Server) {
	const older = "in the older form, it outlasts a host that only closes its pipes; "
	_, containerEnds := container.Parse(s.OwnLine())
	containerStays := container.Involved(s.OwnLine()) && (!containerEnds || s.Outdated)
	if containerStays && s.State == Wrapped {
		s.State = Uncovered
	}
	repair := c.commandFor("wrap")
	if s.HandWritten {
		repair = c.commandFor("wrap", "--all")
	}
	switch {
	case s.State == Stale:
		s.Reason = s.Diewith + " is no longer there; " + repair + " repairs that"
	case s.Outdated && onlyHostKnows(s.Diewith):
		s.Reason = older + `if that diewith is up to date, put "mcp", "run" first in its arguments`
	case s.Outdated:
		s.Reason = older + repair + " upgrades it"
	case containerStays:
		s.Reason = "its container may stay, as diewith ends one only if the command itself is an engine's run in the foreground, such as docker run"
	case c.Travels != "" && s.Diewith != "":
		s.Reason = c.Travels + ", where it starts only if " + s.Diewith + " is there too"
	}
}

// commandFor spells a subcommand of mcp so that it reaches this file.
func (c *Config) commandFor(words ...string) string {
	if !c.UserLevel || c.Travels != "" {
		words = append(words, c.Path)
	}
	return "diewith mcp " + text.ShellLine(words)
}

// cover names the other way to protect a server, which is to wrap its host.
func (c *Config) cover(s *Server) string {
	command := s.Host.command
	if c.readByClaude(s) {
		command = hostOf(claudeCode).command
	}
	if command == "" || container.Involved(s.OwnLine()) {
		return ""
	}
	return "; diewith -- " + command + " covers it"
}
