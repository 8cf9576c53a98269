//go:build linux && (amd64 || arm64) && !fallback

package signals

import (
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// OwnHandler says that this build does without os/signal. Suspend then needs no
// SIGCONT from anyone in order to notice input.
const OwnHandler = true

// action is the kernel's struct sigaction.
type action struct {
	handler  uintptr
	flags    uint64
	restorer uintptr
	mask     uint64
}

const (
	handlerDefault = 0
	handlerIgnore  = 1

	flagSigInfo  = 0x4
	flagRestorer = 0x04000000
	flagOnStack  = 0x08000000 // goroutine stacks are too small for a signal frame
	flagRestart  = 0x10000000
)

// faultSignals is the mask of SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV and SIGSYS,
// which a thread must never block.
const faultSignals = 0x400004d8 //nolint:unused // the handler uses it

// The handler reads these.
var (
	// ownPID marks the signals that we cause ourselves, which are dropped: the
	// runtime's SIGURG, and SIGPIPE from a log write.
	ownPID int32
	// faultHandlers holds the runtime's handler for each signal that the
	// processor can raise, so that a real fault is still a Go panic.
	faultHandlers [realTimeMax + 1]uintptr
)

// entryPoints returns the addresses of the handler and of its way back.
func entryPoints() (handler, restorer uintptr)

func wakePipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK)
	return ends, err
}

func catchUnlessIgnored() {
	ownPID = int32(os.Getpid())
	for _, sig := range []syscall.Signal{unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV} {
		faultHandlers[sig] = swapAction(sig, nil).handler
	}
	for sig := syscall.Signal(1); sig <= realTimeMax; sig++ {
		if catch(sig).handler == handlerIgnore {
			ignored |= bit(sig)
			swapAction(sig, &action{handler: handlerIgnore})
		}
	}
}

// CatchRest also catches the signals that were ignored or blocked for the
// child's sake, since the child may have changed its mind about them.
func CatchRest() {
	for sig := syscall.Signal(1); sig <= realTimeMax; sig++ {
		if WasIgnored(sig) {
			catch(sig)
		}
	}
	// Only this thread unblocks the signals. One is enough, as it never exits.
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
}

// silenced lists the threads that KeepOrder has dealt with.
var silenced []int

// KeepOrder leaves one thread to take all signals. With several, one that has taken
// SIGTSTP can be overtaken by another that takes the SIGCONT after it. Children
// could inherit the others' masks, so it must follow every spawn and CatchRest.
// The caller must be locked to its thread, and should repeat the call now and then,
// as the runtime may start another.
func KeepOrder() {
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	if proc.Check() != nil {
		return
	}
	threads, _ := proc.NumberedEntries("/proc/self/task")
	own := unix.Gettid()
	for _, thread := range threads {
		if thread != own && !slices.Contains(silenced, thread) {
			silenced = append(silenced, thread)
			_ = unix.Tgkill(int(ownPID), thread, realTimeMax) // see the handler
		}
	}
}

// Uncatch gives their default actions back to the signals that the runtime would
// swallow or act on late, in a process that is about to exec.
func Uncatch() {
	for _, sig := range []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		if swapAction(sig, nil).handler != handlerIgnore {
			swapAction(sig, &action{handler: handlerDefault})
		}
	}
}

// Ignore ignores sig, in a process that is about to exec.
func Ignore(sig syscall.Signal) { swapAction(sig, &action{handler: handlerIgnore}) }

// Suspend stops this process as job control would, until it is continued or
// the socket has input. It reports false if it did not stop, because there was
// input or a signal to deal with first.
func Suspend(sig syscall.Signal, socket int) (stopped bool) {
	if !Suspends(sig) {
		sig = unix.SIGTSTP // SIGSTOP cannot be held pending, as below
	}
	// Have the kernel send SIGCONT on input. That also cancels a pending stop.
	flags, _ := unix.FcntlInt(uintptr(socket), unix.F_GETFL, 0)
	_, _ = unix.FcntlInt(uintptr(socket), unix.F_SETOWN, int(ownPID))
	_, _ = unix.FcntlInt(uintptr(socket), unix.F_SETSIG, int(unix.SIGCONT))
	_, _ = unix.FcntlInt(uintptr(socket), unix.F_SETFL, flags|unix.O_ASYNC)
	swapAction(sig, &action{handler: handlerDefault})
	WhileBlocked(sig, func() {
		_ = unix.Tgkill(int(ownPID), unix.Gettid(), sig)
		stopped = !hasInput(socket) && !hasInput(int(wakeRead))
		if !stopped {
			swapAction(sig, &action{handler: handlerIgnore}) // discards it
		}
	})
	catch(sig)
	_, _ = unix.FcntlInt(uintptr(socket), unix.F_SETFL, flags)
	return stopped
}

// WhileBlocked runs f on a thread that has sig blocked.
func WhileBlocked(sig syscall.Signal, f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var set, old unix.Sigset_t
	set.Val[0] = bit(sig)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &set, &old)
	f()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
}

// Die ends this process by sig, with no core file. It returns if sig is not fatal.
func Die(sig syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core handler would ignore a limit of 0
	runtime.LockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	swapAction(sig, &action{handler: handlerDefault})
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
}

func catch(sig syscall.Signal) (old action) {
	handler, restorer := entryPoints()
	return swapAction(sig, &action{
		handler:  handler,
		flags:    flagSigInfo | flagRestorer | flagOnStack | flagRestart,
		restorer: restorer,
		mask:     ^uint64(0),
	})
}

// swapAction fails only for SIGKILL and SIGSTOP, and then changes nothing.
func swapAction(sig syscall.Signal, next *action) (old action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}
