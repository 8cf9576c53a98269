package watcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/ledger"
)

// A watcher holds a lock on a file in each of the ledger's directories, since a service
// and a shell may disagree on which comes first. The kernel releases the locks when the
// watcher dies, and says who holds them.
const (
	lockName = "watcher.lock"
	// dryRunMark is the content of the file of a watcher that ends nothing.
	dryRunMark = "dry run\n"
)

// ErrRunning says that this user has a watcher already.
var ErrRunning = errors.New("a watcher is already running")

// Instance is a running watcher.
type Instance struct {
	// PID is 0 if the watcher is in another PID namespace.
	PID    int
	DryRun bool
}

// Running returns this user's watcher, if there is one. A watcher must not call it, as to
// close any descriptor of a file releases the process's lock on that file.
func Running() (Instance, bool) {
	for _, dir := range ledger.Directories() {
		file, err := openLock(dir, false)
		if err != nil {
			continue
		}
		instance, found := holderOf(file)
		_ = file.Close()
		if found {
			return instance, true
		}
	}
	return Instance{}, false
}

func holderOf(file *os.File) (Instance, bool) {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	content, _ := io.ReadAll(file) // only a dry run has any
	return Instance{PID: int(lock.Pid), DryRun: string(content) == dryRunMark}, err == nil && lock.Type != unix.F_UNLCK
}

func openLock(dir string, create bool) (*os.File, error) {
	directory, err := ledger.OpenPrivateDirectory(dir, create)
	if err != nil {
		return nil, err
	}
	defer unix.Close(directory)
	flags := unix.O_RDWR | unix.O_NOFOLLOW | unix.O_CLOEXEC
	if create {
		flags |= unix.O_CREAT
	}
	path := filepath.Join(dir, lockName)
	fd, err := unix.Openat(directory, lockName, flags, 0o600)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// becomeTheWatcher fails if there is another, or if no directory can be used.
func becomeTheWatcher(dryRun bool) (release func(), _ error) {
	var (
		held     []*os.File
		failures []error
	)
	release = func() {
		for _, file := range held {
			_ = file.Close()
		}
	}
	for _, dir := range ledger.Directories() {
		file, err := lockIn(dir, dryRun)
		switch {
		case errors.Is(err, ErrRunning):
			release()
			return nil, err
		case err != nil:
			failures = append(failures, err)
		default:
			held = append(held, file)
		}
	}
	if len(held) == 0 {
		return nil, errors.Join(failures...)
	}
	return release, nil
}

func lockIn(dir string, dryRun bool) (*os.File, error) {
	file, err := openLock(dir, true)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		other, _ := holderOf(file)
		err = fmt.Errorf("%w, as process %d, and each user needs only one", ErrRunning, other.PID)
	}
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil && dryRun {
		_, err = file.WriteString(dryRunMark)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
