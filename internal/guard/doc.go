// Package guard ends a host's registered process groups when the host dies.
// docs/guard.md gives the protocol.
package guard
