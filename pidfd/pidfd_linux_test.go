package pidfd_test

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/diewith/diewith/pidfd"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func open(t *testing.T, pid int) *pidfd.Handle {
	t.Helper()
	handle, err := pidfd.Open(pid)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = handle.Close() })
	return handle
}

func TestWaitEndsWithTheLastThreadOrTheContext(t *testing.T) {
	p := testbed.New(t).Start(testbed.Act("spawn [ exit-first-thread say ready line ] hold")...)
	handle := open(t, p.Expect("ready").PID)
	ctx, cancel := context.WithCancel(t.Context())
	cancelled, finished := make(chan error), make(chan error)
	go func() { cancelled <- handle.Wait(ctx) }()
	go func() { finished <- handle.Wait(t.Context()) }()
	cancel()
	if err := <-cancelled; !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled wait gave %v", err)
	}
	if exited, err := handle.Exited(); exited || err != nil {
		t.Errorf("Exited() = %v, %v while a thread runs", exited, err)
	}
	p.Send("")
	if err := <-finished; err != nil {
		t.Error(err)
	}
	if exited, err := handle.Exited(); !exited || err != nil {
		t.Errorf("Exited() = %v, %v after the exit", exited, err)
	}
}

func TestSignalGroupOutlivesTheLeader(t *testing.T) {
	p := testbed.New(t).Start(testbed.Act("spawn [ say ready hold ] line")...)
	handle := open(t, p.PID)
	p.Expect("ready")
	p.Send("")
	p.Wait()
	err := handle.SignalGroup(syscall.SIGKILL)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("group signals came with Linux 6.9")
	}
	if err != nil || !p.GoneWithin(testbed.Patience) {
		t.Errorf("the group lives: %v", err)
	}
}

func TestRecycledPIDGetsNoSignal(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	first := b.Start("sleep", "99")
	handle := open(t, first.PID)
	first.Signal(syscall.SIGKILL)
	first.Finish()
	if _, err := pidfd.Open(first.PID); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("Open gave %v", err)
	}
	testbed.OfferPID(t, first.PID)
	stranger := b.Start("cat")
	testbed.NeedPID(t, stranger.PID, first.PID)
	if err := handle.Signal(syscall.SIGKILL); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("Signal gave %v", err)
	}
	stranger.Send("alive")
	stranger.ExpectStdout("alive")
}

func TestClosedHandleFails(t *testing.T) {
	handle, err := pidfd.Open(os.Getpid())
	if err = errors.Join(err, pidfd.Check(), handle.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := handle.Exited(); err == nil || handle.Signal(0) == nil || handle.Wait(t.Context()) == nil {
		t.Error("a closed handle works")
	}
}
