package run

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// backends lists those that the build under test has, and that need no privilege.
func backends() []string {
	if testbed.Portable {
		return []string{"poll --poll-interval 5ms"}
	}
	return []string{"pidfd", "pdeath", "poll --poll-interval 5ms"}
}

func TestLiveLauncherIsNeverTakenForDead(t *testing.T) {
	// Each launcher does something that looks like death, and reports "done".
	launchers := map[string]string{
		"spawning thread exits": "thread [ launch line ] sleep 50ms say done hold",
		"first thread exits":    "launch line exit-first-thread sleep 50ms say done hold",
		"stopped":               "launch line say done raise STOP hold",
	}
	for name, script := range launchers {
		for _, backend := range backends() {
			t.Run(name+"/"+backend, func(t *testing.T) {
				if name == "first thread exits" {
					testbed.OnlyLinux(t)
				}
				b := newBed(t)
				p := b.Start(act(script, wrap("--backend "+backend, act(alive)...)...)...)
				front := b.Pin(p.Expect("launched").PID)
				p.Expect("ready")
				p.Send("")
				p.Expect("done")
				if name == "stopped" {
					b.Pin(p.PID).AwaitStopped(true)
				}
				wantRunning(t, p, front)
				p.Signal(syscall.SIGKILL)
				p.Finish()
				wantCount(t, p, "asked", 1)
			})
		}
	}
}

func TestLauncherThatExecsIsStillTheLauncher(t *testing.T) {
	for _, backend := range backends() {
		t.Run(backend, func(t *testing.T) {
			b := newBed(t)
			script := `actor=$1; shift; "$@" & echo launched $! >&3; read line; exec "$actor" 'sleep 50ms say done hold'`
			p := b.Start(shell(script, append([]string{testbed.Actor()}, wrap("--backend "+backend, act(alive)...)...)...)...)
			front := b.Pin(p.Expect("launched").PID)
			p.Expect("ready")
			p.Send("")
			p.Expect("done")
			wantRunning(t, p, front)
			p.Signal(syscall.SIGKILL)
			p.Finish()
			wantCount(t, p, "asked", 1)
		})
	}
}

func TestTreeEndsWhenLauncherRanUnderAnotherSubreaper(t *testing.T) {
	testbed.OnlyLinux(t)
	for _, backend := range backends() {
		t.Run(backend, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(act("subreaper spawn [ say launcher launch hold ] hold", wrap("--backend "+backend, act(alive)...)...)...)
			launcher := b.Pin(p.Expect("launcher").PID)
			p.Expect("ready")
			launcher.Signal(syscall.SIGKILL)
			p.Expect("asked")
		})
	}
}

func TestPpidWatchesBothTheAncestorAndTheParent(t *testing.T) {
	for _, victim := range []string{"host", "shell"} {
		for _, backend := range backends() {
			t.Run(victim+"/"+backend, func(t *testing.T) {
				b := newBed(t)
				command := wrap("--ppid %PID --backend "+backend, act(alive)...)
				p := b.Start(act("launch hold", shell(`"$@"; :`, command...)...)...)
				dying := map[string]testbed.Pinned{"host": b.Pin(p.PID), "shell": b.Pin(p.Expect("launched").PID)}[victim]
				p.Expect("ready")
				dying.Signal(syscall.SIGKILL)
				p.Expect("asked")
				p.ExpectStderr(fmt.Sprintf("the launcher (%d) is gone", dying.PID))
			})
		}
	}
}

func TestPpidThatIsNoAncestorStartsNothing(t *testing.T) {
	b := newBed(t)
	stranger, dead := b.Start(act("hold")...), b.Start(act("")...)
	dead.Finish()
	for _, pid := range []int{stranger.PID, dead.PID} {
		p := b.Start(wrap(fmt.Sprint("--ppid ", pid), act("say started")...)...)
		wantExit(t, p.Finish(), 125, fmt.Sprint(pid), "already gone")
		wantCount(t, p, "started", 0)
	}
	wantNoRecords(t, b)
}

func TestNothingIsLeftWhenLauncherExitsRightAfterTheSpawn(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	rounds := 500
	if testing.Short() {
		rounds = 10
	}
	command := wrap("--ppid %PID -q --poll-interval 2ms", "sleep", "99")
	p := b.Start(act(fmt.Sprintf("times %d [ spawn [ launch ] wait ]", rounds), command...)...)
	b.Patience *= 4
	wantExit(t, p.Finish(), 0)
	wantCount(t, p, "launched", rounds)
	wantNoRecords(t, b)
}

