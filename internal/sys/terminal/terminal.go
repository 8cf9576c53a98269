// Package terminal answers questions about the controlling terminal. It holds
// no descriptor between calls, since one would delay the terminal's EOF.
package terminal

import (
	"errors"
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
)

// with calls use with a descriptor of the controlling terminal, and reports
// whether there is one.
func with(use func(fd int)) bool {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		use(fd)
		return true
	}
	if errors.Is(err, unix.ENXIO) {
		return false
	}
	// A bare image may have a terminal and no /dev.
	for fd := range 3 {
		if _, err := foregroundGroup(fd); err == nil {
			use(fd)
			return true
		}
	}
	return false
}

// Status reports whether we have a controlling terminal, and whether our
// process group is in its foreground.
func Status() (attached, foreground bool) {
	attached = with(func(fd int) {
		group, err := foregroundGroup(fd)
		foreground = err == nil && group == ownGroup()
	})
	return attached, foreground
}

// SentToGroup reports whether the terminal sent this signal to our whole
// process group, so that every other member has had it too.
func SentToGroup(arrival signals.Arrival) bool {
	if arrival.Sender == signals.FromProcess {
		return false
	}
	known := arrival.Sender == signals.FromKernel
	switch arrival.Signal {
	case unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH, unix.SIGTSTP, kernel.StatusSignal:
		if known {
			return true
		}
		_, foreground := Status()
		return foreground
	case unix.SIGTTIN, unix.SIGTTOU:
		attached, _ := Status()
		return attached
	case unix.SIGHUP:
		// A hang-up goes to the session's leader alone, and to the foreground
		// group only once the leader has exited.
		session, _ := unix.Getsid(0)
		return known && session != os.Getpid()
	default:
		return false
	}
}

// Reclaim puts our process group back in the foreground if the group that is
// there has died without doing so, as a killed shell does.
func Reclaim() {
	with(func(fd int) {
		group, err := foregroundGroup(fd)
		if err != nil || group <= 1 || group == ownGroup() || !hasDied(group) {
			return
		}
		signals.WhileBlocked(unix.SIGTTOU, func() {
			_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, ownGroup())
		})
	})
}

// hasDied reports whether a process group has no live process. Signal 0 cannot tell
// that of zombies: macOS refuses it as it does for another user, and Linux accepts it.
func hasDied(group int) bool {
	if errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
		return true
	}
	table, err := proc.Table()
	members := slices.DeleteFunc(table, func(info proc.Info) bool { return info.PGID != group })
	// The group's processes may be hidden from us, or have just been reaped. macOS hides only zombies.
	if len(members) == 0 && (err != nil || kernel.System != kernel.MacOS) {
		return errors.Is(unix.Kill(-group, 0), unix.ESRCH)
	}
	return !slices.ContainsFunc(members, func(info proc.Info) bool { return !info.Zombie })
}

// Release gives the terminal up, so that another session can take it. The
// kernel answers a session's leader with SIGHUP and SIGCONT.
func Release() (released bool) {
	with(func(fd int) { released = kernel.DropTerminal(fd) == nil })
	return released
}

// HeldOn reports whether fd is our controlling terminal, with our process group
// in its foreground. Only then is it ours to give away.
func HeldOn(fd int) bool {
	group, err := foregroundGroup(fd)
	return err == nil && group == ownGroup()
}

// Pass moves the foreground from one process group to another, if the first has
// it. A caller in the background needs AllowBackgroundUse.
func Pass(from, to int) (passed bool) {
	with(func(fd int) {
		group, err := foregroundGroup(fd)
		passed = err == nil && group == from && unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, to) == nil
	})
	return passed
}

// AllowBackgroundUse lets us log to the terminal and call Pass from the
// background, where a caught SIGTTOU would restart the call for ever. Children
// would inherit this, so it must follow the spawn and signals.CatchRest.
func AllowBackgroundUse() { signal.Ignore(unix.SIGTTOU) }

func ownGroup() int {
	group, _ := unix.Getpgid(0)
	return group
}

func foregroundGroup(fd int) (int, error) {
	// macOS answers for a pipe or a socket too, with whoever gets its SIGIO.
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFCHR {
		return 0, unix.ENOTTY
	}
	return kernel.ForegroundGroup(fd)
}

// SaveModes returns a function that gives the terminal its present modes back, if
// our group is in the foreground then.
func SaveModes() (restore func()) {
	var modes *unix.Termios
	with(func(fd int) {
		if saved, err := unix.IoctlGetTermios(fd, getModes); err == nil {
			modes = saved
		}
	})
	return func() {
		with(func(fd int) {
			if modes != nil && HeldOn(fd) {
				_ = unix.IoctlSetTermios(fd, setModes, modes)
			}
		})
	}
}
