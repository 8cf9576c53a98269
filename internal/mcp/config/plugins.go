package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// plugin is a package that brings servers to a host. Gemini CLI calls it an extension.
type plugin struct {
	// title is as in "the plugin github@official".
	title string
	root  string
	// mayBeFlat says that the file may be the table of servers, with no key above it.
	mayBeFlat bool
}

func (p *plugin) table(root *node) *node {
	if p.mayBeFlat && !root.has("mcpServers") {
		return root
	}
	return root.get("mcpServers")
}

// pluginConfigs returns every place where an installed plugin may have servers.
func pluginConfigs(home string) (locations []Location, _ error) {
	locations, err := claudePlugins(settingsDir("CLAUDE_CONFIG_DIR", home, ".claude"))
	for _, marketplace := range inside(settingsDir("CODEX_HOME", home, ".codex"), "plugins/cache") {
		for _, versions := range inside(marketplace) {
			for _, root := range inside(versions) {
				locations = append(locations, pluginFiles(codex, filepath.Base(versions)+"@"+filepath.Base(marketplace), root)...)
			}
		}
	}
	for _, root := range inside(settingsDir("GEMINI_CLI_HOME", home, ""), ".gemini/extensions") {
		extension := &plugin{title: "the extension " + filepath.Base(root), root: root}
		var install struct{ Type, Source string }
		if decodeFile(filepath.Join(root, ".gemini-extension-install.json"), &install) == nil && install.Type == "link" {
			root = install.Source
		}
		locations = append(locations, Location{
			Path: filepath.Join(root, "gemini-extension.json"), Unasked: true, host: hostOf(gemini), layer: extensionLayer, plugin: extension,
		})
	}
	return locations, err
}

func claudePlugins(dir string) (locations []Location, _ error) {
	type install struct{ InstallPath string }
	var index struct{ Plugins map[string]json.RawMessage }
	indexPath := filepath.Join(settingsDir("CLAUDE_CODE_PLUGIN_CACHE_DIR", dir, "plugins"), "installed_plugins.json")
	if err := decodeFile(indexPath, &index); err != nil {
		return nil, err
	}
	// A later file overrides an earlier one. Where one is unreadable, its plugins count as on.
	var settings struct{ EnabledPlugins map[string]any }
	for _, path := range []string{filepath.Join(dir, "settings.json"), ".claude/settings.json", ".claude/settings.local.json"} {
		_ = decodeFile(path, &settings)
	}
	for _, name := range slices.Sorted(maps.Keys(index.Plugins)) {
		for _, installed := range oneOrMany[install](index.Plugins[name]) {
			if settings.EnabledPlugins[name] != false && installed.InstallPath != "" {
				locations = append(locations, pluginFiles(claudeCode, name, installed.InstallPath)...)
			}
		}
	}
	return locations, nil
}

// pluginFiles knows the layout that Claude Code and Codex share. A manifest either
// has the servers, or names the files that do.
func pluginFiles(scope, name, root string) (locations []Location) {
	add := func(file string, mayBeFlat bool) {
		locations = append(locations, Location{
			Path: filepath.Join(root, file), Unasked: true, host: hostOf(scope), plugin: &plugin{"the plugin " + name, root, mayBeFlat},
		})
	}
	add(".mcp.json", true)
	for _, file := range []string{".claude-plugin/plugin.json", ".codex-plugin/plugin.json"} {
		add(file, false)
		var manifest struct{ MCPServers json.RawMessage }
		_ = decodeFile(filepath.Join(root, file), &manifest) // reading it as a config says what is wrong
		for _, file := range oneOrMany[string](manifest.MCPServers) {
			if strings.HasSuffix(file, ".json") {
				add(file, true)
			}
		}
	}
	return locations
}

// oneOrMany reads a value or a list of them. One of another type is left zero.
func oneOrMany[T any](raw json.RawMessage) (values []T) {
	if !bytes.HasPrefix(raw, []byte("[")) {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	_ = json.Unmarshal(raw, &values)
	return values
}

// decodeFile reads a file that a host has written for itself. It need not exist.
func decodeFile(path string, into any) error {
	if absent(path) {
		return nil
	}
	content, err := readFile(path)
	if err != nil {
		return err
	}
	if json.Unmarshal(withoutByteOrderMark(content), into) != nil {
		return fmt.Errorf("%s: it is not the JSON that its host writes, so the servers of plugins are not known", path)
	}
	return nil
}
