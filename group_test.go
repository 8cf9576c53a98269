//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/test/testbed"
)

func TestGroupStopsOneNameOrOneScopeWhileTheOthersRun(t *testing.T) {
	h := newHost(t)
	const tree = "spawn [ say ready hold ] hold"
	stopped, workFiles := h.start(tree, diewith.Options{Scope: "work", Name: "files", Grace: forever})
	_, workMail := h.start(tree, diewith.Options{Scope: "work", Name: "mail"})
	_, homeFiles := h.start(tree, diewith.Options{Scope: "home", Name: "files"})
	_, unnamed := h.start(tree, diewith.Options{})
	h.wantList("/actor", "home/files", "work/files", "work/mail")
	if records := h.Records(); len(records) != 4 {
		t.Errorf("the host's ledger holds %v", records)
	}

	h.Check(h.Stop(t.Context(), "work", "files"))
	h.want(true, workFiles)
	h.want(false, workMail, homeFiles, unnamed)
	if err := stopped.Wait(); exitCode(err) != 143 {
		t.Errorf("Wait gave %v", err)
	}
	h.Check(h.StopScope(t.Context(), "work"))
	h.want(true, workMail)
	h.want(false, homeFiles, unnamed)
	h.wantList("/actor", "home/files")

	h.Check(h.Shutdown(t.Context()))
	h.want(true, homeFiles, unnamed)
	h.wantNothingLeft()
}

func TestNameIsTakenOnlyWhileItsTreeLives(t *testing.T) {
	h := newHost(t)
	process, command := h.start(obedient, diewith.Options{})
	if _, err := h.Group.Start(h.actor(obedient), diewith.Options{}); !errors.Is(err, diewith.ErrNameInUse) {
		t.Errorf("a second start gave %v", err)
	}
	command.Signal(syscall.SIGKILL)
	<-process.Done()
	if err := h.Stop(t.Context(), "", "actor"); !errors.Is(err, diewith.ErrNotFound) {
		t.Errorf("stopping it again gave %v", err)
	}
	broken := h.actor(obedient)
	broken.Dir = "/no/such/directory"
	if _, err := h.Group.Start(broken, diewith.Options{}); err == nil {
		t.Error("a start in a missing directory succeeded")
	}
	h.start(obedient, diewith.Options{})
}

func TestFailedShutdownLeavesNothingAndFreesEveryName(t *testing.T) {
	h := newHost(t)
	names := []string{"a", "b", "c"}
	for range 2 {
		var workers []testbed.Pinned
		for _, name := range names {
			_, worker := h.start("detach [ "+stubborn+" ] hold", diewith.Options{Name: name, Grace: forever})
			workers = append(workers, worker)
		}
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error)
		go func() { result <- h.Shutdown(ctx) }()
		for range names {
			h.expect("got-TERM") // all are asked while none has ended
		}
		cancel()
		err := <-result
		for _, name := range names {
			if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), `"`+name+`"`) {
				t.Errorf("the error is %v, want one for %s", err, name)
			}
		}
		h.want(true, workers...)
		h.wantNothingLeft()
	}
}

func TestStopRightAfterStartLeavesNothing(t *testing.T) {
	h := newHost(t)
	var hosts sync.WaitGroup
	for i, ctx := range []context.Context{t.Context(), expired(), t.Context(), expired()} {
		hosts.Go(func() {
			name := fmt.Sprint(i)
			for range 10 {
				_, err := h.Group.Start(h.actor("hold"), diewith.Options{Name: name, Grace: forever})
				if err == nil && slices.ContainsFunc(h.List(), func(run diewith.Run) bool { return run.Name == name }) {
					err = h.Stop(ctx, "", name)
				}
				if err != nil && !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
			}
		})
	}
	hosts.Wait()
	h.wantNothingLeft()
}

func TestStopUsesTheStopSignalAndThenTheGracePeriod(t *testing.T) {
	h := newHost(t)
	process, _ := h.start("report HUP say ready hold", diewith.Options{StopSignal: syscall.SIGHUP, Grace: forever})
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- h.Shutdown(ctx) }()
	h.expect("got-HUP")
	cancel()
	if err := <-result; err == nil || exitCode(process.Wait()) != 137 {
		t.Errorf("Shutdown gave %v, and Wait %v", err, process.Wait())
	}
	process, _ = h.start("ignore TERM say ready hold", diewith.Options{Grace: -1})
	if err := h.Shutdown(t.Context()); err != nil || exitCode(process.Wait()) != 137 {
		t.Errorf("with no grace, Shutdown gave %v, and Wait %v", err, process.Wait())
	}
}

func TestSparedProcessThatHoldsAPipeHoldsUpNoStop(t *testing.T) {
	h := newHost(t)
	_, daemon := h.start("detach [ say ready hold ] hold", diewith.Options{SpareDetached: true})
	h.Check(h.Shutdown(t.Context()))
	h.want(false, daemon)
	h.wantNothingLeft()
}

func TestRunIsDoneOnlyOnceItsTreeIsGoneEvenIfDiewithIsKilled(t *testing.T) {
	for name, kill := range map[string]func(testbed.Pinned){
		"watcher":            func(front testbed.Pinned) { front.Signal(syscall.SIGKILL) },
		"watcher and keeper": testbed.Pinned.Crash,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			process, worker := h.start("spawn [ ignore TERM say ready hold ] hold", diewith.Options{Grace: 400 * time.Millisecond})
			kill(h.Pin(process.Run().PID))
			if err := process.Wait(); exitCode(err) != -1 {
				t.Errorf("Wait gave %v", err)
			}
			h.want(true, worker)
			h.wantNothingLeft()
		})
	}
}

