package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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
	// host is nil if only the content can tell.
	host *Host
}

// Locate returns the named files or, with none, the user-level configs that
// exist. A file that several paths lead to is returned once.
func Locate(paths []string) ([]Location, error) {
	home, err := os.UserHomeDir()
	if err != nil && len(paths) == 0 {
		return nil, fmt.Errorf("cannot find the hosts' configs: %w; set it, or name the files", err)
	}
	var own []Location
	if err == nil {
		own = slices.DeleteFunc(userConfigs(home, runtime.GOOS), func(l Location) bool { return absent(l.Path) })
	}
	locations := own
	if len(paths) > 0 {
		locations = nil
		for _, path := range paths {
			locations = append(locations, named(path, own))
		}
	}
	var distinct []Location
	for _, location := range locations {
		if !slices.ContainsFunc(distinct, func(l Location) bool { return sameFile(l.Path, location.Path) }) {
			distinct = append(distinct, location)
		}
	}
	return distinct, nil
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

func named(path string, own []Location) Location {
	if i := slices.IndexFunc(own, func(l Location) bool { return sameFile(l.Path, path) }); i >= 0 {
		return Location{Path: path, UserLevel: true, host: own[i].host}
	}
	full, _ := filepath.Abs(path) // without it, the content still tells
	for _, host := range hosts() {
		if slices.ContainsFunc(host.endings, func(ending string) bool { return strings.HasSuffix(full, "/"+ending) }) {
			return Location{Path: path, host: host}
		}
	}
	return Location{Path: path}
}

// userConfigs returns every place where a host may keep this user's config.
func userConfigs(home, system string) (locations []Location) {
	add := func(scope string, path ...string) {
		locations = append(locations, Location{Path: filepath.Join(path...), UserLevel: true, host: hostOf(scope)})
	}
	dir := func(variable, inHome string) string { return cmp.Or(os.Getenv(variable), filepath.Join(home, inHome)) }
	xdg := dir("XDG_CONFIG_HOME", ".config")
	if !filepath.IsAbs(xdg) { // the XDG specification has a relative path ignored
		xdg = filepath.Join(home, ".config")
	}
	apps, zedParent := xdg, xdg
	if system == "darwin" {
		apps, zedParent = filepath.Join(home, "Library/Application Support"), filepath.Join(home, ".config")
	}

	add(claudeCode, dir("CLAUDE_CONFIG_DIR", ""), ".claude.json")
	add(claudeDesktop, apps, "Claude/claude_desktop_config.json")
	const clineFile = "settings/cline_mcp_settings.json"
	clineData := cmp.Or(os.Getenv("CLINE_DATA_DIR"), filepath.Join(dir("CLINE_DIR", ".cline"), "data"))
	add(cline, cmp.Or(os.Getenv("CLINE_MCP_SETTINGS_PATH"), filepath.Join(clineData, clineFile)))
	vsCodes := []string{"Code", "Code - Insiders", "Code - OSS", "VSCodium"}
	for _, editor := range append(vsCodes, "Cursor", "Windsurf") {
		add(cline, apps, editor, "User/globalStorage/saoudrizwan.claude-dev", clineFile)
	}
	add(codex, dir("CODEX_HOME", ".codex"), "config.toml")
	add(copilot, dir("COPILOT_HOME", ".copilot"), "mcp-config.json")
	add(cursor, home, ".cursor/mcp.json")
	add(gemini, dir("GEMINI_CLI_HOME", ""), ".gemini/settings.json")
	add(goose, xdg, "goose/config.yaml")
	add(hermes, dir("HERMES_HOME", ".hermes"), "config.yaml")
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		add(openCode, xdg, "opencode", name)
	}
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		add(openCode, path)
	}
	for _, editor := range vsCodes {
		user := filepath.Join(apps, editor, "User")
		add(vsCode, user, "mcp.json")
		profiles, _ := os.ReadDir(filepath.Join(user, "profiles")) // most users have none
		for _, profile := range profiles {
			add(vsCode, user, "profiles", profile.Name(), "mcp.json")
		}
	}
	add(windsurf, home, ".codeium/windsurf/mcp_config.json")
	add(zed, zedParent, "zed/settings.json")
	return locations
}
