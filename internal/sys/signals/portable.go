//go:build darwin || freebsd || openbsd || netbsd || (linux && (fallback || !(amd64 || arm64)))

package signals

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// OwnHandler says that this build does without os/signal. Suspend then needs no
// SIGCONT from anyone in order to notice input.
const OwnHandler = false

// caught has a channel for the signals that must never be lost, and one for
// the rest, because os/signal drops what does not fit.
var caught struct{ vital, other chan os.Signal }

func wakePipe() (ends [2]int, err error) {
	if err := unix.Pipe(ends[:]); err != nil {
		return ends, err
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	return ends, errors.Join(unix.SetNonblock(ends[0], true), unix.SetNonblock(ends[1], true))
}

func catchUnlessIgnored() {
	caught.vital, caught.other = make(chan os.Signal, 256), make(chan os.Signal, 256)
	for sig := syscall.Signal(1); sig <= Highest(); sig++ {
		if isIgnored(sig) {
			ignored |= bit(sig)
		} else {
			catch(sig)
		}
	}
	go func() {
		for {
			var got os.Signal
			select {
			case got = <-caught.vital:
			case got = <-caught.other:
			}
			switch got := got.(type) {
			case barrier:
				close(got)
			case syscall.Signal:
				// Our own log writes raise these two, and nothing says whose they are.
				if got != unix.SIGPIPE && got != unix.SIGXFSZ {
					counts[got][FromUnknown].Add(1)
					wake(got)
				}
			}
		}
	}()
}

// barrier is closed once the signals queued before it have been counted.
type barrier chan struct{}

func (barrier) String() string { return "barrier" }
func (barrier) Signal()        {}

// CatchRest also catches the signals that were ignored for the child's sake,
// since the child may have changed its mind about them.
func CatchRest() {
	for sig := syscall.Signal(1); sig <= Highest(); sig++ {
		if WasIgnored(sig) {
			catch(sig)
		}
	}
	ignoreWithheld()
}

func catch(sig syscall.Signal) {
	switch sig {
	case unix.SIGKILL, unix.SIGSTOP, unix.SIGURG: // the runtime sends itself SIGURG
	case unix.SIGTERM, unix.SIGINT, unix.SIGCHLD:
		signal.Notify(caught.vital, sig)
	default:
		signal.Notify(caught.other, sig)
	}
}

// KeepOrder does nothing, as os/signal keeps no order.
func KeepOrder() {}

// Uncatch does nothing, as os/signal cannot give a default action back.
func Uncatch() {}

// Ignore ignores sig, in a process that is about to exec.
func Ignore(sig syscall.Signal) { signal.Ignore(sig) }

// Suspend stops this process until it is continued, unless there is input
// or a signal to deal with first. It uses SIGSTOP, as os/signal cannot give a default action back.
func Suspend(_ syscall.Signal, socket int) (stopped bool) {
	if hasInput(socket) || hasInput(int(wakeRead)) {
		return false
	}
	continued, counted := make(chan os.Signal, 1), make(barrier)
	signal.Notify(continued, unix.SIGCONT)
	_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
	select {
	case <-continued:
	case <-time.After(100 * time.Millisecond): // a new stop signal has cancelled it
	}
	signal.Stop(continued) // returns once the runtime has handed on all that it had
	caught.other <- counted
	<-counted
	// SIGCONT cancels the stop signals that the kernel holds, but not those that
	// were caught just before. Passed on now, they would stop the command again.
	for _, sig := range []syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		counts[sig][FromUnknown].Store(0)
	}
	return true
}

// WhileBlocked runs f with sig out of the way.
func WhileBlocked(sig syscall.Signal, f func()) {
	signal.Ignore(sig)
	f()
	catch(sig)
}

// Die ends this process by sig, with no core file. It returns if sig was ignored at our start.
func Die(sig syscall.Signal) {
	if WasIgnored(sig) {
		return
	}
	if sig != unix.SIGINT && sig != unix.SIGTERM && sig != unix.SIGHUP && sig != unix.SIGKILL {
		// The runtime would ignore the others or print a trace, and only an exec
		// takes its handlers away.
		script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", sig, 128+sig)
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
		return
	}
	signal.Reset(sig)
	Raise(sig)
	time.Sleep(time.Second) // another thread may be the one that takes it
}
