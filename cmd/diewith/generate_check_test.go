//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// tabCases give a line and what Tab makes of it. Each has one answer, or none.
var tabCases = []struct{ typed, want string }{
	{"sw", "sweep"},
	{"-v sw", "-v sw"},
	{"--gra", "--grace"},
	{"--grace 1 --spare-d", "--grace 1 --spare-detached"},
	{"--grace only", "--grace only"},
	{"--order ma", "--order main-first"},
	{"--contain=cg", "--contain=cgroup"},
	{"--stop-signal QU", "--stop-signal QUIT"},
	{"--rewrite TE", "--rewrite TERM:"},
	{"--rewrite TERM:QU", "--rewrite TERM:QUIT"},
	{"--rewrite=TERM:QU", "--rewrite=TERM:QUIT"},
	{"--log only", "--log only-file"},
	{"sweep --dr", "sweep --dry-run"},
	{"ps --dr", "ps --dr"},
	{"doctor --backend po", "doctor --backend poll"},
	{"mcp unw", "mcp unwrap"},
	{"mcp run --gra", "mcp run --grace"},
	{"mcp wrap --order main", "mcp wrap --order main-first"},
	{"mcp --dr", "mcp --dr"},
	{"mcp wrap --dr", "mcp wrap --dry-run"},
	{"mcp list --dr", "mcp list --dr"},
	{"mcp wrap unw", "mcp wrap unw"},
	{"mcp wrap --server only", "mcp wrap --server only"},
	{"mcp wrap --yes first only", "mcp wrap --yes first only-file"},
	{"-v -- rare-comm", "-v -- rare-command"},
	{"-- cat only", "-- cat only-file"},
	{"-- rare-command --gra", "-- rare-command --gra"},
}

// In these scripts $0 is packaging/completions, and each argument is a line to
// complete. They print the results between << and >>.
const (
	bashTabs = `{
		echo "$SETUP; . '$0/diewith.bash'"
		echo 'diewith() { echo "<<$*>>"; }'
		printf 'diewith %s\t\n' "$@"
	} | bash --norc -i 2>/dev/null`

	// zsh completes only at a terminal, and zpty gives it one.
	zshTabs = `zmodload zsh/zpty
	mkdir functions && cp $0/diewith.zsh functions/_diewith
	zpty shell zsh -f -i
	zpty -w shell 'fpath=($PWD/functions $fpath); autoload compinit; compinit -u -D; diewith() { echo "<""<$*>"">" }; diewith'
	zpty -r shell output '*>>*'
	for line; do
		zpty -w shell "diewith $line"$'\t'
		zpty -r shell output '*>>*'
		print -r -- $output
	done
	zpty -d shell`

	// fish also offers loose matches, so the prefix is checked here.
	fishTabs = `source $argv[1]/diewith.fish
	for line in $argv[2..]
		set -l word (string split ' ' -- $line)[-1]
		set -l offers (complete --do-complete="diewith $line" | string split -f 1 \t | string match -- "$word*")
		test (count $offers) -eq 1; and set line (string replace -r -- '\S+$' $offers $line)
		echo "<<$line>>"
	end`
)

func TestGeneratedCompletions(t *testing.T) {
	completions, err := filepath.Abs(filepath.Join(packagingDir, "completions"))
	if err != nil {
		t.Fatal(err)
	}
	const bashLibrary = "/usr/share/bash-completion/bash_completion"
	for name, script := range map[string]string{
		"bash":                      "SETUP=:\n" + bashTabs,
		"bash with bash-completion": "SETUP='. " + bashLibrary + "'\n" + bashTabs,
		"zsh":                       zshTabs,
		"fish":                      fishTabs,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(bashLibrary); err != nil && strings.Contains(script, bashLibrary) {
				testbed.Unavailable(t, "needs bash-completion")
			}
			args := []string{"-c", script, completions}
			for _, c := range tabCases {
				args = append(args, c.typed)
			}
			output := runInEmptyHome(t, strings.Fields(name)[0], args...)
			lines := regexp.MustCompile(`<<(.*)>>`).FindAllStringSubmatch(output, -1)
			if len(lines) != len(tabCases) {
				t.Fatalf("%d results for %d lines:\n%s", len(lines), len(tabCases), output)
			}
			for i, c := range tabCases {
				// zsh ends a flag that takes a value with =.
				if got := strings.TrimSuffix(lines[i][1], "="); got != c.want {
					t.Errorf("Tab after %q gives %q, want %q", c.typed, got, c.want)
				}
			}
		})
	}
}

func TestGeneratedManPage(t *testing.T) {
	path, err := filepath.Abs(filepath.Join(packagingDir, "diewith.1"))
	if err != nil {
		t.Fatal(err)
	}
	// A formatter may make bold type by striking a letter twice.
	page := regexp.MustCompile(".\b").ReplaceAllString(runInEmptyHome(t, "man", path), "")
	page = strings.Join(strings.Fields(page), " ")
	for _, m := range allModes() {
		for _, f := range m.flags {
			for _, want := range []string{f.Spelling() + " " + f.Help, f.Variable} {
				if !strings.Contains(page, want) {
					t.Errorf("the page lacks %q", want)
				}
			}
		}
	}
	if warnings := runInEmptyHome(t, "groff", "-man", "-Tascii", "-ww", "-z", path); warnings != "" {
		t.Errorf("groff warns:\n%s", warnings)
	}
}

// runInEmptyHome runs a tool with no user's settings and no terminal, beside
// the file and the command that tabCases complete.
func runInEmptyHome(t *testing.T, tool string, args ...string) string {
	t.Helper()
	path, home := testbed.RequireTool(t, tool), t.TempDir()
	for name, mode := range map[string]os.FileMode{"only-file": 0o644, "rare-command": 0o755} {
		if err := os.WriteFile(filepath.Join(home, name), nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = home, testbed.Patience, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{"HOME=" + home, fmt.Sprintf("PATH=%s:%s", os.Getenv("PATH"), home), "TERM=vt100", "LC_ALL=C", "INPUTRC=/dev/null"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, output)
	}
	return string(output)
}
