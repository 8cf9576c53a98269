package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// DirectoryVariable names a directory to use in place of the usual ones.
const DirectoryVariable = "DIEWITH_STATE_DIR"

// Directories lists where records may be. Runs write to the first. MCP hosts
// strip the environment, so a run and a shell may disagree on which that is,
// and readers look in all.
func Directories() []string {
	if dir := os.Getenv(DirectoryVariable); dir != "" {
		// Abs also drops a trailing slash, with which opening the directory would follow a link.
		if absolute, err := filepath.Abs(dir); err == nil {
			dir = absolute
		}
		return []string{dir}
	}
	var dirs []string
	if runtimeDir := os.Getenv("XDG_RUNTIME_DIR"); isOwnDirectory(runtimeDir) {
		dirs = append(dirs, filepath.Join(runtimeDir, "diewith"))
	}
	// TMPDIR is passed over, since it too depends on who started us.
	user := strconv.Itoa(os.Geteuid())
	dirs = append(dirs, temporaryDirectories("diewith-"+user)...)
	if usual := "/run/user/" + user; !slices.Contains(dirs, usual+"/diewith") && isOwnDirectory(usual) {
		dirs = append(dirs, usual+"/diewith")
	}
	return dirs
}

// temporaryDirectories lists the places that do not depend on the environment.
func temporaryDirectories(name string) []string {
	cleaned, lasting := "/tmp/"+name, "/var/tmp/"+name
	switch {
	case kernel.System != kernel.MacOS:
		return []string{cleaned}
	case kernel.MayWrite("/var/tmp"):
		// macOS removes what has lain in /tmp for three days, and runs last longer.
		return []string{lasting, cleaned}
	default:
		return []string{cleaned, lasting} // a sandbox
	}
}

// isOwnDirectory is false for the XDG_RUNTIME_DIR that su hands on. A ledger
// made there would lock its real owner out.
func isOwnDirectory(path string) bool {
	var st unix.Stat_t
	return filepath.IsAbs(path) && unix.Stat(path, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR && int(st.Uid) == os.Geteuid()
}

// OpenPrivateDirectory opens a directory that only this user may write to, and
// refuses any other. With create, it makes the directory if there is none.
func OpenPrivateDirectory(dir string, create bool) (fd int, err error) {
	if create {
		if err := makeDirectory(dir); err != nil {
			return -1, err
		}
	}
	return openDirectory(dir)
}

// makeDirectory leaves whatever is there already for openDirectory to judge.
func makeDirectory(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	switch err := os.Mkdir(dir, 0o700); {
	case errors.Is(err, os.ErrExist):
		return nil
	case err != nil:
		return err
	}
	// A strict umask must not lock us out of our own directory.
	_ = os.Chmod(dir, 0o700)
	return nil
}

// openDirectory opens a ledger directory, and refuses one in which anyone else
// could plant a record: records say whom to kill.
func openDirectory(dir string) (int, error) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	var st unix.Stat_t
	var fault string
	switch {
	case err != nil && unix.Lstat(dir, &st) != nil:
		return -1, &os.PathError{Op: "open", Path: dir, Err: err}
	case err != nil && st.Mode&unix.S_IFMT == unix.S_IFLNK:
		fault = "is a link"
	case err != nil && int(st.Uid) == os.Geteuid():
		return -1, &os.PathError{Op: "open", Path: dir, Err: err}
	case err != nil || unix.Fstat(fd, &st) != nil || int(st.Uid) != os.Geteuid():
		fault = "belongs to another user"
	case st.Mode&0o077 != 0:
		fault = "is open to other users"
	default:
		return fd, nil
	}
	if err == nil {
		_ = unix.Close(fd)
	}
	return -1, fmt.Errorf("%w: %s %s; make it a directory of your own with mode 700, or set %s to one",
		errRefused, dir, fault, DirectoryVariable)
}

var errRefused = errors.New("the ledger's directory is refused")

// IsRefusal reports whether err is about a directory that is not safe to use.
func IsRefusal(err error) bool { return errors.Is(err, errRefused) }

// StateDirectories lists where the files that outlast a boot may be: under XDG_STATE_HOME if
// that is set, and then in the usual place. A service and a shell may disagree on the variable.
func StateDirectories() (dirs []string) {
	for _, state := range []string{os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state")} {
		if filepath.IsAbs(state) {
			dirs = append(dirs, filepath.Join(state, "diewith"))
		}
	}
	return slices.Compact(dirs)
}
