package orphans

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rivo/uniseg"

	"github.com/diewith/diewith/test/testbed"
)

type psRow struct {
	ID, Name, Command string
	PID               int
	DiewithPID        int     `json:"diewith_pid"`
	CPU               float64 `json:"cpu_seconds"`
	Ports             []int
}

func (b bed) diewith(args ...string) testbed.Result {
	b.t.Helper()
	return b.Run(append([]string{testbed.Diewith()}, args...)...)
}

func (b bed) ps() (rows []psRow) {
	b.t.Helper()
	b.Check(json.Unmarshal([]byte(b.diewith("ps", "--json").Stdout), &rows))
	return rows
}

// liveRun is a wrapped program that the test has launched. started is its front.
type liveRun struct {
	started
	id string
}

func (b bed) run(flags string, program []string, holds ...*os.File) liveRun {
	b.t.Helper()
	cmd := b.Command(testbed.Wrap(flags, program...)...)
	cmd.ExtraFiles = holds
	p := b.StartCommand(cmd)
	r := liveRun{started: started{Pinned: b.Pin(p.PID), launcher: p}}
	for _, report := range p.ExpectN("ready", strings.Count(strings.Join(program, " "), "say ready")) {
		r.ready = append(r.ready, b.Pin(report.PID))
	}
	b.Eventually("ps shows the command", func() bool {
		for _, row := range b.ps() {
			if row.DiewithPID == p.PID && row.PID != 0 {
				r.id = row.ID
			}
		}
		return r.id != ""
	})
	return r
}

// getsentry/XcodeBuildMCP 394
func TestOneOfThreeRunsWithOneNameIsToldApartAndStopped(t *testing.T) {
	isolated(t, func(b bed) {
		l := b.listenTCP()
		first := b.run("--name npx", act(obedient, "--project", "first"))
		second := b.run("--name npx", act(obedient, "--project", "second"))
		used := b.run("--name npx", shell(busyThenReady, testbed.Actor()), l.file)
		rows := b.ps()
		if len(rows) != 3 || !strings.HasSuffix(rows[1].Command, " --project second") || rows[1].Ports == nil || len(rows[1].Ports) > 0 ||
			!slices.Equal(rows[2].Ports, []int{l.port}) || rows[2].CPU == 0 {
			t.Errorf("ps gives %+v", rows)
		}
		b.wantExit(b.diewith("ps"), 0, "\n"+second.id+" ", " --project second\n", " "+itoa(l.port)+" ")
		for _, path := range b.Records() {
			if record, _ := os.ReadFile(path); strings.Contains(string(record), "--project") {
				t.Errorf("a command line was stored: %s", record)
			}
		}

		b.wantExit(b.diewith("stop", "npx"), 1, `3 runs match "npx"`, first.id, second.id, used.id, "nothing was stopped")
		b.wantAlive(first.started, second.started, used.started)
		b.wantExit(b.diewith("stop", second.id), 0, "ended npx (active, pid "+itoa(second.ready[0].PID)+"): 1 process\n")
		b.wantGone(second.started)
		b.wantAlive(first.started, used.started)
		if len(b.Records()) != 2 {
			t.Errorf("the ledger holds %v", b.Records())
		}
	})
}

func TestEachWayToNameARun(t *testing.T) {
	isolated(t, func(b bed) {
		bystander := b.run("--name db --scope other", act(obedient))
		for name, arguments := range map[string]func(r liveRun, port string) string{
			"the start of its ID":    func(r liveRun, _ string) string { return r.id[:9] },
			"its name in a scope":    func(liveRun, string) string { return "db --scope mine" },
			"a filter":               func(liveRun, string) string { return "--scope mine" },
			"diewith's PID":          func(r liveRun, _ string) string { return "0000" + itoa(r.PID) }, // no ID starts so, in practice
			"a descendant's PID":     func(r liveRun, _ string) string { return "0000" + itoa(r.ready[0].PID) },
			"its port":               func(_ liveRun, port string) string { return "--port " + port },
			"several ways at a time": func(r liveRun, port string) string { return r.id + " --port " + port + " -- " + r.id },
		} {
			l := b.listenTCP()
			r := b.run("--name db --scope mine", act("spawn [ say ready hold ] hold"), l.file)
			result := b.diewith(strings.Fields("stop " + arguments(r, itoa(l.port)))...)
			if result.Code != 0 || !regexp.MustCompile(`^ended db in mine .*: 2 processes\n$`).MatchString(result.Stdout) {
				t.Errorf("by %s: %+v", name, result)
			}
			b.wantGone(r.started)
		}
		b.wantAlive(bystander.started)

		// Its name is also the start of the other's ID.
		namesake := b.run("--name "+bystander.id[:10], act(obedient))
		b.wantExit(b.diewith("stop", bystander.id[:10]), 0)
		b.wantGone(namesake.started)
		b.wantAlive(bystander.started)
	})
}

