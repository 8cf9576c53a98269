//go:build !model

package proc

import (
	"errors"
	"math"
	"slices"

	"golang.org/x/sys/unix"
)

// ReadFile appends a file of /proc or /sys to buf. os.ReadFile would add an fstat, two
// fcntls and a poller registration to each of the thousands of reads in a stop.
func ReadFile(path string, buf []byte) ([]byte, error) {
	return readUpTo(path, buf, math.MaxInt, false)
}

// readUpTo stops once buf has more than enough bytes. fills says that a read of this file fills
// the buffer for as long as there is more, so that a short read shows the end.
func readUpTo(path string, buf []byte, enough int, fills bool) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for len(buf) <= enough {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, max(len(buf), 512))
		}
		n, err := unix.Read(fd, buf[len(buf):cap(buf)])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, err
		case n == 0 || fills && len(buf)+n < cap(buf):
			return buf[:len(buf)+n], nil
		default:
			buf = buf[:len(buf)+n]
		}
	}
	return buf, nil
}
