package spawn

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Exit statuses for a command that was not started. The last two are the shell's.
const (
	ExitUsage         = 2
	ExitFailure       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

// Failure is why a command was not started.
type Failure struct { //nolint:errname // it is part of a result, and only also an error
	Code int
	// Errno is 0 if no system call was the cause.
	Errno syscall.Errno
	Text  string
}

func (f Failure) Error() string { return f.Text }

// FailureOf returns the Failure in err. Any other error is diewith's own.
func FailureOf(err error) Failure {
	if failure, ok := errors.AsType[Failure](err); ok {
		return failure
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return Failure{ExitFailure, errno, err.Error()}
}

// Explain turns an error of Search into a Failure that names the remedy.
func Explain(file string, err error) Failure {
	errno, _ := errors.AsType[syscall.Errno](err)
	var st unix.Stat_t
	switch {
	case missing(err) && strings.Contains(file, "/") && unix.Stat(file, &st) == nil:
		return Failure{ExitNotFound, errno, file + ": its interpreter was not found; check its #! line, or that its dynamic loader is installed"}
	case missing(err):
		return Failure{ExitNotFound, errno, file + ": command not found; check the name and PATH"}
	case errno == unix.EACCES:
		return Failure{ExitNotExecutable, errno, fmt.Sprintf("%s: %v; it must be a file with execute permission", file, err)}
	case errno == unix.EAGAIN, errno == unix.ENOMEM, errno == unix.EMFILE:
		return Failure{ExitFailure, errno, fmt.Sprintf("cannot start %s: %v; raise the limit on processes, memory or open files", file, err)}
	}
	return Failure{ExitNotExecutable, errno, fmt.Sprintf("%s: cannot be executed: %v", file, err)}
}
