//go:build linux || darwin || freebsd || openbsd || netbsd

package early

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/sys/signals"
)

func parseDescriptor(value string) (int, error) {
	return flags.Number(value, "a descriptor", 0, math.MaxInt32)
}

func parseStatusDescriptor(value string) (int, error) {
	return flags.Number(value, "a descriptor that the command can do without", 3, math.MaxInt32)
}

// ParseExitCode reads an exit status.
func ParseExitCode(value string) (int, error) { return flags.Number(value, "an exit status", 0, 255) }

func parsePattern(value string) (string, error) {
	if value == "" {
		return "", errors.New("an empty pattern would spare everything; give a regular expression")
	}
	return value, nil
}

func parseInterval(value string) (time.Duration, error) {
	interval, err := flags.Duration(value)
	if err == nil && interval < time.Millisecond {
		err = fmt.Errorf("%q is too short; use 1ms or more", value)
	}
	return interval, err
}

// ParseRewrite reads FROM:TO.
func ParseRewrite(value string) (rule signals.Rewrite, err error) {
	from, to, found := strings.Cut(value, ":")
	if !found {
		return rule, fmt.Errorf("%q is not a pair of signals; write FROM:TO, such as TERM:QUIT", value)
	}
	if rule.From, err = parseForwarded(from); err != nil {
		return rule, err
	}
	rule.To, err = signals.Parse(to)
	return rule, err
}

func parseForwarded(value string) (syscall.Signal, error) {
	sig, err := signals.Parse(value)
	if err == nil && slices.Contains([]syscall.Signal{0, syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGCHLD}, sig) {
		err = fmt.Errorf("%s is never forwarded, so it cannot be rewritten or passed; name another signal", signals.Name(sig))
	}
	return sig, err
}
