//go:build !(darwin || freebsd || openbsd || netbsd || model)

package fallback

import (
	"context"
	"errors"
	"time"
)

type queue struct{} //nolint:unused // Notifier holds one on every system //nolint:unused // Notifier has one on every system

func openQueue() (*Notifier, error) { return nil, errors.ErrUnsupported }

func (*Notifier) watchExit(int) error   { return errors.ErrUnsupported }
func (*Notifier) watchHangup(int) error { return errors.ErrUnsupported }
func (*Notifier) drain() []int          { return nil }
func (*Notifier) close() error          { return errors.ErrUnsupported }

func (Process) sleepUntilExit(context.Context, time.Duration) (gone bool) { return false }
