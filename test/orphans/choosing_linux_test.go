package orphans

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestPortEndsASuspectAndNothingElse(t *testing.T) {
	isolated(t, func(b bed) {
		bystander := b.abandon()
		s, port := b.serve(server{in: b.null(), out: b.output().broken(), program: act("spawn [ say ready hold ] hold")})
		b.wantRow("--port "+port, s.PID, "suspect", "no reader")
		b.wantAlive(s)
		b.wantExit(b.orphans("--port "+port+" --end --yes"), 0, "ended "+named(s))
		b.wantGone(s)
		b.wantAlive(bystander)
		free := "nothing listens on port "
		if onMacOS() {
			free = "no process that we may examine holds port "
		}
		b.wantExit(b.orphans("--port "+port+" --end --yes"), 0, free+port)
	})
}

func TestHolderWithNoEvidenceIsEndedOnceNamedAndAgreedTo(t *testing.T) {
	isolated(t, func(b bed) {
		s, port := b.serve(server{in: b.null(), out: b.log()})
		if got := b.wantRow("--port "+port, s.PID, "detached", "adopted by", "nohup"); got.ParentPID != 1 {
			t.Errorf("the row is %+v", got)
		}
		b.wantExit(b.orphans("--end --yes --suspects --all"), 0)
		b.wantExit(b.ask("--end --port "+port).answer("n"), 1, "would end "+named(s)+": 1 process")
		b.wantAlive(s)
		b.wantExit(b.ask("--end --port "+port).answer("y"), 0, "ended "+named(s))
		b.wantGone(s)
	})
}

func TestHolderWithALiveLauncherIsNamedAndNeverEnded(t *testing.T) {
	isolated(t, func(b bed) {
		l := b.listenTCP()
		// The test is the launcher here, as an actor would hold the port too.
		cmd := b.Command(act(obedient)...)
		cmd.ExtraFiles = []*os.File{l.file}
		p := b.StartCommand(cmd)
		l.handOver()
		s, port := started{Pinned: b.Pin(p.Expect("ready").PID)}, itoa(l.port)
		b.wantRow("--port "+port, s.PID, "in-use", "("+itoa(os.Getpid())+"), is alive", "it runs under ")
		b.wantExit(b.orphans("--end --yes --port "+port), 1, "not ended", "is alive")
		b.wantExit(b.orphans("--end --yes "+itoa(s.PID)), 1, "not ended", "is alive", "To end "+named(s)+" anyway: diewith stop "+itoa(s.PID))
		b.wantExit(b.orphans("--end --yes 1"), 1, "not ended")
		b.wantAlive(s)
	})
}

func TestHolderInsideANohupJobNamesTheWholeJob(t *testing.T) {
	isolated(t, func(b bed) {
		s, port := b.serve(server{in: b.null(), out: b.log(), program: underNohup(
			shell(`"$1" 'say ready hold' & exec "$1" 'say ready hold' 7<&-`, testbed.Actor())...)})
		b.wantExit(b.orphans("--end --yes --port "+port), 0, "ended "+named(s)+": 2 processes")
		b.wantGone(s)
	})
}

func TestPortUnderALeftoverEndsOnlyItsJob(t *testing.T) {
	isolated(t, func(b bed) {
		closed, window := b.terminal().broken(), b.connect(b.listen("unix", filepath.Join(b.Dir, "wayland-0")))
		for name, c := range map[string]struct {
			server
			script string
		}{
			"in an editor's terminal": {server{in: closed, out: closed}, `"$1" 'setsid say job hold' & exec "$1" 'say ready hold' 7<&-`},
			"under a daemon":          {server{in: b.null(), out: b.null()}, `"$1" 'setsid say job hold' & exec "$1" 'say ready hold' 7<&-`},
			"in a window's own group": {
				server{in: b.null(), out: b.null(), holds: []*os.File{window.far}},
				`"$1" 'say job hold' 7<&- & exec "$1" 'say ready hold' 8<&-`,
			},
		} {
			c.program = shell(c.script, testbed.Actor())
			leftover, port := b.serve(c.server)
			job := leftover.reported("job")
			b.wantExit(b.orphans("--end --yes --port "+port), 0, "it is a job of the leftover "+named(started{Pinned: leftover.ready[0]}))
			if !job.Gone() || leftover.Gone() {
				t.Errorf("%s: want only the job ended", name)
			}
		}
	})
}

