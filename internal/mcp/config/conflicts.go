package config

import (
	"fmt"
	"path/filepath"
)

// layer is a file's place among those whose entries of one name a host merges key
// by key. A higher one overrides a lower one, and equal ones are never merged.
type layer int

const (
	unmerged layer = iota
	// extensionLayer is Gemini CLI's extensions, and Codex's file for the whole machine.
	extensionLayer
	userLayer
	profileLayer
	projectLayer
)

// layerOf returns the layer that a host gives to a user's or a project's file.
func layerOf(scope string, wanted layer) layer {
	switch scope {
	case codex:
		return wanted
	case gemini: // a project's entry replaces the user's whole
		return userLayer
	}
	return unmerged
}

// codexLayers returns the files beyond the user's own that Codex may merge with them.
func codexLayers(configs []*Config) (locations []Location) {
	add := func(path string, l layer) {
		locations = append(locations, Location{Path: path, Unasked: true, host: hostOf(codex), layer: l})
	}
	for _, c := range configs {
		if !c.UserLevel || c.host.Scope != codex {
			continue
		}
		add("/etc/codex/config.toml", extensionLayer)
		visitTables(c.doc.root, []string{"projects", "*"}, "", func(project *node, dir string) {
			if trust := project.get("trust_level"); trust != nil && trust.value == "trusted" {
				add(filepath.Join(dir, codexProjectFile), projectLayer)
			}
		})
	}
	return locations
}

// leaveMergedAlone skips the entries whose command and args a host may take from
// two files. Wrapping changes both keys, so it would pair ours with the other's.
func leaveMergedAlone(configs []*Config) {
	type key struct{ scope, name string }
	type placed struct {
		*Server
		in *Config
	}
	entries := map[key][]placed{}
	for _, c := range configs {
		for _, s := range c.Servers {
			if k := (key{s.Host.Scope, s.Name}); c.layer != unmerged && s.entry.is(kindTable) {
				entries[k] = append(entries[k], placed{s, c})
			}
		}
	}
	for _, same := range entries {
		for _, lower := range same {
			for _, upper := range same {
				switch {
				case lower.in.layer >= upper.in.layer:
				case upper.command == nil && upper.args == nil:
					upper.Adjusts = upper.State != Remote
				case upper.command == nil || upper.args == nil:
					const merged = "%s merges it with the entry in %s; set both command and args in the one that overrides the other"
					reason := func(other placed) string { return fmt.Sprintf(merged, lower.Host.Name, other.in.Path) }
					if lower.command != nil && lower.State != Remote {
						lower.leaveAlone(reason(upper))
					}
					upper.leaveAlone(reason(lower))
				}
			}
		}
	}
}

// leaveTwinsAlone skips the entries that hide a plugin's server from Claude Code, by
// having the same command line.
func leaveTwinsAlone(configs []*Config) {
	hidden := map[string]*plugin{}
	for _, c := range configs {
		for _, s := range c.Servers {
			if c.plugin != nil && s.Host.Scope == claudeCode && s.command != nil {
				hidden[asClaudeCompares(s.commandLine(), c.plugin.root)] = c.plugin
			}
		}
	}
	for _, c := range configs {
		for _, s := range c.Servers {
			if c.plugin != nil || !c.readByClaude(s) || s.State == Remote || s.State == Skipped {
				continue
			}
			if twin := hidden[asClaudeCompares(s.OwnLine(), "")]; twin != nil {
				s.leaveAlone(twin.title + " has the same command line, and with diewith in front of one, Claude Code starts both")
			}
		}
	}
}

func (c *Config) readByClaude(s *Server) bool {
	return s.Host.Scope == claudeCode || !s.Host.Known() && filepath.Base(c.Path) == ".mcp.json"
}
