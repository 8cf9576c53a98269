//go:build linux || darwin || freebsd || openbsd

package tree

import "golang.org/x/sys/unix"

const clockMonotonic = unix.CLOCK_MONOTONIC
