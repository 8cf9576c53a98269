package diewith

import (
	"context"
	"errors"
)

// ErrParentDied is the [context.Cause] of a context from [WithParent] that the
// parent's death has cancelled.
var ErrParentDied = errors.New("the parent process has died")

// WithParent returns a context that is cancelled when this process's parent
// dies, and not when one of its threads exits. It needs no [Init]. Call cancel to
// stop watching.
//
// Call it early: once a parent has died, the process that adopted us looks
// just like it. A parent outside our PID namespace cannot be watched, and
// never cancels the context.
func WithParent(ctx context.Context) (_ context.Context, cancel context.CancelFunc, _ error) {
	wait, err := watchParent()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancelCause := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if wait(ctx) == nil {
			cancelCause(ErrParentDied)
		}
	}()
	return ctx, func() {
		cancelCause(nil)
		<-stopped
	}, nil
}