func createTime(t *testing.T, process testbed.Pinned, drift float64) string {
	t.Helper()
	created, err := proc.CreateTime(process.Birth)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(" --create-time %f", float64(created.UnixMicro())/1e6+drift)
}

func TestDriftedCreateTimeNeverEndsALiveLaunchersTree(t *testing.T) {
	for _, drift := range []float64{0, 3, -3, 86400} {
		t.Run(fmt.Sprint(drift), func(t *testing.T) {
			b := newBed(t)
			// The launcher is a grandparent, as a parent's create time is never looked at.
			flags := fmt.Sprint("--ppid ", os.Getpid()) + createTime(t, b.Pin(os.Getpid()), drift)
			p := b.Start(act("launch wait", wrap(flags, act(alive)...)...)...)
			p.Expect("ready")
			wantRunning(t, p, b.Pin(p.Expect("launched").PID))
		})
	}
}

func TestCreateTimeIsCheckedOnceForAnotherProcess(t *testing.T) {
	b := newBed(t)
	other := b.Pin(b.Start(act("hold")...).PID)
	flags := fmt.Sprint("--pid ", other.PID)
	wantSilentExit(t, b.Run(wrap(flags+createTime(t, other, 3), "true")...), 0)
	wantExit(t, b.Run(wrap(flags+createTime(t, other, -60), "true")...), 125, "--create-time", "already gone")
}

func TestAnyWatchedProcessEndsTheTree(t *testing.T) {
	for _, backend := range backends() {
		t.Run(backend, func(t *testing.T) {
			b := newBed(t)
			first := b.Start(act("hold")...)
			// Its parent never reaps it, and a zombie is dead all the same.
			second := b.Pin(b.Start(shell(`"$@" & exec "$1" hold`, act("say ready hold")...)...).Expect("ready").PID)
			p := b.Start(wrap(fmt.Sprintf("--pid %d --pid %d --backend %s", first.PID, second.PID, backend), act(alive)...)...)
			p.Expect("ready")
			wantRunning(t, p, b.Pin(p.PID))
			second.Signal(syscall.SIGKILL)
			wantExit(t, p.Finish(), 0, fmt.Sprintf("watched process %d is gone", second.PID))
			if first.Exited() {
				t.Error("the other watched process was harmed")
			}
		})
	}
}

func TestNoParentOutlivesTheLauncher(t *testing.T) {
	b := newBed(t)
	p := b.Start(act("launch hold", wrap("--no-parent", act(alive)...)...)...)
	front := b.Pin(p.Expect("launched").PID)
	p.Expect("ready")
	p.Signal(syscall.SIGKILL)
	p.Wait()
	wantRunning(t, p, front)
}

func TestClosedStdinEndsTheTreeAndNoByteIsConsumed(t *testing.T) {
	b := newBed(t)
	r, w, err := os.Pipe()
	b.Check(err)
	defer r.Close()
	cmd := b.Command(wrap("--watch-fd 0 --grace 0", "sleep", "99")...)
	cmd.Stdin = r
	p := b.StartCommand(cmd)
	_, err = w.WriteString("unread")
	b.Check(err)
	b.Check(w.Close())
	wantExit(t, p.Finish(), 143, "descriptor 0 was closed")
	left := make([]byte, 16)
	if n, _ := r.Read(left); string(left[:n]) != "unread" {
		t.Errorf("the pipe holds %q", left[:n])
	}
}

func TestCommandFinishesItsInputAfterTheWatchedPipeCloses(t *testing.T) {
	p := newBed(t).Start(wrap("--watch-fd 0 "+longGrace, shell("sleep 0.2; cat")...)...)
	p.Send("all of it")
	_ = p.Stdin.Close()
	result := p.Finish()
	wantSilentExit(t, result, 0)
	if result.Stdout != "all of it\n" {
		t.Errorf("stdout is %q", result.Stdout)
	}
}

func socketPair(b *testbed.Bed) (ours, theirs *os.File) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	b.Check(err)
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	b.Check(syscall.SetNonblock(ends[0], true))
	return os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs")
}

