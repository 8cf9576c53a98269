//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/diewith/diewith/fallback"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/pidfd"
)

// watchParent pins the parent. wait returns nil once it has died, and must be
// called, as it releases what was opened.
func watchParent() (wait func(context.Context) error, err error) {
	parent := kernel.Getppid()
	if parent == 0 {
		return func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}, nil
	}
	waitForExit, exited, release, err := pin(parent)
	if errors.Is(err, os.ErrProcessDone) {
		return func(context.Context) error { return nil }, nil
	} else if err != nil {
		return nil, fmt.Errorf("diewith: watch the parent: %w", err)
	}
	died := func() bool { return kernel.Getppid() != parent && (!proc.DebuggersReparent() || exited()) }
	return func(ctx context.Context) error {
		defer release()
		// Ancestry decides. The wait only says when to look, and if it fails or
		// is early, this polls.
		for !died() {
			_ = waitForExit(ctx)
			if died() {
				break
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(watch.DefaultPollInterval):
			}
		}
		return nil
	}, nil
}

// pin gives no exited with a pidfd, as Linux's debuggers do not reparent.
func pin(pid int) (waitForExit func(context.Context) error, exited func() bool, release func(), _ error) {
	if platform.CheckPidfd() == nil {
		handle, err := pidfd.Open(pid)
		return handle.Wait, nil, func() { _ = handle.Close() }, err
	}
	process, err := fallback.Find(pid)
	return func(ctx context.Context) error {
		// A parent that cannot be read seems alive as a zombie, so look up often.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return process.Wait(ctx, watch.DefaultPollInterval)
	}, process.Gone, func() {}, err
}
