package orphans

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/format/history"
	"github.com/diewith/diewith/test/testbed"
)

// watched gives a test a home, and a notify-send and an osascript that write down what they are to show.
func watched(t *testing.T, test func(b bed)) {
	t.Helper()
	isolated(t, func(b bed) {
		b.WriteFile("notify-send", "#!/bin/sh\nfor last; do :; done; case $last in ObjC*) exit ;; esac; printf '%s\\n' \"$last\" >>"+b.Dir+"/notices\n", 0o755)
		b.Check(os.Symlink("notify-send", filepath.Join(b.Dir, "osascript")))
		b.Env = append(b.Env, "HOME="+b.Dir, "PATH="+b.Dir+":"+os.Getenv("PATH"))
		test(b)
	})
}

func (b bed) startWatcher(flags ...string) *testbed.Process {
	b.t.Helper()
	watcher := b.Start(append([]string{testbed.Diewith(), "orphans", "--watch", "--after", "1s"}, flags...)...)
	watcher.ExpectStdout("watching")
	return watcher
}

// deadAgentsJob starts a command as a job of an agent that exits at once. It must report "ready".
func (b bed) deadAgentsJob(command ...string) testbed.Pinned {
	b.t.Helper()
	p := b.Start(testbed.Shell(`CLAUDECODE=1 CLAUDE_PID=$$ "$@" >>log 2>&1 &`, command...)...)
	job := b.Pin(p.Expect("ready").PID)
	p.Wait()
	return job
}

func (b bed) history() (entries []history.Entry) {
	b.t.Helper()
	b.Check(json.Unmarshal([]byte(b.Run(testbed.Diewith(), "orphans", "--history", "--json").Stdout), &entries))
	return entries
}

func TestTheWatcherEndsAnIdleLeftoverAndKeepsItsHistory(t *testing.T) {
	watched(t, func(b bed) {
		kept := b.deadAgentsJob(testbed.Act("say ready hold", "keep-me")...)
		job := b.deadAgentsJob(testbed.Act("say ready hold", "--token=hunter2hunter2", "\x1b[2J")...)
		watcher := b.startWatcher("--spare", "keep-me$")
		said := watcher.ExpectStdout("which has exited")
		entries := b.history()
		if !job.Gone() || kept.Gone() || len(entries) != 1 || !entries[0].Ended || entries[0].PID != job.PID || entries[0].Memory == 0 || entries[0].Directory != b.Dir {
			t.Errorf("the watcher said %q, and its history is %+v", said, entries)
		}
		file := filepath.Join(b.Ledger, "history.jsonl")
		stored, err := os.ReadFile(file)
		b.Check(err)
		table := b.Run(testbed.Diewith(), "orphans", "--history").Stdout
		if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 || strings.Contains(string(stored)+table+said, "hunter2") || strings.Contains(table+said, "\x1b") {
			t.Errorf("the file has the mode %v, and holds %q; the table is %q", info.Mode(), stored, table)
		}
		watcher.Signal(syscall.SIGTERM)
		b.WantSilentExit(watcher.Finish(), 0)
	})
}

func TestADryRunOfTheWatcherEndsNothing(t *testing.T) {
	watched(t, func(b bed) {
		job := b.deadAgentsJob(testbed.Act("say ready hold")...)
		b.startWatcher("--dry-run").ExpectStdout("would end actor")
		if entries := b.history(); job.Gone() || len(entries) != 1 || !entries[0].DryRun || entries[0].Ended {
			t.Errorf("the history is %+v", entries)
		}
	})
}

func TestEachUserHasOneWatcher(t *testing.T) {
	watched(t, func(b bed) {
		first := b.startWatcher()
		b.WantExit(b.Run(testbed.Diewith(), "orphans", "--watch"), 1, "already running")
		b.WantSilentExit(b.Run(testbed.Wrap("", "true")...), 0)
		first.Signal(syscall.SIGKILL)
		first.Finish()
		b.startWatcher()
	})
}

func TestTheUserIsToldOfAnAgentWithAThousandZombies(t *testing.T) {
	watched(t, func(b bed) {
		const agent = `
import os, sys
for _ in range(1000):
    os.fork() or os._exit(0)
os.execv(sys.argv[1], ["claude", "say ready hold"])`
		b.Start(testbed.Python(b.t, agent, testbed.Actor())...).Expect("ready")
		b.startWatcher().ExpectStdout("To end all: diewith stop ")
		b.Eventually("the desktop is told", func() bool {
			notices, _ := os.ReadFile(filepath.Join(b.Dir, "notices"))
			return strings.HasPrefix(string(notices), "Claude Code holds 1001 processes and zombies")
		})
	})
}

// cloudflare/workers-sdk 8837
func TestTheWatcherEndsANodeWorkerThatSpinsWithADeadChannel(t *testing.T) {
	node := testbed.RequireTool(t, "node")
	watched(t, func(b bed) {
		b.WriteFile("worker.js", `process.send("ready", () => { for (;;); })`, 0o644)
		const parent = `const worker = require("child_process").fork("worker.js", {stdio: ["ignore", "ignore", "ignore", "ipc"]});
			worker.on("message", () => { require("fs").writeSync(3, "ready " + worker.pid + "\n"); process.exit(); })`
		b.WriteFile("parent.js", parent, 0o644)
		p := b.Start(node, "parent.js")
		worker := b.Pin(p.Expect("ready").PID)
		defer worker.Signal(syscall.SIGKILL)
		p.Wait()
		b.startWatcher().ExpectStdout("channel to its dead parent is broken")
		if !slices.ContainsFunc(b.history(), func(e history.Entry) bool { return e.PID == worker.PID }) || !worker.Gone() {
			t.Errorf("the history is %+v", b.history())
		}
	})
}
