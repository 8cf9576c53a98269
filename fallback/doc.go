// Package fallback notices that a process has exited on systems that have no
// pidfd or parent-death signal: macOS, the BSDs, and old or locked-down Linux.
//
// A [Process] is a PID together with its create time, so a PID that has been
// handed out again is not mistaken for the process that first had it. Create
// times are compared in a form that does not move when the clock is set.
//
// A [Notifier] uses kqueue to say when to look. It never replaces the check:
// only [Process.Gone] decides.
//
// The package compiles everywhere. On a system other than Linux, macOS,
// FreeBSD, OpenBSD and NetBSD, [Find] returns [errors.ErrUnsupported].
package fallback
