//go:build darwin || freebsd || openbsd || netbsd

package subreaper

// On these systems syscall.WaitStatus reads a stop by SIGSTOP as a
// continuation, and a real continuation as something else, so Reap asks for
// none.
const waitContinued = 0