func TestPortThatAWindowOrAnAgentHoldsItselfIsRefused(t *testing.T) {
	isolated(t, func(b bed) {
		connection := b.connect(b.listen("unix", filepath.Join(b.Dir, "wayland-0")))
		window, windowPort := b.serve(server{in: b.null(), out: b.null(), holds: []*os.File{connection.far}})
		agent, agentPort := b.serve(server{in: b.input().broken(), out: b.output().broken(), program: b.actAs("claude", obedient)})
		proxy, proxyPort := b.serve(server{in: b.null(), out: b.null(), program: b.actAs("rootlessport", obedient)})
		b.wantExit(b.orphans("--end --yes --port "+windowPort), 1, "it has a window", "diewith stop "+itoa(window.PID))
		b.wantExit(b.orphans("--end --yes --port "+agentPort), 1, "it is Claude Code")
		b.wantExit(b.orphans("--end --yes --port "+proxyPort), 1, "podman stop NAME")
		b.wantExit(b.orphans("--end --yes --suspects"), 0, "left "+named(agent)+", as it is Claude Code")
		b.wantAlive(window, agent, proxy)
		b.wantExit(b.orphans("--end --yes "+itoa(window.PID)+" "+itoa(agent.PID)), 0)
		b.wantGone(window, agent)
	})
}

func TestSuspectsAreEndedAtOnceUnlessInUseOrMeantToStay(t *testing.T) {
	isolated(t, func(b bed) {
		ofAnAgent := func(s server, program ...string) started {
			s.program = append([]string{"env", "CLAUDECODE=1"}, program...)
			return b.start(s)
		}
		plain, l := server{in: b.null(), out: b.log()}, b.listenTCP()
		var unwanted []started
		for range 34 {
			unwanted = append(unwanted, ofAnAgent(plain, act(obedient)...))
		}
		unwanted = append(unwanted, b.abandon())
		visited := ofAnAgent(server{in: b.null(), out: b.log(), holds: []*os.File{l.file, b.connect(l).near}}, act(obedient)...)
		nohup, daemon := ofAnAgent(plain, underNohup(act(obedient)...)...), ofAnAgent(plain, act("setsid "+obedient)...)
		detached := b.start(plain)

		b.wantExit(b.orphans("--end --yes --suspects --older 1h"), 0, "no orphans found")
		b.wantExit(b.orphans("--end --suspects --dry-run"), 0, "would end "+named(unwanted[0]))
		b.wantAlive(unwanted...)
		b.Eventually("all are old enough", func() bool { return unwanted[34].Age() > 20*time.Millisecond })
		b.wantExit(b.orphans("--end --yes --suspects --older 10ms"), 0,
			"left "+named(visited)+", as it is serving a client", "left "+named(nohup)+", as it ignores SIGHUP", "left "+named(daemon)+", as it has a session")
		b.wantGone(unwanted...)
		b.wantAlive(visited, nohup, daemon, detached)
	})
}

func TestUDPAndIPv6PortsAreFound(t *testing.T) {
	isolated(t, func(b bed) {
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		b.Check(err)
		ports, holds := []int{udp.LocalAddr().(*net.UDPAddr).Port}, []*os.File{b.toFile(udp)}
		if six, err := net.Listen("tcp", "[::1]:0"); err == nil { // a machine may have no IPv6
			ports, holds = append(ports, six.Addr().(*net.TCPAddr).Port), append(holds, b.toFile(six))
		}
		s := b.start(server{in: b.input().broken(), out: b.output().broken(), holds: holds})
		slices.Sort(ports)
		if got := b.wantRow("", s.PID, "abandoned"); !slices.Equal(got.Ports, slices.Compact(ports)) {
			t.Errorf("the ports are %v, want %v", got.Ports, ports)
		}
	})
}

func TestPIDOfAMemberChoosesItsTreeOnce(t *testing.T) {
	isolated(t, func(b bed) {
		b.abandon()
		s := b.abandon(act("spawn [ say ready hold ] hold")...)
		b.wantRow(itoa(s.ready[0].PID)+" "+itoa(s.PID), s.PID, "abandoned")
	})
}

func TestAChildWithItsAbandonedParentsStreamsGoesWithItWhicheverPipeIsOlder(t *testing.T) {
	testbed.KernelLimit(t, "broken pipes prove less there", testbed.MacOS)
	isolated(t, func(b bed) {
		older := b.output().broken()
		s := b.start(server{in: b.input().broken(), out: older, program: act("spawn [ say ready hold ] hold")})
		b.wantRow("", s.PID, "abandoned")
	})
}

