//go:build model

package kernel

import (
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// model is "macos", "macos13", "sandbox" or "openbsd". The linker sets it, since a
// command may clear the environment.
var model = "macos"

// System names the kernel that is modelled.
var System = map[string]string{"macos": MacOS, "macos13": MacOS, "sandbox": MacOS, "openbsd": OpenBSD}[model]

// sandboxed applies the rules of Codex's profile. Every process counts as being
// inside the same sandbox.
func sandboxed() bool { return model == "sandbox" }

// StatusSignal stands in for SIGINFO. A test sends it as a terminal would.
const StatusSignal = unix.SIGPWR

// Getppid names a debugger that has attached.
func Getppid() int {
	if own, err := readTask(os.Getpid()); err == nil && own.tracer != 0 {
		return own.tracer
	}
	return os.Getppid()
}

// Getsid fails on OpenBSD once the session's leader has exited.
func Getsid(pid int) (int, error) {
	if err := mayAskAbout(pid); err != nil {
		return -1, err
	}
	session, err := unix.Getsid(pid)
	if err == nil && System == OpenBSD && !hasLeader(session) {
		return -1, unix.ESRCH
	}
	return session, err
}

// Getpgid is getpgid(2).
func Getpgid(pid int) (int, error) {
	if err := mayAskAbout(pid); err != nil {
		return -1, err
	}
	return unix.Getpgid(pid)
}

// mayAskAbout finds no zombie, and on OpenBSD refuses other sessions.
func mayAskAbout(pid int) error {
	if pid == 0 {
		return nil
	}
	if t, err := readStat(pid); err == nil && t.zombie {
		return unix.ESRCH
	}
	ours, _ := unix.Getsid(0)
	if theirs, err := unix.Getsid(pid); err == nil && theirs != ours && System == OpenBSD {
		return unix.EPERM
	}
	return nil
}

// ForegroundGroup succeeds on a pipe on macOS, and gives who gets its SIGIO.
func ForegroundGroup(fd int) (int, error) {
	var st unix.Stat_t
	if System == MacOS && unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFIFO {
		return 0, nil
	}
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return int(int32(group)), err
}

// DropTerminal is refused to a session's leader.
func DropTerminal(fd int) error {
	if session, _ := unix.Getsid(0); session == os.Getpid() {
		return unix.EINVAL
	}
	return unix.IoctlSetInt(fd, unix.TIOCNOTTY, 0)
}

// AcceptsConnections is refused on macOS.
func AcceptsConnections(fd int) (bool, error) {
	if System == MacOS {
		return false, unix.ENOPROTOOPT
	}
	listening, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
	return listening != 0, err
}

// MayWrite allows the sandbox only /tmp.
func MayWrite(dir string) bool {
	return (!sandboxed() || strings.HasPrefix(dir+"/", "/tmp/")) && unix.Access(dir, unix.W_OK) == nil
}

// Sysctl answers from /proc, in the modelled kernel's own formats.
func Sysctl(name string, args ...int) ([]byte, error) {
	if err := checkMount(); err != nil {
		return nil, err
	}
	if System == OpenBSD {
		return openBSDSysctl(name, args)
	}
	return macOSSysctl(name, args)
}

// HighestPID is Linux's own.
func HighestPID() int { return pidMax() }

// PossiblePIDs leaves out the vacant numbers, of which Linux may have millions.
func PossiblePIDs() iter.Seq[int] { return slices.Values(livePIDs()) }

// BootTime is whole seconds, as /proc gives it.
func BootTime() (time.Time, error) { return bootTime(), nil }

// Uptime reads the clock by which Linux dates a fork.
func Uptime() time.Duration {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // fails only for an unknown clock
	return time.Duration(uptime.Nano())
}

// WallClock agrees with the start times, and so may be up to a second slow.
func WallClock() time.Time { return bootTime().Add(Uptime()) }

// ForkClockLag is one tick of Linux's start times. The real kernels' are finer.
func ForkClockLag() time.Duration { return tick }
