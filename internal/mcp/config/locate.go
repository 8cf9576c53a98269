package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Location is a config file, and what its path says about it.
type Location struct {
	Path string
	// UserLevel says that a host reads the file as this user's own config. Any
	// other file may be a project's, and so shared with other machines.
	UserLevel bool
	// Unasked says that the file was only come across, so it is listed and never edited.
	Unasked bool
	// named says that the user gave the path.
	named bool
	// host is nil if only the content can tell.
	host   *Host
	layer  layer
	plugin *plugin
}

const codexProjectFile = ".codex/config.toml"

// projectConfigs returns every place where a project's directory may have a config.
func projectConfigs(dir string) (locations []Location) {
	for _, name := range []string{
		".mcp.json", codexProjectFile, ".cursor/mcp.json", ".gemini/settings.json", ".vscode/mcp.json", ".zed/settings.json",
		"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
	} {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err == nil { // the directory may have been deleted
			location := locationOf(path, nil)
			location.Unasked, location.named = true, false
			locations = append(locations, location)
		}
	}
	return locations
}

// distinct keeps the first of the locations that lead to one file.
func distinct(locations []Location) (kept []Location) {
	var files []fs.FileInfo
	for _, location := range locations {
		info, err := os.Stat(location.Path)
		if err != nil || !slices.ContainsFunc(files, func(known fs.FileInfo) bool { return os.SameFile(known, info) }) {
			kept, files = append(kept, location), append(files, info)
		}
	}
	return kept
}

// inside returns the paths of what a directory holds. Most of those looked in do not exist.
func inside(dir ...string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(dir...))
	for _, entry := range entries {
		paths = append(paths, filepath.Join(append(dir, entry.Name())...))
	}
	return paths
}

// matching returns the paths in a directory that fit a pattern. The directory's own
// name is taken as it is, whatever marks it has.
func matching(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // only a malformed pattern is an error
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// settingsDir returns a directory in the home directory, unless a variable moves it.
func settingsDir(variable, home, inHome string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(home, inHome))
}

// absent is false for a file that we may not look at, so that reading it says so.
func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// locationOf returns what is known of a path, which may lead to one of the known files.
func locationOf(path string, known []Location) Location {
	if i := slices.IndexFunc(known, func(l Location) bool { return sameFile(l.Path, path) }); i >= 0 {
		location := known[i]
		location.Path, location.Unasked, location.named = path, false, true
		return location
	}
	full, _ := filepath.Abs(path) // without it, the content still tells
	for _, host := range hosts() {
		if slices.ContainsFunc(host.endings, func(ending string) bool { return strings.HasSuffix(full, "/"+ending) }) {
			return Location{Path: path, named: true, host: host, layer: layerOf(host.Scope, projectLayer)}
		}
	}
	return Location{Path: path, named: true}
}

// userConfigs returns every place where a host may keep this user's config.
func userConfigs(home, system string) (locations []Location) {
	add := func(scope string, path ...string) {
		locations = append(locations, Location{Path: filepath.Join(path...), UserLevel: true, host: hostOf(scope), layer: layerOf(scope, userLayer)})
	}
	dir := func(variable, inHome string) string { return settingsDir(variable, home, inHome) }
	xdg := dir("XDG_CONFIG_HOME", ".config")
	if !filepath.IsAbs(xdg) { // the XDG specification has a relative path ignored
		xdg = filepath.Join(home, ".config")
	}
	apps, zedParent := xdg, xdg
	if system == "darwin" {
		apps, zedParent = filepath.Join(home, "Library/Application Support"), filepath.Join(home, ".config")
	}

	add(claudeCode, dir("CLAUDE_CONFIG_DIR", ""), ".claude.json")
	add(claudeCode, dir("CLAUDE_CONFIG_DIR", ".claude"), ".config.json")
	add(claudeDesktop, apps, "Claude/claude_desktop_config.json")
	const clineFile = "settings/cline_mcp_settings.json"
	clineData := cmp.Or(os.Getenv("CLINE_DATA_DIR"), filepath.Join(dir("CLINE_DIR", ".cline"), "data"))
	add(cline, cmp.Or(os.Getenv("CLINE_MCP_SETTINGS_PATH"), filepath.Join(clineData, clineFile)))
	vsCodes := []string{"Code", "Code - Insiders", "Code - OSS", "VSCodium"}
	for _, editor := range append(vsCodes, "Cursor", "Windsurf") {
		add(cline, apps, editor, "User/globalStorage/saoudrizwan.claude-dev", clineFile)
	}
	add(codex, dir("CODEX_HOME", ".codex"), "config.toml")
	for _, path := range inside(dir("CODEX_HOME", ".codex")) {
		if strings.HasSuffix(path, ".config.toml") {
			locations = append(locations, Location{Path: path, UserLevel: true, host: hostOf(codex), layer: profileLayer})
		}
	}
	add(copilot, dir("COPILOT_HOME", ".copilot"), "mcp-config.json")
	add(cursor, home, ".cursor/mcp.json")
	add(devin, xdg, "devin/mcp_config.json")
	add(devin, home, ".config/devin/mcp_config.json")
	add(gemini, dir("GEMINI_CLI_HOME", ""), ".gemini/settings.json")
	add(goose, xdg, "goose/config.yaml")
	if root := os.Getenv("GOOSE_PATH_ROOT"); root != "" {
		add(goose, root, "config/config.yaml")
	}
	add(hermes, dir("HERMES_HOME", ".hermes"), "config.yaml")
	add(openCode, xdg, "opencode/config.json")
	for _, parent := range []string{filepath.Join(xdg, "opencode"), filepath.Join(home, ".opencode"), dir("OPENCODE_CONFIG_DIR", ".opencode")} {
		add(openCode, parent, "opencode.json")
		add(openCode, parent, "opencode.jsonc")
	}
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		add(openCode, path)
	}
	addVSCode := func(data ...string) {
		user := filepath.Join(append(data, "User")...)
		for _, parent := range append([]string{user}, inside(user, "profiles")...) {
			add(vsCode, parent, "mcp.json")
		}
	}
	for _, editor := range vsCodes {
		addVSCode(apps, editor)
	}
	addVSCode(home, ".vscode-server/data")
	addVSCode(home, ".vscode-server-insiders/data")
	add(windsurf, home, ".codeium/windsurf/mcp_config.json")
	add(zed, zedParent, "zed/settings.json")
	return locations
}
