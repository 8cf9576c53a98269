//go:build linux || darwin || freebsd || openbsd || netbsd

package fallback

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

func TestLifeOfAProcess(t *testing.T) {
	earliest := time.Now().Add(-2 * time.Second)
	c, p := startIdle(t)
	if p.PID() != c.Process.Pid || p.Gone() {
		t.Fatalf("live child: PID %d, gone %t", p.PID(), p.Gone())
	}
	if created := must(p.CreateTime())(t); created.Before(earliest) || created.After(time.Now()) {
		t.Errorf("CreateTime = %v, want between %v and now", created, earliest)
	}
	wantDone := func(stage string) {
		if _, err := Find(p.PID()); !p.Gone() || !errors.Is(err, os.ErrProcessDone) {
			t.Errorf("%s: gone %t, and Find says %v", stage, p.Gone(), err)
		}
	}
	check(t, c.Process.Kill())
	check(t, p.Wait(patient(t), time.Millisecond))
	wantDone("zombie")
	if exit := new(unix.Errno); errors.As(c.Wait(), exit) {
		t.Errorf("Wait reaped the child: %v", *exit)
	}
	wantDone("reaped")
}

func TestFindRefusesWhatCannotBeAPID(t *testing.T) {
	pids := []int{0, -1, math.MinInt}
	if strconv.IntSize == 64 {
		pids = append(pids, math.MaxInt)
	}
	for _, pid := range pids {
		if _, err := Find(pid); !errors.Is(err, os.ErrInvalid) {
			t.Errorf("Find(%d): %v", pid, err)
		}
	}
}

func TestZeroProcessIsGone(t *testing.T) {
	if !(Process{}).Gone() {
		t.Error("the zero Process is alive")
	}
}

func TestReusedPIDIsGone(t *testing.T) {
	_, p := startIdle(t)
	p.id.Birth -= 2
	if !p.Gone() {
		t.Error("a newer process passed for the PID's first owner")
	}
	check(t, p.Wait(patient(t), time.Hour))
}

func TestUnpinnedProcessIsCheckedBySignal(t *testing.T) {
	c, _ := startIdle(t)
	p := Process{id: proc.Identity{PID: c.Process.Pid}}
	if _, err := p.CreateTime(); p.Gone() || err == nil {
		t.Errorf("live child: gone %t, and CreateTime says %v", p.Gone(), err)
	}
	check(t, c.Process.Kill())
	_ = c.Wait()
	if !p.Gone() {
		t.Error("a reaped child is alive")
	}
}

func TestHiddenParentIsCheckedThroughItsChild(t *testing.T) {
	if own := (Process{id: proc.Identity{PID: os.Getppid()}, witness: self()}); own.Gone() {
		t.Error("our own parent is gone")
	}
	parent := start(t, "parent")
	witness := must(Find(must(strconv.Atoi(parent.line(t)))(t)))(t)
	p := Process{id: proc.Identity{PID: parent.Process.Pid}, witness: witness.id}
	if p.Gone() {
		t.Error("a live parent is gone")
	}
	check(t, parent.Process.Kill())
	check(t, p.Wait(patient(t), time.Millisecond))
	p.witness.Birth -= 2
	if p.Gone() {
		t.Error("a stranger with the witness's PID was believed")
	}
}

func TestWaitEndsWithItsContext(t *testing.T) {
	c, p := startIdle(t)
	check(t, c.Process.Signal(unix.SIGSTOP)) // a stop is not an exit
	for _, interval := range []time.Duration{time.Millisecond, math.MaxInt64} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		err := p.Wait(ctx, interval)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Wait with the interval %v: %v", interval, err)
		}
	}
}

func TestWaitRefusesBadIntervals(t *testing.T) {
	p := must(Find(os.Getpid()))(t)
	for _, interval := range []time.Duration{0, -time.Second} {
		if err := p.Wait(patient(t), interval); !errors.Is(err, os.ErrInvalid) {
			t.Errorf("Wait with the interval %v: %v", interval, err)
		}
	}
}

func TestWaitLeaksNoDescriptor(t *testing.T) {
	_, p := startIdle(t)
	open := func() (fds []int) {
		for fd := range 256 {
			if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil {
				fds = append(fds, fd)
			}
		}
		return fds
	}
	before := open()
	p.id.Birth -= 2
	check(t, p.Wait(patient(t), time.Millisecond))
	if after := open(); !slices.Equal(before, after) {
		t.Errorf("descriptors were %v and are %v", before, after)
	}
}

func TestAnotherProcessCanWait(t *testing.T) {
	c, p := startIdle(t)
	waiter := start(t, "wait", string(must(p.MarshalText())(t)))
	if got := waiter.line(t); got != "false" {
		t.Fatalf("Gone in the other process: %s", got)
	}
	check(t, c.Process.Kill())
	if got := waiter.line(t); got != "<nil>" {
		t.Errorf("Wait in the other process: %s", got)
	}
}

func TestTextRoundTrip(t *testing.T) {
	for _, want := range []Process{
		{}, must(Find(os.Getpid()))(t), {id: proc.Identity{PID: 7}}, {id: proc.Identity{PID: 7}, witness: self()},
	} {
		var got Process
		if err := got.UnmarshalText(must(want.MarshalText())(t)); err != nil || got != want {
			t.Errorf("%+v came back as %+v, %v", want, got, err)
		}
	}
}

func TestUnmarshalRefusesMalformedText(t *testing.T) {
	for _, text := range []string{
		"", "7", "7:1:0:0:true", "7:1:0:0:true,,,", "-7:1:0:0:true,,", "0:1:0:0:true,,",
		"4294967303:1:0:0:true,,", "7:-1:0:0:true,,", "7:1:0:0:truest,,", " 7:1:0:0:true,,",
	} {
		var p Process
		if err := p.UnmarshalText([]byte(text)); !errors.Is(err, os.ErrInvalid) || p != (Process{}) {
			t.Errorf("%q gave %+v, %v", text, p, err)
		}
	}
}

func TestUnmarshalRefusesAnotherBootOrNamespace(t *testing.T) {
	own := strings.Split(string(must(must(Find(os.Getpid()))(t).MarshalText())(t)), ",")
	for _, i := range []int{1, 2} {
		foreign := slices.Clone(own)
		foreign[i] = "elsewhere"
		err := new(Process).UnmarshalText([]byte(strings.Join(foreign, ",")))
		if known := own[i] != ""; (err != nil) != known {
			t.Errorf("%q, where ours is %q: %v", foreign, own, err)
		}
	}
}
