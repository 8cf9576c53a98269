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
