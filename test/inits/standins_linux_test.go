package inits

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/test/testbed"
)

// contender is an init: the real one, or diewith under its name.
type contender struct {
	*testbed.Bed
	t *testing.T
	// line is the program and its flags.
	variables, line []string
}

func (c contender) command(args ...string) *exec.Cmd {
	cmd := c.Command(slices.Concat(c.line, args)...)
	cmd.Env = append(cmd.Env, c.variables...)
	return cmd
}

func (c contender) start(args ...string) *testbed.Process { return c.StartCommand(c.command(args...)) }

func (c contender) startShell(script string) *testbed.Process {
	return c.start(append([]string{"--"}, shell(script)...)...)
}

// compare checks that a scenario sees the same through the real init and through
// ours. A line is written as for a shell: "NAME=VALUE tini -g".
func compare(t *testing.T, wants map[string]string, scenario func(contender) string) {
	t.Helper()
	t.Parallel()
	for line, want := range wants {
		words := strings.Fields(line)
		at := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
		for _, which := range []string{"real", "ours"} {
			t.Run(line+"/"+which, func(t *testing.T) {
				c := contender{Bed: newBed(t), t: t, variables: words[:at], line: slices.Clone(words[at:])}
				if which == "real" {
					c.line[0] = testbed.RequireTool(t, strings.Replace(words[at], "docker-init", "tini", 1))
				} else {
					c.line[0] = link(c.Bed, words[at])
				}
				if got := scenario(c); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}

func forAll(want string) map[string]string {
	return map[string]string{"tini": want, "dumb-init": want, "catatonit": want}
}

// outcome gives the status and the reports, sorted.
func outcome(p *testbed.Process) string {
	code := p.Finish().Code
	return strings.Join(append([]string{fmt.Sprint(code)}, slices.Sorted(slices.Values(events(p)))...), " ")
}

func TestStandInsExitAsTheRealOnesDo(t *testing.T) {
	wants := map[string]string{
		"tini -e 7 ./seven": "0", "tini -e 1 -e 143 ./term": "0", "tini -e 8 ./seven": "7", "tini -e 127 missing": "0",
		"tini ./seven -e 7 -- arg": "0", "POSIXLY_CORRECT=1 tini ./seven -e 7 -- arg": "7", "docker-init -- ./seven": "7",
		"tini missing": "127", "tini /dev/null": "126", "tini -e 256 true": "1", "tini -p NOPE true": "1", "tini -sgwv true": "0",
		"dumb-init missing": "2", "dumb-init /dev/null": "2", "dumb-init -r 15 true": "1", "dumb-init -r 0:1 true": "1",
		"dumb-init -r 9:1 --rewrite=17:0 true": "0", "dumb-init -r 9:99 true": "1",
		"catatonit missing": "1", "catatonit /dev/null": "1",
	}
	for _, name := range []string{"tini", "dumb-init", "catatonit"} {
		for args, want := range map[string]string{
			"./seven": "7", "-- ./seven": "7", "./term": "143", "./int": "130", "./bare": "5", "": "1", "--": "1", "-x true": "1", "-h": "0",
		} {
			wants[name+" "+args] = want
		}
	}
	compare(t, wants, func(c contender) string {
		c.WriteFile("seven", "#!/bin/sh\nexit 7", 0o755)
		c.WriteFile("term", "#!/bin/sh\nkill $$", 0o755)
		c.WriteFile("int", "#!/bin/sh\nkill -INT $$", 0o755)
		c.WriteFile("bare", "exit 5", 0o755)
		return outcome(c.start())
	})
}

func TestStandInsPassArgumentsAsTheRealOnesDo(t *testing.T) {
	compare(t, map[string]string{
		"tini echo a -- -b -- c": "a -b -- c", "tini -- echo a -- b": "a -- b", "tini echo -g a -- b": "a b",
		"catatonit echo a -- -b": "a -b", "dumb-init echo a -c -- b": "a -c -- b",
	}, func(c contender) string { return strings.TrimSpace(c.start().Finish().Stdout) })
}

func TestStandInsAddNoProcessAndNoVariable(t *testing.T) {
	compare(t, forAll("true A=b\n"), func(c contender) string {
		cmd := c.command("--", "/usr/bin/env")
		cmd.Env = []string{"A=b"}
		p := c.start(append([]string{"--"}, act("say ready")...)...)
		return fmt.Sprint(p.Expect("ready").PPID == p.PID, " ", c.StartCommand(cmd).Finish().Stdout)
	})
}

func TestStandInsPlaceTheCommandAsTheRealOnesDo(t *testing.T) {
	const shared, group, session = "group false session false", "group true session false", "group true session true"
	compare(t, map[string]string{
		"tini": group, "catatonit": group, "dumb-init": session, "DUMB_INIT_SETSID=1 dumb-init": session,
		"dumb-init -c": shared, "dumb-init --single-child": shared, "DUMB_INIT_SETSID=0 dumb-init": shared,
	}, func(c contender) string {
		command := c.Pin(c.start(act("say ready line")...).Expect("ready").PID)
		return fmt.Sprint("group ", command.PGID == command.PID, " session ", command.SID == command.PID)
	})
}

// witness reports which signal killed its child, once that is ready. The kernel
// keeps the first fatal signal, so a later SIGKILL shows that none had come.
const witness = `trap : USR1 TERM; sh -c 'echo ready $$ >&3; exec sleep 99'; echo child-$? >&3`

func TestStandInsChooseRecipientsAsTheRealOnesDo(t *testing.T) {
	const alone, group = "0 child-137 signalled", "0 child-138 signalled"
	compare(t, map[string]string{
		"tini": alone, "tini -g": group, "TINI_KILL_PROCESS_GROUP= tini": group,
		"dumb-init": group, "dumb-init -c": alone, "catatonit": alone, "catatonit -g": group,
	}, func(c contender) string {
		p := c.startShell(`trap 'echo signalled >&3' USR1; (` + witness + `) & until wait; do :; done`)
		member := c.Pin(p.Expect("ready").PID)
		p.Signal(syscall.SIGUSR1)
		p.Expect("signalled")
		member.Signal(syscall.SIGKILL)
		return outcome(p)
	})
}

func TestStandInsForwardAsTheRealOnesDoAndBeginNoStop(t *testing.T) {
	const all = "4 got-HUP got-INT got-QUIT got-TERM got-USR1 got-WINCH got-37"
	compare(t, forAll(all), func(c contender) string {
		names := strings.Fields("HUP INT QUIT TERM USR1 WINCH 37")
		p := c.start(act("report " + strings.Join(names, " report ") + " say ready line exit 4")...)
		p.Expect("ready")
		for _, name := range names {
			sig, err := signals.Parse(name)
			c.Check(err)
			p.Signal(sig)
			p.Expect("got-" + name)
		}
		p.Send("")
		return fmt.Sprint(p.Finish().Code, " ", strings.Join(events(p), " "))
	})
}

func TestDumbInitRewritesAsTheRealOneDoes(t *testing.T) {
	compare(t, map[string]string{
		"dumb-init -r 15:14": "142", "dumb-init --rewrite 15:14 --rewrite=15:10": "138", "dumb-init -cr15:14": "142", "dumb-init -r 15:0": "154",
	}, func(c contender) string {
		p := c.startShell("echo ready >&3; read _")
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		if slices.Contains(c.line, "15:0") {
			p.Signal(syscall.SIGVTALRM)
		}
		return outcome(p)
	})
}

func TestDumbInitSuspendsItselfAsTheRealOneDoes(t *testing.T) {
	const resumed = "0 got-CONT got-CONT got-CONT"
	compare(t, map[string]string{
		"dumb-init": resumed, "dumb-init -r 20:0 -r 21:0": resumed,
	}, func(c contender) string {
		p := c.start(act("report CONT say ready line")...)
		self, command := c.Pin(p.PID), c.Pin(p.Expect("ready").PID)
		for _, sig := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
			p.Signal(sig)
			self.AwaitStopped(true)
			dropped := slices.Contains(c.line, fmt.Sprintf("%d:0", sig))
			command.AwaitStopped(!dropped)
			p.Signal(syscall.SIGCONT)
			p.Expect("got-CONT")
		}
		p.Send("")
		return outcome(p)
	})
}

func TestStandInsDropJobControlSignalsAsTheRealOnesDo(t *testing.T) {
	compare(t, map[string]string{"tini": "0 got-TSTP got-WINCH", "catatonit": "0 got-WINCH"}, func(c contender) string {
		p := c.start(act("report TSTP report TTIN report TTOU report WINCH say ready line")...)
		p.Expect("ready")
		for _, sig := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGWINCH} {
			p.Signal(sig)
		}
		if strings.HasSuffix(c.line[0], "/tini") {
			p.Expect("got-TSTP")
		}
		p.Expect("got-WINCH")
		p.Send("")
		return outcome(p)
	})
}

func TestStandInsLeaveWhatTheRealOnesLeave(t *testing.T) {
	const left, asked = "4 child-137", "4 child-143"
	compare(t, map[string]string{
		"tini -g": left, "catatonit": left, "dumb-init -c": left, "dumb-init": asked, "dumb-init -r 15:0": left,
	}, func(c contender) string {
		p := c.startShell("(" + witness + ") & read _; exit 4")
		worker := c.Pin(p.Expect("ready").PID)
		p.Send("")
		p.Wait()
		worker.Signal(syscall.SIGKILL)
		return outcome(p)
	})
}

func TestStandInsAdoptOrphansAsTheRealOnesDo(t *testing.T) {
	testbed.OnlyNative(t)
	compare(t, map[string]string{
		"tini": "false", "tini -s": "true", "TINI_SUBREAPER= tini": "true", "dumb-init": "false", "catatonit": "true",
	}, func(c contender) string {
		p := c.start(act("spawn [ spawn [ say orphan hold ] ] wait say ready line")...)
		p.Expect("ready")
		return fmt.Sprint(c.Pin(p.Expect("orphan").PID).PPID == p.PID)
	})
}

func TestStandInsReapAsPID1AsTheRealOnesDo(t *testing.T) {
	compare(t, forAll("143"), func(c contender) string {
		p := asPID1(c.t, c.Bed)(slices.Concat(c.line, act("spawn [ times 5 [ spawn [ say ready line ] ] ] wait say ready hold"))...)
		p.ExpectN("ready", 6)
		c.Check(p.Stdin.Close())
		c.Eventually("the orphans are reaped", func() bool { return len(childrenOf(c.Bed, p.PID)) == 1 })
		p.Signal(syscall.SIGTERM)
		return outcome(p)
	})
}

func TestStandInsWatchTheParentOnlyIfAsked(t *testing.T) {
	wants := forAll("got-USR2")
	wants["tini -p SIGUSR1"] = "got-USR1 got-USR2"
	compare(t, wants, func(c contender) string {
		p := c.Start(act("launch wait", slices.Concat(c.line, act("report USR1 report USR2 say ready hold"))...)...)
		self := c.Pin(p.Expect("ready").PPID)
		p.Signal(syscall.SIGKILL)
		p.Wait()
		if slices.Contains(c.line, "-p") {
			p.Expect("got-USR1")
		}
		self.Signal(syscall.SIGUSR2)
		p.Expect("got-USR2")
		// The kernel repeats a parent-death signal for each of the parent's threads.
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(events(p)))), " ")
	})
}

