package config

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// whyItTravels says how a config is known to reach a place where diewith's path may
// lead nowhere, or is "" if it is not.
func (c *Config) whyItTravels(home string) string {
	switch scope := c.host.Scope; {
	case scope == vsCode && hasSettingsSync(c.Path):
		return "VS Code's Settings Sync copies this file to your other machines"
	case scope == gemini && c.hasGeminiSandbox():
		return "Gemini CLI starts these servers inside its sandbox"
	}
	if repository := trackingRepository(c.Path, home); repository != "" {
		return "git may take this file to other machines, from " + repository
	}
	return ""
}

// hasSettingsSync looks for the notes that VS Code keeps of its last sync, which it
// deletes when Settings Sync is turned off. They serve all of a user's profiles.
func hasSettingsSync(mcpFile string) bool {
	user := filepath.Dir(mcpFile)
	if profiles := filepath.Dir(user); filepath.Base(profiles) == "profiles" {
		user = filepath.Dir(profiles)
	}
	return len(matching(user, "sync/*/lastSync*.json")) > 0
}

// hasGeminiSandbox is true if any of the places where the sandbox can be set turns it on.
func (c *Config) hasGeminiSandbox() bool {
	project, _ := readSettings(".gemini/settings.json", formatJSON) // Gemini CLI does not start with a broken one
	settings := []string{os.Getenv("GEMINI_SANDBOX")}
	for _, root := range []*node{c.doc.root, project} {
		sandbox := cmp.Or(root.get("tools", "sandbox"), root.get("sandbox"))
		settings = append(settings, sandbox.text(), sandbox.get("enabled").text())
	}
	variables, _ := readFile(filepath.Join(filepath.Dir(c.Path), ".env")) // most users have none
	if found := regexp.MustCompile(`(?m)^\s*(?:export\s+)?GEMINI_SANDBOX\s*=[ \t"']*([\w-]+)`).FindSubmatch(variables); found != nil {
		settings = append(settings, string(found[1]))
	}
	return slices.ContainsFunc(settings, func(value string) bool {
		return !slices.Contains([]string{"", "0", "false", "null"}, strings.ToLower(strings.TrimSpace(value)))
	})
}

// trackingRepository returns the git directory that tracks the file behind any links, or "".
// Dotfiles are often kept in a bare repository that has the home directory as its work tree.
func trackingRepository(path, home string) string {
	path, _ = filepath.Abs(path) // these cannot fail, as the file has been read
	path, _ = filepath.EvalSymlinks(path)
	for dir := path; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if repository := filepath.Join(dir, ".git"); !absent(repository) && mayTrack(repository, dir, path) {
			return repository
		}
	}
	home, _ = filepath.EvalSymlinks(home)
	for _, pattern := range []string{"*/index", ".local/share/yadm/repo.git/index", ".config/vcsh/repo.d/*/index"} {
		for _, index := range matching(home, pattern) {
			repository := filepath.Dir(index)
			if strings.HasPrefix(path, home+"/") && !absent(filepath.Join(repository, "HEAD")) && mayTrack(repository, home, path) {
				return repository
			}
		}
	}
	return ""
}

// mayTrack is false only if git says that the file is not tracked, or that this is no repository.
func mayTrack(repository, workTree, path string) bool {
	git := exec.Command("git", "--git-dir", repository, "--work-tree", workTree, "-c", "core.fsmonitor=",
		"--literal-pathspecs", "ls-files", "--", path)
	git.Dir = workTree
	git.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }), "LC_ALL=C")
	listed, err := git.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && strings.Contains(string(exit.Stderr), "not a git repository") {
		return false
	}
	return len(listed) > 0 || err != nil
}
