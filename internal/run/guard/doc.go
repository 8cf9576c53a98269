// Package guard ends a host's registered process groups when the host dies.
//
// The host is the guard's nearest ancestor in the host's group. It is watched, so
// that a forked child which holds the pipe open cannot hide its death. Each group is
// pinned as its line is read (see tree.Group), so a later one with the same number
// gets no signal.
package guard