func TestOneBadArgumentStopsNothing(t *testing.T) {
	isolated(t, func(b bed) {
		r := b.run("--name files", act(obedient))
		stranger, port := b.serve(server{in: b.null(), out: b.null()})
		b.wantExit(b.diewith("stop", "files", "file"), 1, `no run matches "file"`, r.id)
		b.wantExit(b.diewith("stop", "--yes", itoa(stranger.PID), "4000000"), 1, "no process has that PID")
		b.wantExit(b.diewith("stop", "files", "--port", port), 2, "add --yes")
		b.wantExit(b.diewith("stop", "--yes", "--name", "files", "--port", port), 1, "no run matches port "+port)
		b.wantExit(b.diewith("stop"), 2, "say which run")
		b.wantExit(b.diewith("stop", ""), 2, "empty argument")
		b.wantAlive(r.started, stranger)
	})
}

func TestEachRunStopsWithItsOwnGracePeriod(t *testing.T) {
	isolated(t, func(b bed) {
		// This outlasts the default grace period, and the sweep's.
		slow := b.run("--name slow --grace 1h", act("on TERM [ say asked sleep 3500ms say saved exit 0 ] "+obedient))
		quick := b.run("--name quick --grace 10ms", act(stubborn))
		endless := b.run("--name endless --grace none", act(stubborn))
		p := b.Start(testbed.Diewith(), "stop", "slow", "endless", "quick")
		quick.ready[0].AwaitGone()
		slow.launcher.Expect("saved")
		b.wantAlive(endless.started)
		if p.Exited() || endless.launcher.Count("got-TERM") != 1 {
			t.Errorf("want stop to wait, after one SIGTERM%s%s", p, endless.launcher)
		}
		b.wantExit(b.diewith("stop", "endless", "--grace", "10ms"), 0)
		b.wantExit(p.Finish(), 0, "ended slow", "ended quick", "ended endless")
		b.wantGone(slow.started, quick.started, endless.started)
	})
}

func TestStopEndsRunsWhoseDiewithIsSuspendedOrDead(t *testing.T) {
	isolated(t, func(b bed) {
		suspended, crashed := b.run("", act(obedient)), b.run("", act("detach [ say ready hold ] hold"))
		for _, process := range []testbed.Pinned{suspended.Pinned, suspended.Keeper(), suspended.ready[0]} {
			process.Signal(syscall.SIGSTOP)
			process.AwaitStopped(true)
		}
		crashed.Crash()
		b.wantExit(b.diewith("stop", suspended.id, crashed.id), 0, "(active", "(orphaned")
		b.wantGone(suspended.started, crashed.started)
		if len(b.Records()) > 0 {
			t.Errorf("the ledger holds %v", b.Records())
		}
	})
}

func TestStopFinishesForADiewithThatDiesMeanwhile(t *testing.T) {
	isolated(t, func(b bed) {
		r := b.run("--grace none", act("detach [ "+stubborn+" ] report TERM hold"))
		p := b.Start(testbed.Diewith(), "stop", r.id)
		r.launcher.Expect("got-TERM")
		r.Crash()
		b.wantExit(p.Finish(), 0, "SIGKILL")
		b.wantGone(r.started)
	})
}

func TestPortOfANestedRunMeansTheInnerOne(t *testing.T) {
	isolated(t, func(b bed) {
		l := b.listenTCP()
		outer := b.run("--name outer", shell(`"$1" --name inner -- "$2" 'say ready hold' & exec "$2" 'say ready hold' 5<&-`,
			testbed.Diewith(), testbed.Actor()), l.file)
		b.awaitCommandRecorded(2)
		b.wantExit(b.diewith("stop", "--port", itoa(l.port)), 0, "ended inner")
		if rows := b.ps(); len(rows) != 1 || rows[0].ID != outer.id {
			t.Errorf("ps gives %+v", rows)
		}
	})
}

func TestStopFromInsideARunSaysThatItLeftItsAncestors(t *testing.T) {
	isolated(t, func(b bed) {
		r := b.run("--name self", shell(`"$2" 'say ready hold' & read go; "$1" stop self`, testbed.Diewith(), testbed.Actor()))
		r.launcher.Send("")
		b.wantExit(r.launcher.Finish(), 1, "1 process; left alone, as this stop descends from them")
	})
}

func TestPsFitsTheTerminalWithAnIDThatStopTakes(t *testing.T) {
	isolated(t, func(b bed) {
		r := b.run("--name "+strings.Repeat("n", 200), act(obedient, strings.Repeat("word ", 50), "server.js"))
		lines := strings.Split(b.onTerminal(80, []string{testbed.Diewith(), "ps"}), "\n")
		if uniseg.StringWidth(lines[0]) > 80 || uniseg.StringWidth(lines[1]) > 80 || !strings.HasSuffix(lines[1], "server.js") {
			t.Errorf("the table is:\n%s", strings.Join(lines, "\n"))
		}
		b.wantExit(b.diewith("stop", strings.Fields(lines[1])[0]), 0)
		b.wantGone(r.started)
	})
}
