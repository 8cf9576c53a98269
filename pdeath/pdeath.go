// Package pdeath asks Linux to send a process a signal when its parent dies.
//
// The kernel ties this to threads at both ends. The request belongs to the
// thread that made it, and the signal comes when the parent's spawning thread
// exits, even if the rest of the parent lives. Go ends a thread whenever a
// locked goroutine returns, so this package works on one thread that it keeps
// for the life of the process. For a parent that takes no such care, treat the
// signal as a hint and confirm it with [os.Getppid].
//
// On other systems, errors wrap [errors.ErrUnsupported].
package pdeath

import (
	"os/exec"
	"syscall"
)

// Set asks for sig when this process's parent dies; 0 withdraws the request.
// A parent that died earlier sends nothing, so compare [os.Getppid] afterwards
// with the parent that you expected. A change of user ID clears the request.
func Set(sig syscall.Signal) error { return set(sig) }

// Start starts cmd so that it gets sig when this process dies, and not before.
// Only cmd itself is covered, not its descendants, and not if it is setuid.
func Start(cmd *exec.Cmd, sig syscall.Signal) error { return start(cmd, sig) }
