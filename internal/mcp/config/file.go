package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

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

// openRegular opens a file that is fit to be read whole.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: cannot be read: %w", path, pathless(err))
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s: it is not a regular file; name a host's config", path)
	case info.Size() > maxSize:
		err = fmt.Errorf("%s: it is over 256 MB, so it was left alone; edit it by hand", path)
	default:
		return file, info, nil
	}
	_ = file.Close()
	return nil, nil, err
}

func readFile(path string) ([]byte, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, maxSize+1)); err != nil {
		return nil, fmt.Errorf("%s: cannot be read: %w", path, pathless(err))
	}
	return content.Bytes(), nil
}

// isUnchanged reports whether a path still leads to this file, with this content.
// It compares piece by piece, so that a large file is not in memory once more.
func isUnchanged(path string, before fs.FileInfo, content []byte) bool {
	file, now, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	for piece := make([]byte, 64<<10); ; {
		size, err := file.Read(piece)
		if !bytes.HasPrefix(content, piece[:size]) {
			return false
		}
		content = content[size:]
		if err != nil {
			return errors.Is(err, io.EOF) && len(content) == 0 && os.SameFile(before, now)
		}
	}
}