func TestSweepEndsTheOrphansOfItsScopesOnly(t *testing.T) {
	h := newHost(t)
	orphan := func(scope string) (diewith.Run, testbed.Pinned) {
		cmd := h.actor(obedient)
		h.Check(diewith.Start(cmd, diewith.Options{Name: "old", Scope: scope}))
		command := h.Pin(h.expect("ready"))
		h.Pin(cmd.Process.Pid).Crash()
		_ = cmd.Wait() // it was killed
		return diewith.Run{Name: "old", Scope: scope, PID: cmd.Process.Pid}, command
	}
	work, workCommand := orphan("work")
	home, homeCommand := orphan("home")
	_, live := h.start(obedient, diewith.Options{Scope: "work"})
	if runs, err := h.Sweep(t.Context(), "work"); err != nil || !slices.Equal(runs, []diewith.Run{work}) {
		t.Errorf("swept %v, %v", runs, err)
	}
	h.want(true, workCommand)
	h.want(false, homeCommand)
	if runs, err := h.Sweep(t.Context()); err != nil || !slices.Equal(runs, []diewith.Run{home}) {
		t.Errorf("swept %v, %v", runs, err)
	}
	h.want(true, homeCommand)
	h.want(false, live)
}

func TestAllOutputReachesAReaderThatStartsLate(t *testing.T) {
	h := newHost(t)
	reader, writer := io.Pipe()
	cmd := exec.Command("sh", "-c", "printf %60000s x")
	cmd.Stdout, cmd.WaitDelay = writer, forever
	process, err := h.Group.Start(cmd, diewith.Options{})
	h.Check(err)
	h.Eventually("the watcher is reaped", func() bool { return syscall.Kill(process.Run().PID, 0) != nil })
	_, err = io.ReadFull(reader, make([]byte, 60000))
	h.Check(errors.Join(err, process.Wait()))
}

func TestStartFailsIfAnInitialiserEndsTheWatcher(t *testing.T) {
	for _, watcher := range []string{"front", "keeper"} {
		t.Run(watcher, func(t *testing.T) {
			h := newHost(t)
			command := func() *exec.Cmd {
				cmd := h.actor(obedient)
				cmd.Env = []string{initVariable + "=" + watcher + ":exit"}
				return cmd
			}
			_, groupErr := h.Group.Start(command(), diewith.Options{})
			for _, err := range []error{groupErr, diewith.Start(command(), diewith.Options{})} {
				if err == nil || !strings.Contains(err.Error(), "initialiser") || exitCode(err) == 0 {
					t.Errorf("the error is %v", err)
				}
			}
			h.wantNothingLeft()
		})
	}
}

// startSlowly starts a run whose watcher stays in an initialiser until proceed is called.
func (h *host) startSlowly(watcher, name string) (started <-chan error, proceed func()) {
	fifo := h.Dir + "/" + name
	h.Check(syscall.Mkfifo(fifo, 0o600))
	cmd, result := h.actor("hold"), make(chan error, 1)
	cmd.Env = []string{initVariable + "=" + watcher + ":" + fifo}
	go func() {
		_, err := h.Group.Start(cmd, diewith.Options{Name: name, Grace: forever})
		result <- err
	}()
	writer, err := os.OpenFile(fifo, os.O_WRONLY, 0) // which waits for the initialiser
	h.Check(err)
	// A test that fails by blocking must not block for ever.
	timer := time.AfterFunc(testbed.Patience, func() {
		h.t.Error("a call has waited for a slow start")
		_ = writer.Close()
	})
	return result, func() { _, _ = timer.Stop(), writer.Close() }
}

func TestShutdownKeepsItsDeadlineDuringSlowStarts(t *testing.T) {
	h := newHost(t)
	inFront, proceedInFront := h.startSlowly("front", "a")
	inKeeper, proceedInKeeper := h.startSlowly("keeper", "b")
	_, running := h.start(obedient, diewith.Options{Name: "c"})
	h.wantList("/c")
	if _, err := h.Group.Start(h.actor(obedient), diewith.Options{Name: "a"}); !errors.Is(err, diewith.ErrNameInUse) {
		t.Errorf("a second start of the name gave %v", err)
	}
	if err := h.Shutdown(expired()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Shutdown gave %v", err)
	}
	h.want(true, running)
	h.start(obedient, diewith.Options{Name: "b"})
	frontErr := <-inFront
	proceedInFront()
	proceedInKeeper()
	for _, err := range []error{frontErr, <-inKeeper} {
		if err == nil || !strings.Contains(err.Error(), "stopped while it was starting") {
			t.Errorf("Start gave %v", err)
		}
	}
	h.wantList("/b")
}

func TestShutdownWithTimeToSpareEndsARunThatIsStarting(t *testing.T) {
	h := newHost(t)
	started, proceed := h.startSlowly("front", "slow")
	witness, _ := h.start(obedient, diewith.Options{Name: "witness"})
	go func() {
		<-witness.Done() // so Shutdown has chosen its runs
		proceed()
	}()
	h.Check(errors.Join(h.Shutdown(t.Context()), <-started))
	h.wantNothingLeft()
}
