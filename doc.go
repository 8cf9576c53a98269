// Package diewith ties process trees to the life of a Go program.
//
// A host starts commands with [Start], [Wrap] or a [Group], and gets what the
// diewith command gives: every descendant gets SIGTERM, a grace period and
// SIGKILL when the command exits or the host dies, even by SIGKILL. No binary
// needs installing, because the host's own is run again to do the watching.
// That is why the host must call [Init] first in main.
//
// The host itself is left as it was. It does not become a subreaper, no signal
// is caught, and no child is waited for but those started here.
//
// A server that should exit with its parent needs only [WithParent].
//
// It works on Linux, macOS, FreeBSD, OpenBSD and NetBSD. Elsewhere it compiles,
// and errors wrap [errors.ErrUnsupported].
package diewith