func TestStandInsLogWhenTheRealOnesDo(t *testing.T) {
	compare(t, map[string]string{
		"tini -s": "false", "tini -s -v": "true", "TINI_VERBOSITY=2 tini -s": "true", "TINI_VERBOSITY=0 tini -s -v -w": "false", "tini -s -w": "true",
		"dumb-init": "false", "dumb-init -v": "true", "dumb-init --verbose": "true", "DUMB_INIT_DEBUG=1 dumb-init": "true", "DUMB_INIT_DEBUG=0 dumb-init": "false",
		"catatonit": "false", "CATATONIT_DEBUG= catatonit": "true",
	}, func(c contender) string {
		// The command waits until its orphan has been reaped.
		script := shell(`orphan=$(sleep 99 >/dev/null & echo $!); kill $orphan; while kill -0 $orphan 2>/dev/null; do :; done`)
		cmd := pid1Command(c.t, c.Bed, slices.Concat(c.line, []string{"--"}, script)...)
		cmd.Env = append(cmd.Env, c.variables...)
		result := c.StartCommand(cmd).Finish()
		return fmt.Sprint(result.Stdout+result.Stderr != "")
	})
}

func TestCatatonitPausesAsTheRealOneDoes(t *testing.T) {
	compare(t, map[string]string{"catatonit -P": "0 0"}, func(c contender) string {
		var codes []string
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
			p := c.start()
			awaitRelease(c.t, p)
			p.Signal(syscall.SIGUSR1)
			p.Signal(sig)
			codes = append(codes, outcome(p))
		}
		return strings.Join(codes, " ")
	})
}

func TestStandInsHandOverTheTerminalAsTheRealOnesDo(t *testing.T) {
	wants := forAll("4 got-INT")
	wants["tini -v"] = "4 got-INT"
	compare(t, wants, func(c contender) string {
		// With tostop, a write from the background stops whoever is not ready for it.
		args := slices.Concat(c.line, act("report HUP report CONT report INT say ready line exit 4"))
		s := onTerminal(c.t, c.Bed, c.Command(shell(`stty tostop; exec "$@"`, args...)...))
		if command := s.Expect("ready").PID; s.foreground() != command {
			return "in the background"
		}
		s.press(ctrlC)
		s.Expect("got-INT")
		s.enter("")
		return outcome(s.Process)
	})
}
