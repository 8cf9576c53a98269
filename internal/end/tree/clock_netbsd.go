package tree

// clockMonotonic is CLOCK_MONOTONIC of sys/time.h, which x/sys lacks for NetBSD.
const clockMonotonic = 3
