package orphans

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// bashOfADeadHost runs a script on three broken pipes. $A is the actor, and holds
// start at descriptor 8.
func (b bed) bashOfADeadHost(script string, holds ...*os.File) started {
	b.t.Helper()
	streams, closeFarEnds := b.LauncherPipes()
	closeFarEnds()
	return b.start(server{
		in: link{near: streams[0]}, out: link{near: streams[1]}, holds: append(streams[2:], holds...),
		program: []string{testbed.RequireTool(b.t, "bash"), "-c", `exec 2>&7 7>&-; A=$0; ` + script, testbed.Actor()},
	})
}

// childrenOf waits until a process has so many children, all past their exec.
func (b bed) childrenOf(parent int, count int) (children []testbed.Pinned) {
	b.t.Helper()
	b.Eventually("the children have started", func() bool {
		table, err := proc.Table()
		b.Check(err)
		children = nil
		for _, row := range table {
			if row.PPID == parent && !row.Zombie && row.Name != "bash" {
				children = append(children, b.Known(row))
			}
		}
		return len(children) == count
	})
	return children
}

func rowOf(rows []row, pid int) row {
	if i := slices.IndexFunc(rows, func(r row) bool { return r.PID == pid }); i >= 0 {
		return rows[i]
	}
	return row{}
}

func TestJobThatCanOutliveAnAbandonedShellIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		const job = `"$A" 'say job hold'`
		type shellWithJob struct {
			started
			script string
			jobs   []testbed.Pinned
		}
		var shells []shellWithJob
		for _, script := range []string{
			"nohup " + job + " >log 2>&1",
			"nohup " + job,
			"nohup " + job + " | tee log",
			"nohup timeout 1h " + job + " >log 2>&1",
			"nohup timeout 1h " + job,
			"nohup env --default-signal " + job + " >log 2>&1",
			"nohup env --default-signal " + job + " 2>&1 | tee log",
			"nohup timeout 1h " + job + " | tee log",
			"setsid " + job + " >log 2>&1 </dev/null",
			job + " >log",
			job,
		} {
			s := b.bashOfADeadHost(script + ` & "$A" 'say ready hold'; :`)
			jobs := append(b.childrenOf(s.PID, 2+strings.Count(script, "|")), s.reported("job"))
			shells = append(shells, shellWithJob{s, script, slices.DeleteFunc(jobs, func(p testbed.Pinned) bool { return p.PID == s.ready[0].PID })})
		}
		rows := b.rows("--all --end --yes")
		for _, s := range shells {
			b.wantGone(s.started)
			if shell, job := rowOf(rows, s.PID), rowOf(rows, s.jobs[0].PID); shell.Processes != 2 || job.State == "" || job.State == "abandoned" {
				t.Errorf("%s: the shell is %+v, and the job %+v", s.script, shell, job)
			}
			if slices.ContainsFunc(s.jobs, testbed.Pinned.Gone) {
				t.Errorf("%s: the job was ended", s.script)
			}
		}
	})
}

func TestChildOnItsServersPipesGoesWithIt(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.bashOfADeadHost(`said=$(setsid "$A" 'say ready hold' </dev/null 2>&1)`)
		b.wantRow("--end --yes", s.PID, "abandoned")
		b.wantGone(s)
	})
}

func TestWhatASparedJobStartsDuringTheStopIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		const starter = `sh -c 'echo job $$ >&3; read go <&8; "$0" "say child hold" >&9; :' "$A" 9>&1`
		// The second keeps the shell's stdout for its child alone.
		for _, job := range []string{"nohup " + starter, "setsid " + starter + " >log 2>&1"} {
			signal := b.input()
			s := b.bashOfADeadHost(job+` & exec "$A" '`+stubborn+`'`, signal.near)
			spared := s.reported("job")
			p := b.Start(command("--end --yes --grace none")...)
			s.launcher.Expect("got-TERM")
			signal.broken()
			child := s.reported("child")
			s.Signal(syscall.SIGKILL)
			b.wantExit(p.Finish(), 0)
			if spared.Gone() || child.Gone() {
				t.Errorf("%s: the job or its child was ended", job)
			}
		}
	})
}