func TestHalfClosedSocketAndClosedReaderCount(t *testing.T) {
	for _, kind := range []string{"socket", "pipe"} {
		t.Run(kind, func(t *testing.T) {
			b := newBed(t)
			ours, theirs, err := os.Pipe()
			b.Check(err)
			hangUp := ours.Close
			if kind == "socket" {
				_, _ = ours.Close(), theirs.Close()
				ours, theirs = socketPair(b)
				hangUp = func() error { return syscall.Shutdown(int(ours.Fd()), syscall.SHUT_WR) }
				_, err = ours.WriteString("waiting data is no hang-up")
				b.Check(err)
			}
			defer ours.Close()
			defer theirs.Close()
			cmd := b.Command(wrap("--watch-fd 5 --grace 0", act(alive)...)...)
			cmd.ExtraFiles = []*os.File{theirs}
			p := b.StartCommand(cmd)
			p.Expect("ready")
			wantRunning(t, p, b.Pin(p.PID))
			b.Check(hangUp())
			wantPhrases(t, p.Finish().Stderr, "descriptor 5 was closed")
		})
	}
}

func TestWatchFdRefusesWhatHasNoOtherEnd(t *testing.T) {
	b := newBed(t)
	for redirect, phrase := range map[string]string{
		"7</dev/null": "pipe or socket", "7<" + b.WriteFile("file", "", 0o644): "pipe or socket", "": "not open",
	} {
		p := b.Start(shell(`exec "$@" `+redirect, wrap("--watch-fd 7", act("say started")...)...)...)
		wantExit(t, p.Finish(), 2, "--watch-fd 7", phrase)
		wantCount(t, p, "started", 0)
	}
}

func TestInheritedChildrenAreNeitherSignalledNorAwaited(t *testing.T) {
	for _, ending := range []string{"command exits", "keeper killed"} {
		t.Run(ending, func(t *testing.T) {
			b := newBed(t)
			// One bystander is inherited, and one is orphaned while diewith runs.
			bystanders := "spawn [ detach [ " + alive + " ] say go-between hold ] " + alive
			script := `"$1" "$2" & read line; shift 2; exec "$@"`
			command := wrap(longGrace, act("detach [ say member hold ] line")...)
			p := b.Start(shell(script, append([]string{testbed.Actor(), bystanders}, command...)...)...)
			ready, between := p.ExpectN("ready", 2), b.Pin(p.Expect("go-between").PID)
			p.Send("")
			member := b.Pin(p.Expect("member").PID)
			between.Signal(syscall.SIGKILL)
			between.AwaitGone()
			if ending == "command exits" {
				p.Send("")
			} else {
				b.Pin(p.PID).Keeper().Signal(syscall.SIGKILL)
			}
			p.Wait()
			member.AwaitGone()
			for _, bystander := range ready {
				wantRunning(t, p, b.Pin(bystander.PID))
			}
		})
	}
}

func TestInheritedChildIsReaped(t *testing.T) {
	b := newBed(t)
	p := b.Start(shell(`"$1" 'say inherited hold' & shift; exec "$@"`, append([]string{testbed.Actor()}, wrap("", act(alive)...)...)...)...)
	child := b.Pin(p.Expect("inherited").PID)
	p.Expect("ready")
	child.Signal(syscall.SIGKILL)
	b.Eventually("the zombie is reaped", func() bool {
		_, err := proc.Read(child.PID)
		return err != nil
	})
	wantRunning(t, p, b.Pin(p.PID))
}

func TestLauncherAndSiblingGetNoSignal(t *testing.T) {
	b := newBed(t)
	const listener = "report TERM report CONT report INT report HUP report USR1 "
	command := wrap("--grace 0 --group", act("ignore TERM spawn [ say ready hold ] hold")...)
	p := b.Start(act(listener+"spawn [ "+listener+"say sibling hold ] launch hold", command...)...)
	sibling, front := b.Pin(p.Expect("sibling").PID), b.Pin(p.Expect("launched").PID)
	p.Expect("ready")
	front.Signal(syscall.SIGTERM)
	front.AwaitGone()
	wantRunning(t, p, sibling)
	wantRunning(t, p, b.Pin(p.PID))
	for _, word := range p.Reports() {
		if strings.HasPrefix(word, "got-") && word != "got-USR1" {
			t.Errorf("a bystander reported %s", word)
		}
	}
}
