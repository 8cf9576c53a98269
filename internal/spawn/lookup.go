package spawn

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// defaultPath is what glibc's execvp searches when PATH is unset.
const defaultPath = "/bin:/usr/bin"

// Search runs file as execvp would, which os/exec does not: it takes "." in
// PATH, and gives a script with no #! line to the shell. exec tries one path.
func Search(file string, args, environment []string, exec func(path string, args []string) error) error {
	try := func(path string) error {
		err := exec(path, args)
		if errors.Is(err, unix.ENOEXEC) && exec("/bin/sh", append([]string{"/bin/sh", path}, args[1:]...)) == nil {
			return nil
		}
		return err
	}
	if file == "" || strings.Contains(file, "/") {
		return try(file)
	}
	var failure error = unix.ENOENT
	for dir := range strings.SplitSeq(searchPath(environment), ":") {
		path := file
		if dir != "" {
			path = dir + "/" + file
		}
		// A stat costs far less than a fork that is bound to fail.
		var st unix.Stat_t
		err := unix.Stat(path, &st)
		if err == nil {
			err = try(path)
		} else if errors.Is(err, unix.EACCES) {
			continue // a directory that we may not search hides no known command
		}
		switch {
		case errors.Is(err, unix.EACCES):
			failure = err
		case !missing(err):
			return err
		}
	}
	return failure
}

func searchPath(environment []string) string {
	for _, entry := range environment {
		if path, found := strings.CutPrefix(entry, "PATH="); found {
			return path
		}
	}
	return defaultPath
}

func missing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ESTALE)
}

// Exit statuses for a command that could not be started, as shells give them.
const (
	ExitFailure       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

// Explain turns an error of Search into an exit status, and a message that
// names the remedy.
func Explain(file string, err error) (int, error) {
	var st unix.Stat_t
	hasPath := strings.Contains(file, "/")
	switch {
	case missing(err) && hasPath && unix.Stat(file, &st) == nil:
		return ExitNotFound, fmt.Errorf("%s: its interpreter was not found; check its #! line, or that its dynamic loader is installed", file)
	case missing(err):
		return ExitNotFound, fmt.Errorf("%s: command not found; check the name and PATH", file)
	case errors.Is(err, unix.EACCES):
		return ExitNotExecutable, fmt.Errorf("%s: %w; it must be a file with execute permission", file, err)
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.ENOMEM), errors.Is(err, unix.EMFILE):
		return ExitFailure, fmt.Errorf("cannot start %s: %w; raise the limit on processes, memory or open files", file, err)
	}
	return ExitNotExecutable, fmt.Errorf("%s: cannot be executed: %w", file, err)
}