func TestLastStageOfAPipelineIsOnlyASuspect(t *testing.T) {
	isolated(t, func(b bed) {
		const pipeline = `seq 900 | xargs -n 1 "$A" 'say work hold'`
		scripts := []string{"exec </dev/null; " + pipeline + " & read -r _ <&4", "exec 2>&1; " + pipeline + " & read -r _ <&4"}
		if !onMacOS() { // where a pipe's number says nothing of its age
			scripts = append(scripts, pipeline+"; :")
		}
		for _, script := range scripts {
			s := b.bashOfADeadHost(script)
			work := s.reported("work")
			xargs := b.Pin(work.PPID)
			b.childrenOf(s.PID, 1) // seq has finished
			s.Signal(syscall.SIGKILL)
			s.AwaitGone()
			if got := b.wantRow("--end --yes", xargs.PID, "suspect"); got.Ended || work.Gone() {
				t.Errorf("%s: it was ended: %+v", script, got)
			}
			b.wantExit(b.orphans("--end --yes "+itoa(xargs.PID)), 0)
		}
	})
}

func TestShellIsNotKeptInUseByAFilterBelowItself(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.bashOfADeadHost(`"$A" 'say ready hold' > >(exec tee log); :`)
		tee := b.childrenOf(s.ready[0].PID, 1)[0]
		b.wantRow("--end --yes", s.PID, "abandoned")
		b.wantGone(s)
		if !tee.Gone() {
			t.Error("tee is left")
		}
	})
}

func TestPipelineIsOneAbandonedTree(t *testing.T) {
	testbed.KernelLimit(t, "it does not show which pipe is older, so a pipeline without its shell is only a suspect", testbed.MacOS)
	isolated(t, func(b bed) {
		piped := b.bashOfADeadHost(`"$A" 'say ready hold' | tee log`)
		stages := b.childrenOf(piped.PID, 2)
		piped.Signal(syscall.SIGKILL)
		piped.AwaitGone()
		substituted := b.bashOfADeadHost(`exec "$A" 'say ready hold' > >(exec tee log)`)
		stages = append(stages, b.childrenOf(substituted.PID, 1)...)
		rows := b.rows("--end --yes")
		if len(rows) != 2 || rows[0].PID != piped.ready[0].PID || rows[1].PID != substituted.PID {
			t.Fatalf("the list is %+v", rows)
		}
		for _, got := range rows {
			if got.State != "abandoned" || got.Processes != 2 {
				t.Errorf("a row is %+v", got)
			}
		}
		b.wantGone(piped, substituted)
		if slices.ContainsFunc(stages, func(p testbed.Pinned) bool { return !p.Gone() }) {
			t.Error("a stage is left")
		}
	})
}

func TestBrowserThatAServerOpenedKeepsItsWindow(t *testing.T) {
	isolated(t, func(b bed) {
		address := filepath.Join(b.Dir, "wayland-0")
		window := b.connect(b.listen("unix", address))
		s := b.bashOfADeadHost(`exec 9<&0; env --default-signal setsid "$A" 'say window hold' <&9 & exec "$A" 'say ready hold' 8<&-`, window.far)
		browser := s.reported("window")
		got := rowOf(b.rows("--end --yes"), browser.PID)
		b.wantGone(s)
		if got.State != "suspect" || browser.Gone() {
			t.Errorf("the browser is %+v", got)
		}
		b.wantRow("--end --yes", browser.PID, "suspect", "it has a window on "+address)
		b.Check(window.near.Close())
		b.wantRow("--end --yes", browser.PID, "abandoned")
	})
}

// As on WSL2, where systemd takes in whatever was there before it.
func TestInitScopeAloneMakesNoServiceManager(t *testing.T) {
	testbed.OnlyLinux(t)
	testbed.RequireRoot(t)
	isolated(t, func(b bed) {
		scope := b.newInitScope()
		enter := func(s started) {
			b.Check(os.WriteFile(filepath.Join(scope, "cgroup.procs"), []byte(itoa(s.PID)), 0))
		}
		live := b.start(server{in: b.input().broken(), out: b.output().broken(), launcher: "launch-detached wait"})
		leftover := b.abandon(act("detach [ say ready hold ] hold")...)
		enter(started{Pinned: b.Pin(live.launcher.PID)})
		enter(live)
		enter(leftover)
		b.wantExit(b.orphans("--end --yes "+itoa(live.PID)), 1, "its launcher, actor ("+itoa(live.launcher.PID)+"), is alive")
		b.wantRow("--end --yes", leftover.PID, "abandoned")
		b.wantGone(leftover)
		b.wantAlive(live)
	})
}

