package subreaper

import "golang.org/x/sys/unix"

const waitContinued = unix.WCONTINUED
