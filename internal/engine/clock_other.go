//go:build linux || darwin || freebsd || openbsd

package engine

import "golang.org/x/sys/unix"

const clockMonotonic = unix.CLOCK_MONOTONIC