// newInitScope makes a cgroup of that name, inside one of the test's own.
func (b bed) newInitScope() string {
	group, err := contain.CgroupFor(fmt.Sprintf("%016x", rand.Uint64()))
	if err != nil {
		testbed.Unavailable(b.t, "needs a cgroup: %v", err)
	}
	dir, err := group.Create()
	b.Check(err)
	b.Check(dir.Close())
	b.t.Cleanup(func() { b.Eventually("the cgroup is removed", func() bool { return group.Remove() == nil }) })
	scope := filepath.Join(string(group), "init.scope")
	b.Check(os.Mkdir(scope, 0o755))
	return scope
}

func TestRelayOfWSLAdoptsAllButWhatItLaunched(t *testing.T) {
	testbed.OnlyLinux(t)
	isolated(t, func(b bed) {
		// Both lead a session and have lost their pipes, but the tab's launcher is the relay.
		const relay = `"$1" launch-detached "$1" 'say leftover hold' <&5 >&6
			"$1" 'setsid say tab hold' <&7 >&8 &
			printf %s "Relay($!)" >/proc/self/comm; echo named >&3; wait`
		cmd := b.Command(act("subreaper exec", shell(relay, testbed.Actor())...)...)
		cmd.ExtraFiles = []*os.File{b.input().broken().near, b.output().broken().near, b.input().broken().near, b.output().broken().near}
		p := b.StartCommand(cmd)
		leftover, tab := b.Pin(p.Expect("leftover").PID), b.Pin(p.Expect("tab").PID)
		p.Expect("named")
		b.wantRow("--all --end --yes", leftover.PID, "abandoned", "adopted by Relay(")
		if !leftover.Gone() || tab.Gone() {
			t.Error("want the leftover ended, and the tab left")
		}
	})
}

func TestLeftoverWhoseFirstThreadHasExitedIsListed(t *testing.T) {
	testbed.OnlyLinux(t)
	isolated(t, func(b bed) {
		s, port := b.serve(server{in: b.input().broken(), out: b.output().broken(), program: act("exit-first-thread " + obedient)})
		b.Eventually("the first thread has exited", func() bool {
			stat, _ := os.ReadFile("/proc/" + itoa(s.PID) + "/stat")
			return strings.Contains(string(stat), ") Z ")
		})
		if got := b.wantRow("--end --yes --port "+port, s.PID, "abandoned"); got.Cwd != b.Dir || got.Memory == 0 {
			t.Errorf("the row is %+v", got)
		}
		b.wantGone(s)
	})
}

func TestOrphanedRunThatWeAreInIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		const script = `"$2" 'say ready hold' & read go; "$1" orphans --all --end --yes --json; echo finished >&3; wait`
		r := b.run("", shell(script, testbed.Diewith(), testbed.Actor()))
		r.Crash()
		r.launcher.Send("")
		r.launcher.Expect("finished")
		if rows := b.parse(r.launcher.ExpectStdout("]")); len(rows) > 0 || r.ready[0].Gone() {
			t.Errorf("the list is %+v", rows)
		}
	})
}

func TestOrphanedRunInsideALiveOneIsOnlyASuspect(t *testing.T) {
	isolated(t, func(b bed) {
		// Only the keeper shows a run of another ledger, and only if it adopts orphans.
		ledgers := []string{b.Ledger, filepath.Join(b.Dir, "other")}
		if testbed.Portable {
			ledgers = ledgers[:1]
		}
		for _, ledger := range ledgers {
			inner := append([]string{"/usr/bin/env", "DIEWITH_STATE_DIR=" + b.Ledger}, wrapped("--name inner", obedient)...)
			outer := slices.Concat([]string{"env", "DIEWITH_STATE_DIR=" + ledger}, testbed.Wrap("", act("launch hold", inner...)...))
			records := len(b.Records()) + strings.Count(ledger, b.Ledger)
			p := b.Start(outer...)
			front, command := b.Pin(p.Expect("launched").PID), b.Pin(p.Expect("ready").PID)
			b.awaitCommandRecorded(records + 1)
			front.Crash()
			got := rowOf(b.rows("--end --yes"), command.PID)
			if got.State != "suspect" || command.Gone() {
				t.Errorf("under a run in %s, the row is %+v", ledger, got)
			}
			b.wantPhrases(strings.Join(got.Reasons, "\n"), "run inner", "part of a live run")
		}
	})
}
