package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const maxSize = 256 << 20

// pathless drops the call and the path from an error, as our messages start with the path.
func pathless(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

func readFile(path string) ([]byte, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: cannot be read: %w", path, pathless(err))
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s: it is not a regular file; name a host's config", path)
	case info.Size() > maxSize:
		return nil, nil, fmt.Errorf("%s: it is over 256 MB, so it was left alone; edit it by hand", path)
	}
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, maxSize+1)); err != nil {
		return nil, nil, fmt.Errorf("%s: cannot be read: %w", path, pathless(err))
	}
	return content.Bytes(), info, nil
}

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
	// The draft holds secrets, so it is private until it has its owner.
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return failed(pathless(err))
	}
	defer draft.Cleanup() //nolint:errcheck // the cause has been reported, and the original is whole
	if err := fill(draft.File, c.result, path, info); err != nil {
		return failed(err)
	}
	// Hosts share no lock, so the best that can be done is to look at the last moment.
	present, now, err := readFile(c.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(present, c.content) || !os.SameFile(info, now) {
		return fmt.Errorf("%s: it has changed since it was read, so it was left alone; quit its host, and try again", c.Path)
	}
	if err := draft.CloseAtomicallyReplace(); err != nil {
		return failed(pathless(err))
	}
	return nil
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
