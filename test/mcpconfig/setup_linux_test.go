package mcpconfig

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// inSetupHome gives a test a home with two hosts' configs, and no service manager.
// test/real/deployments has setup under a real one.
func inSetupHome(t *testing.T, test func(h *home)) {
	t.Helper()
	testbed.KernelLimit(t, "it does not show what a process holds", testbed.OpenBSD, testbed.Sandbox)
	t.Parallel()
	if testbed.InOwnNamespace(t) {
		h := makeHome(t)
		h.install()
		h.write(cursorFile, oneServer)
		h.write(".codex/config.toml", "# mine\r\n[mcp_servers.db]\r\ncommand = 'docker'\r\nargs = ['run', '-i', 'db']\r\n")
		test(h)
	}
}

func (h *home) setup(args string, code int, says ...string) {
	h.t.Helper()
	result := h.Run(append([]string{testbed.Diewith(), "setup"}, strings.Fields(args)...)...)
	result.Stderr += result.Stdout
	h.WantExit(result, code, says...)
}

// files maps each path under the home directory to its content.
func (h *home) files() map[string]string {
	found := map[string]string{}
	h.Check(filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if path == h.Ledger {
			return fs.SkipDir
		}
		found[path] = ""
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			found[path] = string(content)
		}
		return err
	}))
	return found
}

func (h *home) expectFiles(want map[string]string) {
	h.t.Helper()
	if got := h.files(); !maps.Equal(got, want) {
		h.t.Errorf("the home directory holds\n%q\nand not\n%q", got, want)
	}
}

func TestSetupShowsItsPlanAndChangesNothingUnlessAgreed(t *testing.T) {
	inSetupHome(t, func(h *home) {
		before := h.files()
		h.setup("--dry-run", 0, `"--sleep", "5m"`, "passed: a real case", "it would end none", h.path("bin/diewith")+" orphans --watch", "dry run")
		h.setup("", 2, "add --yes")
		screen := h.StartOnTerminal(h.Command(testbed.Diewith(), "setup"))
		screen.See("Go ahead? [y/N]")
		screen.Type("n\n")
		screen.Finish()
		h.expectFiles(before)
	})
}

func TestSetupCanBeRunTwiceAndUndone(t *testing.T) {
	inSetupHome(t, func(h *home) {
		before := h.files()
		h.setup("--yes", 0, "start it yourself", "wrapped 1 server in "+h.path(cursorFile))
		h.mcp("list", 0, "may sleep after 5m", "cannot sleep")
		report := h.Run(testbed.Diewith(), "doctor").Stdout
		if !strings.HasPrefix(report, "watcher        not running") || !strings.Contains(report, "2 wrapped") {
			t.Errorf("doctor says:\n%s", report)
		}
		after := h.files()
		h.setup("--yes", 0, "nothing to change")
		h.expectFiles(after)
		h.setup("--undo --yes", 0, "setup is undone")
		h.expectFiles(before)
		h.setup("--undo --yes", 0, "nothing to undo")
	})
}

func TestUndoingSetupKeepsWhatWasChangedBeforeAndSince(t *testing.T) {
	inSetupHome(t, func(h *home) {
		h.write(cursorFile, `{"mcpServers": {"earlier": {"command": "a"}, "tuned": {"command": "b"}, "plain": {"command": "c"}}}`)
		h.mcp("wrap --yes --server earlier --grace 9", 0)
		h.setup("--yes", 0)
		h.mcp("wrap --yes --server tuned --max-memory 1G", 0)
		h.write(cursorFile, strings.Replace(h.read(cursorFile), `{"earlier"`, `{"added": {"command": "d"}, "earlier"`, 1))
		h.setup("--undo --yes", 0, "tuned in "+h.path(cursorFile)+" has other flags")
		h.expectStates(cursorFile, "not wrapped, wrapped, wrapped, not wrapped")
		if got := h.read(cursorFile); !strings.Contains(got, `"--grace", "9", "--", "a"`) || strings.Count(got, "--sleep") != 1 {
			t.Errorf("after the undoing, the file is %s", got)
		}
	})
}

func TestSetupListsWhatTheWatcherWouldEndAndEndsNothing(t *testing.T) {
	inSetupHome(t, func(h *home) {
		p := h.Start(testbed.Shell(`CLAUDECODE=1 CLAUDE_PID=$$ "$@" >log 2>&1 &`, testbed.Act("say ready hold")...)...)
		leftover := h.Pin(p.Expect("ready").PID)
		p.Wait()
		h.setup("--yes", 0, "actor 'say ready hold'", "started by Claude Code, which has exited")
		if leftover.Gone() {
			t.Error("setup ended the leftover")
		}
	})
}

func TestAProgramNamedSetupIsRunAfterTwoDashes(t *testing.T) {
	h := newHome(t)
	h.install()
	h.WriteFile("bin/setup", "#!/bin/sh\nexit 7\n", 0o755)
	h.WantSilentExit(h.Run(testbed.Diewith(), "--", "setup"), 7)
}

func TestSetupAgainLeavesAwakeTheServerThatWasKeptAwake(t *testing.T) {
	inSetupHome(t, func(h *home) {
		h.write(cursorFile, `{"mcpServers": {"awake": {"command": "a"}, "bare": {"command": "b"}}}`)
		h.setup("--yes", 0)
		h.mcp("wrap --yes --server awake --sleep 0", 0)
		h.mcp("unwrap --yes --server bare", 0)
		h.setup("--yes", 0, "wrapped 1 server")
		if got := h.read(cursorFile); !strings.Contains(got, `"--sleep", "5m", "--", "b"`) || strings.Count(got, "--sleep") != 1 {
			t.Errorf("after the second setup, the file is %s", got)
		}
	})
}

func TestDoctorDoesNotAdviseSetupForAFileThatSetupLeavesAlone(t *testing.T) {
	inSetupHome(t, func(h *home) {
		h.write(".config/goose/config.yaml", "extensions:\n  g:\n    type: stdio\n    cmd: npx\n    args: [pkg]\n")
		h.setup("--yes", 0, "is left alone")
		report := h.Run(testbed.Diewith(), "doctor").Stdout
		if !strings.Contains(report, "g (Goose): it is not wrapped; diewith mcp wrap") || strings.Contains(report, "run diewith setup") {
			t.Errorf("doctor says:\n%s", report)
		}
	})
}
