// Package spawn starts a command the way that a shell would, and then lets go
// of what only the command should hold.
package spawn

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// defaultPath is what glibc's execvp searches when PATH is unset.
const defaultPath = "/bin:/usr/bin"

// Search runs file as execvp would, which os/exec does not: it takes "." in
// PATH, and gives a script with no #! line to the shell. exec tries one path.
func Search(file string, args, environment []string, exec func(path string, args []string) error) error {
	return SearchPath(file, environment, func(path string) error {
		err := exec(path, args)
		if !errors.Is(err, unix.ENOEXEC) {
			return err
		}
		if shellErr := exec("/bin/sh", append([]string{"/bin/sh", path}, args[1:]...)); shellErr != nil {
			return err
		}
		return nil
	})
}

// SearchPath calls try with each path that file may stand for, until one works.
func SearchPath(file string, environment []string, try func(path string) error) error {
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

// CheckExecutable gives the error that an exec of path would, if the file is missing
// or may not be run, or its #! line names such a file.
func CheckExecutable(path string) error {
	if err := mayExecute(path); err != nil {
		return err
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil //nolint:nilerr // a binary need not be readable
	}
	defer unix.Close(fd)
	var head [256]byte
	n, _ := unix.Read(fd, head[:])
	line, isScript := strings.CutPrefix(string(head[:max(n, 0)]), "#!")
	line = strings.TrimLeft(line, " \t")
	if end := strings.IndexAny(line, " \t\n"); isScript && end > 0 {
		return mayExecute(line[:end])
	}
	return nil
}

func mayExecute(path string) error {
	var st unix.Stat_t
	if unix.Stat(path, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFREG {
		return unix.EACCES
	}
	return unix.Access(path, unix.X_OK)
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
