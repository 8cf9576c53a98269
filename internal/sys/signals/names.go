// Package signals names signals, and catches all of them for a process whose
// job is to pass them on.
//
// On Linux for amd64 and arm64 it installs a handler of its own. os/signal
// cannot tell Ctrl-C from kill -INT or the runtime's SIGURG from a user's, never
// delivers SIGPROF or signals 32 to 34, and takes over a millisecond to set up.
// Other targets use os/signal, with those limits.
package signals

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Real-time signals as glibc numbers them, and so as kill -l shows them.
const (
	realTimeMin = 34
	realTimeMax = 64
)

// Highest is the greatest signal number.
func Highest() syscall.Signal {
	if runtime.GOOS == "linux" {
		return realTimeMax
	}
	return 31
}

// Parse reads TERM, sigterm, 15 or RTMIN+3. It accepts 0, which is no signal.
func Parse(word string) (syscall.Signal, error) {
	name := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(word)), "SIG")
	if sig := unix.SignalNum("SIG" + name); sig != 0 {
		return sig, nil
	}
	if number, ok := parseNumber(name); ok && number <= int(Highest()) {
		return syscall.Signal(number), nil
	}
	return 0, fmt.Errorf("%q is not a signal; use a name such as TERM, or a number up to %d", word, Highest())
}

func parseNumber(name string) (int, bool) {
	small := func(digits string) (int, bool) {
		n, err := strconv.ParseUint(digits, 10, 8)
		return int(n), err == nil
	}
	switch {
	case name == "RTMIN":
		return realTimeMin, true
	case name == "RTMAX":
		return realTimeMax, true
	case strings.HasPrefix(name, "RTMIN+"):
		n, ok := small(name[len("RTMIN+"):])
		return realTimeMin + n, ok
	case strings.HasPrefix(name, "RTMAX-"):
		n, ok := small(name[len("RTMAX-"):])
		return realTimeMax - n, ok && realTimeMax-n >= realTimeMin
	}
	return small(name)
}

// Name gives SIGTERM for 15, and the number for a signal with no name.
func Name(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" {
		return name
	}
	return "signal " + strconv.Itoa(int(sig))
}

// Suspends reports whether sig is one of job control's catchable stop signals.
func Suspends(sig syscall.Signal) bool {
	return sig == unix.SIGTSTP || sig == unix.SIGTTIN || sig == unix.SIGTTOU
}

// Rewrite replaces one signal with another on its way to the command. A To of
// 0 drops it.
type Rewrite struct{ From, To syscall.Signal }

// Rewrites is a list of rules, of which the last that matches wins.
type Rewrites []Rewrite

// Apply returns what the command gets for sig.
func (r Rewrites) Apply(sig syscall.Signal) syscall.Signal {
	for _, rule := range slices.Backward(r) {
		if rule.From == sig {
			return rule.To
		}
	}
	return sig
}

// IsCrash reports whether a death by sig is a fault or an exceeded limit, and not
// someone's wish.
func IsCrash(sig syscall.Signal) bool {
	return slices.Contains([]syscall.Signal{
		unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS, unix.SIGXCPU, unix.SIGXFSZ,
	}, sig)
}
