package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// policy is one file's list of the command lines that a host allows, or that it
// denies. Either way, a server must stay on the list or off it.
type policy struct {
	// title is as in "deniedMcpServers in /etc/claude-code/managed-settings.json".
	title string
	// lists is nil for a file that could not be understood.
	lists func(name string, line []string) bool
}

// applyPolicies gives each server the policies of its host, and skips those that
// diewith takes off a list.
func applyPolicies(configs []*Config, home string) {
	ofClaude, ofCodex := claudePolicies(configs, home), codexPolicies(home)
	for _, c := range configs {
		for _, s := range c.Servers {
			switch {
			case s.Program == "" || s.State == Remote:
			case c.readByClaude(s):
				s.obey(ofClaude, c.wrapper)
			case s.Host.Scope == codex:
				s.obey(ofCodex, c.wrapper)
			}
		}
	}
}

func (s *Server) obey(policies []policy, wrapper Wrapper) {
	s.policies = policies
	wrapped := s.commandLine()
	if s.Diewith == "" {
		wrapped = slices.Concat(Wrapper{Path: wrapper.Path}.wordsFor(s, true), wrapped)
	}
	for _, p := range policies {
		switch {
		case p.lists == nil && s.Diewith == "":
			s.leaveAlone(p.title + " cannot be read, and may have a rule for its command")
		case p.lists != nil && p.lists(s.Name, s.OwnLine()) && !p.lists(s.Name, wrapped):
			s.leaveAlone(p.title + " matches its command, and does not with diewith in front")
			s.HiddenFromPolicy = s.Diewith != ""
			return
		}
	}
}

// checkPolicies refuses a new command line that a host would treat differently,
// unless the present one is at fault already.
func (s *Server) checkPolicies(line []string) error {
	for _, p := range s.policies {
		if !s.Clashes && p.lists != nil && p.lists(s.Name, line) != p.lists(s.Name, s.commandLine()) {
			return fmt.Errorf("%s would treat its new command differently; change that rule first", p.title)
		}
	}
	return nil
}

// claudePolicies reads every settings file that Claude Code may merge. A user's
// server runs in each project, so the settings of all the known projects count.
func claudePolicies(configs []*Config, home string) (policies []policy) {
	managed, own := "/etc/claude-code", settingsDir("CLAUDE_CONFIG_DIR", home, ".claude")
	if runtime.GOOS == "darwin" {
		managed = "/Library/Application Support/ClaudeCode"
	}
	paths := slices.Concat(
		[]string{filepath.Join(managed, "managed-settings.json"), filepath.Join(own, "settings.json"), filepath.Join(own, "remote-settings.json")},
		matching(managed, "managed-settings.d/*.json"), managedPreferences("com.anthropic.claudecode"))
	projects := []string{"."}
	for _, c := range configs {
		if !slices.ContainsFunc(c.Servers, c.readByClaude) {
			continue
		}
		projects = append(projects, filepath.Dir(c.Path))
		visitTables(c.doc.root, []string{"projects", "*"}, "", func(_ *node, dir string) { projects = append(projects, dir) })
	}
	for _, dir := range projects {
		if dir := filepath.Join(dir, ".claude"); !absent(dir) {
			paths = append(paths, filepath.Join(dir, "settings.json"), filepath.Join(dir, "settings.local.json"))
		}
	}
	for _, path := range paths {
		settings, err := readSettings(path, formatJSON)
		if err != nil {
			policies = append(policies, policy{title: path})
		}
		for _, key := range []string{"deniedMcpServers", "allowedMcpServers"} {
			listed := map[string]bool{}
			for _, rule := range settings.get(key).elements() {
				listed[asClaudeCompares(values(rule.get("serverCommand").elements()), "")] = true
			}
			policies = append(policies, policy{key + " in " + path, func(_ string, line []string) bool { return listed[asClaudeCompares(line, "")] }})
		}
	}
	return policies
}

// codexPolicies reads Codex's requirements: the machine's file, the workspace's as
// Codex last fetched them, and a Mac's managed preferences.
func codexPolicies(home string) (policies []policy) {
	add := func(path string, requirements *node, err error) {
		if err != nil {
			policies = append(policies, policy{title: path})
		}
		policies = append(policies, policy{"mcp_servers in " + path, func(name string, line []string) bool {
			return isCodexCommand(requirements.get("mcp_servers", name, "identity", "command"), line)
		}})
	}
	const machineFile = "/etc/codex/requirements.toml"
	requirements, err := readSettings(machineFile, formatTOML)
	add(machineFile, requirements, err)

	cache := filepath.Join(settingsDir("CODEX_HOME", home, ".codex"), "cloud-config-bundle-cache.json")
	bundle, _ := readSettings(cache, formatJSON) // Codex does not use a broken cache either
	for _, fragment := range bundle.get("signed_payload", "bundle", "requirements_toml", "enterprise_managed").elements() {
		requirements, err := parseTOML([]byte(fragment.get("contents").text()))
		add(cache, requirements, err)
	}
	for _, path := range managedPreferences("com.openai.codex") {
		preferences, errRead := readSettings(path, formatJSON)
		text, errDecode := base64.StdEncoding.DecodeString(preferences.get("requirements_toml_base64").text())
		requirements, err := parseTOML(text)
		add(path, requirements, cmp.Or(errRead, errDecode, err))
	}
	return policies
}

// isCodexCommand reports whether a command line has the required identity, which is
// either a program alone, or a table with the program and a pattern for each argument.
func isCodexCommand(identity *node, line []string) bool {
	if !identity.is(kindTable) {
		return identity.text() == line[0]
	}
	return identity.get("executable").text() == line[0] &&
		slices.EqualFunc(identity.get("args").elements(), line[1:], func(pattern *node, arg string) bool {
			switch pattern.get("match").text() {
			case "prefix":
				return strings.HasPrefix(arg, pattern.get("value").text())
			case "regex":
				matched, err := regexp.MatchString(`\A(?:`+pattern.get("expression").text()+`)\z`, arg)
				return matched || err != nil // Codex's dialect may have what Go's lacks
			}
			return arg == pattern.get("value").text()
		})
}

// managedPreferences returns the files in which a Mac's administrator sets a program's preferences.
func managedPreferences(domain string) []string {
	const dir = "/Library/Managed Preferences"
	return append(matching(dir, domain+".plist"), matching(dir, "*/"+domain+".plist")...)
}

// readSettings reads a host's file that is never edited. One that does not exist gives nil.
func readSettings(path string, format format) (*node, error) {
	if absent(path) {
		return nil, nil
	}
	content, err := readFile(path)
	if err == nil && filepath.Ext(path) == ".plist" {
		content, err = exec.Command("/usr/bin/plutil", "-convert", "json", "-o", "-", path).Output()
	}
	if err != nil {
		return nil, err
	}
	doc, err := parse(withoutByteOrderMark(content), format, nil)
	if err != nil {
		return nil, err
	}
	return doc.root, nil
}

// asClaudeCompares joins a command line, with ${V} and ${V:-default} expanded.
func asClaudeCompares(line []string, pluginRoot string) string {
	line = slices.Clone(line)
	for i, word := range line {
		line[i] = os.Expand(word, func(variable string) string {
			name, fallback, _ := strings.Cut(variable, ":-")
			if name == "CLAUDE_PLUGIN_ROOT" {
				return pluginRoot
			}
			return cmp.Or(os.Getenv(name), fallback, "${"+name+"}")
		})
	}
	return strings.Join(line, "\x00")
}
