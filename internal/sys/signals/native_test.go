//go:build linux && (amd64 || arm64) && !fallback

package signals

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var catchOnce = sync.OnceValue(Catch)

// gather waits for count arrivals, leaving out those of our helpers' exits.
func gather(t *testing.T, count int) []Arrival {
	t.Helper()
	var got []Arrival
	for len(got) < count {
		if ready, err := unix.Poll([]unix.PollFd{PollFd()}, 30000); ready == 0 && err == nil {
			t.Fatalf("only these arrived: %v", got)
		}
		got = slices.DeleteFunc(Take(got), func(a Arrival) bool { return a.Signal == unix.SIGCHLD })
	}
	return got
}

func sendFromOutside(t *testing.T, sig syscall.Signal, times int) {
	t.Helper()
	script := fmt.Sprintf("i=0; while [ $i -lt %d ]; do kill -%d %d; i=$((i+1)); done", times, sig, os.Getpid())
	if err := exec.Command("/bin/sh", "-c", script).Run(); err != nil {
		t.Fatal(err)
	}
}

func TestHandlerTellsWhoSentASignal(t *testing.T) {
	if err := catchOnce(); err != nil {
		t.Fatal(err)
	}
	// Our own are dropped, so each gather below would show them.
	if err := unix.Kill(os.Getpid(), unix.SIGPIPE); err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	for _, sig := range []syscall.Signal{unix.SIGINT, unix.SIGURG, unix.SIGPROF, unix.SIGSEGV} {
		sendFromOutside(t, sig, 1)
		if got := gather(t, 1); !slices.Equal(got, []Arrival{{sig, FromProcess}}) {
			t.Errorf("sent %d, got %v", sig, got)
		}
	}
	if _, err := unix.Setitimer(unix.ItimerReal, unix.Itimerval{Value: unix.Timeval{Usec: 1}}); err != nil {
		t.Fatal(err)
	}
	if got := gather(t, 1); !slices.Equal(got, []Arrival{{unix.SIGALRM, FromKernel}}) {
		t.Errorf("the timer gave %v", got)
	}
}

func TestEveryRealTimeSignalIsCounted(t *testing.T) {
	if err := catchOnce(); err != nil {
		t.Fatal(err)
	}
	sendFromOutside(t, 40, 200)
	if got := gather(t, 200); len(got) != 200 {
		t.Errorf("%d arrived", len(got))
	}
}

func TestRealFaultIsStillAPanic(t *testing.T) {
	if err := catchOnce(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("no runtime error")
		}
	}()
	pointers := make([]*int, 1)
	t.Log(*pointers[0])
}
