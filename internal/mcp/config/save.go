package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// CheckWritable says why Save would refuse, so that the user is not asked in vain.
func (c *Change) CheckWritable() error {
	_, _, err := c.target()
	return err
}

// target returns the file behind any symbolic links, if it may be replaced.
func (c *Change) target() (string, fs.FileInfo, error) {
	path, err := filepath.EvalSymlinks(c.Path)
	info, errStat := os.Stat(path)
	if err = cmp.Or(err, errStat); err != nil {
		return "", nil, fmt.Errorf("%s: cannot be replaced: %w", c.Path, pathless(err))
	}
	switch links := info.Sys().(*syscall.Stat_t).Nlink; {
	// A rename would succeed all the same, and so would anything that root does.
	case info.Mode()&0o222 == 0 || unix.Access(path, unix.W_OK) != nil:
		err = errors.New("it is read-only; make it writable, or change whatever generates it")
	case unix.Access(filepath.Dir(path), unix.W_OK) != nil:
		err = fmt.Errorf("it cannot be replaced in one step, as %s is read-only; make that writable", filepath.Dir(path))
	case links > 1:
		err = fmt.Errorf("it has %d hard links, which replacing it would split; make the others symbolic links", links)
	default:
		return path, info, nil
	}
	return "", nil, fmt.Errorf("%s: %w", c.Path, err)
}

// Save replaces the file in one step, unless it has changed since it was read.
func (c *Change) Save() error {
	path, info, err := c.target()
	if err != nil {
		return err
	}
	failed := func(err error) error {
		return fmt.Errorf("%s: cannot be replaced, so it was left alone: %w", c.Path, err)
	}
	unlock, err := lock(path, info)
	if err != nil {
		return failed(err)
	}
	defer unlock()
	// The draft holds secrets, so it is private until it has its owner.
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix(path)+"*")
	if err != nil {
		return failed(pathless(err))
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // after the rename there is none
	if err := cmp.Or(fill(draft, c.result, path, info), draft.Close()); err != nil {
		return failed(err)
	}
	// Hosts share no lock, so the best that can be done is to look at the last moment.
	if !isUnchanged(c.Path, info, c.content) {
		return fmt.Errorf("%s: it has changed since it was read, so it was left alone; quit its host, and try again", c.Path)
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return failed(pathless(err))
	}
	return nil
}

// lock keeps other diewiths from replacing a file. Waiting would be no use, as the
// file would have changed by then.
func lock(path string, expected fs.FileInfo) (unlock func(), _ error) {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK|unix.O_NOCTTY, 0) // NFS locks only what is open for writing
	if err != nil {
		return nil, pathless(err)
	}
	// On a file system with no locks, only Save's last look is left.
	busy := errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
	if locked, err := file.Stat(); busy || err != nil || !os.SameFile(locked, expected) {
		_ = file.Close()
		return nil, errors.New("another process is changing it; try again")
	}
	return func() { _ = file.Close() }, nil
}

// draftPrefix and a number name a file's next content, until that takes its place.
func draftPrefix(path string) string { return "." + filepath.Base(path) + ".diewith-" }

// RemoveDrafts removes the copies that a Save has left because it was killed. A Save
// that is still at work holds the lock, so its copy stays.
func (c *Config) RemoveDrafts() (removed []string) {
	path, _ := filepath.EvalSymlinks(c.Path)
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, draft := range inside(filepath.Dir(path)) {
		number, isOurs := strings.CutPrefix(filepath.Base(draft), draftPrefix(path))
		if !isOurs || number == "" || strings.Trim(number, "0123456789") != "" {
			continue
		}
		unlock, err := lock(path, info)
		if err != nil {
			continue
		}
		err = os.Remove(draft)
		unlock()
		if err == nil {
			removed = append(removed, draft)
		}
	}
	return removed
}

// fill gives a draft its content, and the original's owner and permissions.
func fill(draft *os.File, content []byte, original string, info fs.FileInfo) error {
	if _, err := draft.Write(content); err != nil {
		return pathless(err)
	}
	owner := info.Sys().(*syscall.Stat_t)
	if err := draft.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
		return fmt.Errorf("its owner and group cannot be kept: %w; run this as its owner", pathless(err))
	}
	if err := copyAttributes(original, draft); err != nil {
		return fmt.Errorf("its extended attributes cannot be kept: %w", err)
	}
	return pathless(cmp.Or(draft.Chmod(info.Mode()), draft.Sync()))
}