func TestBadRequestsEndNothing(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon()
		for args, phrase := range map[string]string{
			"--yes":                     "add --end",
			"--end --yes node":          "does not choose by name",
			"--end --yes 0":             "not a process ID",
			"--end --yes -- -1":         "not a process ID",
			"--end --yes --port 0":      "not a port",
			"--end --yes --port=":       "not a port",
			"--end --yes --port 70000":  "not a port",
			"--suspects":                "add --end",
			"--end --yes --older soon":  "--older",
			"--end --yes --older 1h 7":  "leave out --port and the PIDs",
			"--end --yes --spare actor": "add --watch",
			"--end --yes --watch":       "its own rules",
			"--end --yes --history":     "takes only --json",
			"--watch --after 0":         "too short",
			"--watch --spare (":         "--spare",
			"--dry-run":                 "add --watch or --end",
			"--end --yes 7 --force":     "unknown flag",
		} {
			b.wantExit(b.orphans(args), 2, phrase)
		}
		b.wantExit(b.orphans("--end --yes "+itoa(s.PID)+" --help"), 0, "Usage:")
		b.wantExit(b.orphans("--end --yes 4000000"), 1, "no process has the PID 4000000")
		// This is what `--end --yes "$pid"` gives when the variable is unset.
		b.wantExit(b.Run(append(command("--end --yes"), "")...), 2, "not a process ID")
		b.wantAlive(s)
	})
}

func wrapped(flags, script string) []string {
	return testbed.Wrap("--no-parent "+flags, act(script)...)
}

func TestWhatIsUnderALiveDiewithIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		const script = "detach [ spawn [ say daemon hold ] ] wait say ready hold"
		run := b.abandon(wrapped("", script)...)
		b.Eventually("the run is recorded", func() bool { return len(b.Records()) == 1 })
		elsewhere := b.abandon(append([]string{"env", "DIEWITH_STATE_DIR=" + filepath.Join(b.Dir, "other")}, wrapped("", script)...)...)
		daemon, command := run.reported("daemon"), run.ready[0]
		otherDaemon := elsewhere.reported("daemon")
		b.wantRow(itoa(daemon.PID), daemon.PID, "suspect", "stdin has no writer", "part of a live run")
		b.wantExit(b.orphans("--end --yes "+itoa(command.PID)), 1, "To end its whole run, actor ("+itoa(command.PID)+") included: diewith stop ")
		b.wantExit(b.orphans("--end --yes "+itoa(elsewhere.ready[0].PID)), 1, "a live diewith")
		// Without a subreaper or a record, nothing shows whose a daemon is.
		b.wantExit(b.orphans("--end --yes"), 0)
		if daemon.Gone() || otherDaemon.Gone() != testbed.Portable {
			t.Error("a daemon of a live run was ended")
		}

		launcher := b.abandon(shell(`"$@"; :`, wrapped("", obedient)...)...)
		if got := b.wantRow("--end --yes "+itoa(launcher.PID), launcher.PID, "abandoned"); got.Processes != 1 || !launcher.Gone() || launcher.ready[0].Gone() {
			t.Errorf("a run went with its launcher, despite --no-parent: %+v", got)
		}
		b.wantAlive(run, elsewhere)
	})
}

func (b bed) awaitCommandRecorded(runs int) {
	b.t.Helper()
	b.Eventually("the records are complete", func() bool {
		complete := 0
		for _, path := range b.Records() {
			data, _ := os.ReadFile(path)
			complete += strings.Count(string(data), `"command"`)
		}
		return complete == runs
	})
}

func TestOrphanedRunsOfTheLedgerAreShownAndEnded(t *testing.T) {
	isolated(t, func(b bed) {
		const daemon = "detach [ say ready hold ]"
		lost := b.start(server{in: b.null(), out: b.log(), program: wrapped("--name lost --wait-all", daemon)})
		used := b.start(server{in: b.input(), out: b.output(), launcher: "launch hold", program: testbed.Wrap("--wait-all", act(daemon)...)})
		b.awaitCommandRecorded(2)
		b.Eventually("only the daemon is left", func() bool { return strings.HasSuffix(b.ps()[0].Command, " 'say ready hold'") })
		lost.Crash()
		used.Crash()
		rows := b.rows("--end --yes")
		if len(rows) != 2 || rows[0].PID != lost.ready[0].PID || !rows[0].Ended || rows[0].RunID == "" || rows[1].State != "suspect" || rows[1].Ended {
			t.Fatalf("the list is %+v", rows)
		}
		b.wantPhrases(rows[0].Reasons[0], "run lost")
		if !lost.ready[0].Gone() || used.ready[0].Gone() || len(b.Records()) != 1 {
			t.Errorf("want only the run that its host still uses, and its record; the ledger has %v", b.Records())
		}
	})
}

