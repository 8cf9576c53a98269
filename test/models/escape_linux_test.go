package models

import (
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// bareSleep starts a process with no environment and no pipe of the test's.
const bareSleep = `env -i /bin/sleep 60 </dev/null >/dev/null 2>&1 3>&- 4>&- & echo orphan $! >&3`

// briefly is a wait that is far shorter than the time between regular scans, which
// grows with their cost. A model's scans are slow.
func briefly() string {
	if testbed.ChosenModel() != testbed.NoModel {
		return "sleep 3"
	}
	return "sleep 0.5"
}

func TestOrphanWithNoEnvironmentEndsOnATerminal(t *testing.T) {
	t.Parallel()
	// The first scans are over when it starts, and its parent is gone before the next.
	script := `trap '' HUP; sleep 1; (` + bareSleep + `; ` + briefly() + `); read line </dev/tty`
	for place, launcher := range map[string]string{
		"session leader": `exec "$@"`,
		"job":            `set -m; "$@"; echo done >&3; read line`,
		"redirected job": `set -m; "$@" >/dev/null; echo done >&3; read line`,
		"pipeline":       `set -m; "$@" | cat; echo done >&3; read line`,
		"script":         `"$@"; echo done >&3; read line`,
	} {
		t.Run(place, func(t *testing.T) {
			if testbed.ChosenModel() != testbed.NoModel {
				requireForkHints(t)
			}
			b := newBed(t)
			s := b.StartOnTerminal(b.Command(shell(launcher, wrap("", shell(script)...)...)...))
			orphan := pin(t, b, s.Expect("orphan"))
			s.Type("\n")
			if place == "session leader" {
				s.Wait()
			} else {
				s.Expect("done")
			}
			wantGone(t, orphan)
		})
	}
}

func TestStrangersOrphanInASharedGroupIsLeftAlone(t *testing.T) {
	b := newBed(t)
	// It has the command's group, session, terminal and user, and started after it.
	launcher := `"$@" </dev/tty & front=$!; read line <go; (` + bareSleep + `); wait $front; echo done >&3; read line`
	b.Check(syscall.Mkfifo(b.Dir+"/go", 0o600))
	s := b.StartOnTerminal(b.Command(shell(launcher, wrap("", act("say ready line")...)...)...))
	s.Expect("ready")
	b.Run(shell("echo >go")...)
	stranger := pin(t, b, s.Expect("orphan"))
	awaitProgram(b, stranger, "sleep")
	s.Type("\n")
	s.Expect("done")
	wantAlive(t, stranger)
}

func TestUnseenOrphanWithNoEnvironmentEndsAfterTheCommand(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"no terminal", "terminal"} {
		t.Run(place, func(t *testing.T) {
			b := newBed(t)
			// Only its process group and its session tie it to the run.
			cmd := b.Command(wrap("", shell(`trap '' HUP; echo ready $$ >&3; read line; (`+bareSleep+`)`)...)...)
			var (
				p       *testbed.Process
				proceed func()
				orphan  testbed.Pinned
			)
			if place == "terminal" {
				s := b.StartOnTerminal(cmd)
				p, proceed = s.Process, func() { s.Type("\n") }
			} else {
				p = b.StartCommand(cmd)
				proceed = func() { p.Send("") }
			}
			command := b.Pin(p.Expect("ready").PID)
			unseen(b.Pin(p.PID), func() {
				proceed()
				orphan = pin(t, b, p.Expect("orphan"))
				awaitProgram(b, orphan, "sleep")
				command.AwaitGone()
			})
			p.Wait()
			wantGone(t, orphan)
		})
	}
}

func TestRestrictedProgramThatDetachesUnseenEnds(t *testing.T) {
	t.Parallel()
	const detach = `setsid /bin/sleep 60 </dev/null >/dev/null 2>&1 3>&- 4>&-`
	for name, script := range map[string]string{
		"exec before its parent exits": `env -i ` + detach + ` & echo orphan $! >&3; read line`,
		// The exec makes macOS forget the parent's ID, but not its version.
		"exec after its parent exits": `(read line <go; exec env -i ` + detach + `) & echo orphan $! >&3`,
	} {
		t.Run(name, func(t *testing.T) {
			requireLineage(t)
			if strings.Contains(script, "<go") && testbed.OlderMacOS() {
				t.Skip("a limit of this kernel: an orphan's exec leaves nothing that names its parent")
			}
			b := newBed(t)
			b.Check(syscall.Mkfifo(b.Dir+"/go", 0o600))
			p := b.Start(wrap("-v", shell(`echo ready $$ >&3; read line; `+script)...)...)
			command := b.Pin(p.Expect("ready").PID)
			p.ExpectStderr("started")
			var orphan testbed.Pinned
			unseen(b.Pin(p.PID), func() {
				p.Send("")
				orphan = pin(t, b, p.Expect("orphan"))
				if strings.Contains(script, "<go") {
					command.AwaitGone()
					b.Run(shell("echo >go")...)
				}
				awaitProgram(b, orphan, "sleep")
				b.Check(p.Stdin.Close())
				command.AwaitGone()
			})
			p.Wait()
			wantGone(t, orphan)
		})
	}
}

func TestForkIsNoticedBetweenTheRegularScans(t *testing.T) {
	requireForkHints(t)
	b := newBed(t)
	// Neither the command nor its session is the orphan's, and its parent is brief.
	script := `sleep 1; env -i setsid /bin/sh -c '` + bareSleep + `; ` + briefly() + `'; echo orphaned >&3; read line`
	p := b.Start(wrap("", shell(script)...)...)
	orphan := pin(t, b, p.Expect("orphan"))
	p.Expect("orphaned")
	p.Send("")
	p.Wait()
	wantGone(t, orphan)
}

func TestSweepFindsANodeProgramThatHasSetItsTitle(t *testing.T) {
	node := testbed.RequireTool(t, "node")
	b := newBed(t)
	const program = `process.title = "npm"; require("fs").writeSync(3, "orphan " + process.pid + "\n"); setTimeout(() => {}, 60000)`
	p := b.Start(wrap("", shell(`(setsid "$@" &); read line`, node, "-e", program, "a", "b")...)...)
	orphan := pin(t, b, p.Expect("orphan"))
	b.Pin(p.PID).Crash()
	b.WantExit(b.Run(testbed.Diewith(), "sweep"), 0)
	wantGone(t, orphan)
}

func TestDaemonWhoseSessionHasNoLeaderIsSpared(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--spare-detached", act("say ready line spawn [ say worker hold ] detach [ spawn [ say daemon mute hold ] hold ] hold")...)...)
	command := b.Pin(p.Expect("ready").PID)
	var daemon, worker testbed.Pinned
	unseen(b.Pin(p.PID), func() {
		p.Send("")
		worker = b.Pin(p.Expect("worker").PID)
		daemon = pin(t, b, p.Expect("daemon"))
		leader := b.Pin(daemon.PPID)
		leader.Signal(syscall.SIGKILL)
		command.Signal(syscall.SIGKILL)
		leader.AwaitGone()
		command.AwaitGone()
	})
	p.Wait()
	wantAlive(t, daemon)
	wantGone(t, worker)
}
