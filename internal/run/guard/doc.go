// Package guard ends a host's registered process groups when the host dies.
// docs/hosts.md gives the protocol.
package guard