func TestSweepWithNothingToDoPointsHere(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon()
		b.wantExit(b.Run(testbed.Diewith(), "sweep"), 0, "nothing to sweep", "diewith orphans")
		b.wantAlive(s)
	})
}

func TestNohupJobOutlivesItsAbandonedShell(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon(shell(`nohup "$1" 'say ready hold' >log & wait`, testbed.Actor())...)
		b.wantExit(b.orphans("--end --yes"), 0, ": 1 process\n")
		if !s.Gone() || s.ready[0].Gone() {
			t.Error("want the shell ended, and the job left")
		}
	})
}

func TestStoppedOrphanIsEnded(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon(act("on TERM [ say cleaned exit 0 ] " + obedient)...)
		s.Signal(syscall.SIGSTOP)
		s.AwaitStopped(true)
		b.wantExit(b.orphans("--end --yes --grace none"), 0)
		s.launcher.Expect("cleaned")
	})
}

func TestTreesEndTogetherWithSIGKILLForTheStubborn(t *testing.T) {
	isolated(t, func(b bed) {
		first, second := b.abandon(act(stubborn)...), b.abandon(act("spawn [ "+stubborn+" ] hold")...)
		// With no deadline, the second is asked only if the first is not waited for.
		p := b.Start(command("--end --yes --grace none")...)
		first.launcher.Expect("got-TERM")
		second.launcher.Expect("got-TERM")
		second.AwaitGone()
		p.Signal(syscall.SIGKILL)
		p.Wait()
		for _, got := range b.rows("--end --yes --grace 0") {
			if !got.Ended || len(got.Killed) != 1 {
				t.Errorf("a row is %+v", got)
			}
		}
		b.wantGone(first, second)
	})
}

func TestWhatATreeStartsWhileItEndsIsEndedToo(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon(act("on TERM [ detach [ hold ] exit 0 ] " + obedient)...)
		b.wantExit(b.orphans("--end --yes"), 0)
		s.launcher.Finish()
	})
}

func TestSiblingThatSharesAStdoutIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		out := b.output().broken()
		chosen := b.start(server{in: b.null(), out: out, program: act(stubborn)})
		sibling := b.start(server{in: b.null(), out: out, program: act("on USR1 [ spawn [ say worker hold ] ] " + obedient)})
		p := b.Start(command("--end --yes --grace none " + itoa(chosen.PID))...)
		chosen.launcher.Expect("got-TERM")
		sibling.Signal(syscall.SIGUSR1)
		worker := b.Pin(sibling.launcher.Expect("worker").PID)
		chosen.Signal(syscall.SIGKILL)
		b.wantExit(p.Finish(), 0)
		b.wantAlive(sibling)
		if worker.Gone() {
			t.Error("the sibling's worker was ended")
		}
	})
}

func TestProcessThatTakesOverAPIDIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon()
		asking := b.ask("--end")
		s.Signal(syscall.SIGKILL)
		b.Eventually("the PID is free", func() bool { return syscall.Kill(s.PID, 0) != nil })
		b.Eventually("a clock tick has passed", func() bool { return proc.Now().Age(s.Identity) > 0 })
		// The heir is abandoned too, but nobody agreed to end it.
		cmd := b.Command(shell(`echo waiting >&3; read go; "$@" <&5 >&6 &`, act(obedient)...)...)
		cmd.ExtraFiles = []*os.File{b.input().broken().near, b.output().broken().near}
		p := b.StartCommand(cmd)
		p.Expect("waiting")
		testbed.OfferPID(t, s.PID)
		p.Send("")
		heir := started{Pinned: b.Pin(p.Expect("ready").PID)}
		testbed.NeedPID(t, heir.PID, s.PID)
		p.Wait()
		b.wantExit(asking.answer("y"), 0, "leaving out 1 tree")
		b.wantAlive(heir)
	})
}
