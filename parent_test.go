//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"context"
	"errors"
	"syscall"
	"testing"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/test/testbed"
)

func TestContextIsCancelledByTheParentsDeathAndNotByItsThreads(t *testing.T) {
	b := testbed.New(t)
	// The spawning thread exits at a line on stdin, which the server leaves to it.
	p := b.Start(testbed.Act("thread [ launch line ] say spent hold", role("server")...)...)
	server := b.Pin(p.Expect("watching").PID)
	p.Send("")
	p.Expect("spent")
	server.Signal(syscall.SIGUSR1)
	p.Expect("live-true")
	p.Signal(syscall.SIGKILL)
	if result := p.Finish(); result.Stdout != diewith.ErrParentDied.Error() {
		t.Errorf("the cause is %q%s", result.Stdout, p)
	}
}

func TestCancellingReleasesTheWatch(t *testing.T) {
	h := newHost(t)
	ctx, cancel, err := diewith.WithParent(t.Context())
	h.Check(err)
	h.Check(ctx.Err())
	cancel()
	cancel()
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		t.Errorf("the cause is %v", cause)
	}
	h.wantNothingLeft()
}
