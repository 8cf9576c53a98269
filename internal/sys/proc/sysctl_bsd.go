//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc/kinfo"
)

// system is how one kernel is asked about processes.
type system interface {
	layout() kinfo.Layout
	boot() (string, error)
	record(pid int) ([]byte, error)
	// records may leave out processes that were born before since.
	records(since Birth) ([]byte, error)
	args(pid int) ([]string, error)
	environ(pid int) ([]string, error)
}

func host() system {
	switch kernel.System {
	case kernel.MacOS:
		return macOS{}
	case kernel.FreeBSD:
		return freeBSD{}
	case kernel.OpenBSD:
		return openBSD{}
	default:
		return netBSD{}
	}
}

// attempts bounds the retries of a read that something else keeps spoiling.
const attempts = 16

// sysctl retries when the answer outgrows the size that the kernel predicted.
func sysctl(name string, args ...int) (data []byte, err error) {
	for range attempts {
		data, err = kernel.Sysctl(name, args...)
		if !errors.Is(err, unix.ENOMEM) && !errors.Is(err, unix.EINTR) {
			break
		}
	}
	return data, os.NewSyscallError("sysctl "+name, err)
}

// queryRows fetches and decodes records. Their start times may be relative to
// an epoch that moves when the clock is set, so that is read on both sides.
func queryRows(fetch func() ([]byte, error)) ([]row, error) {
	for range attempts {
		before, err := birthEpoch()
		if err != nil {
			return nil, err
		}
		data, err := fetch()
		if err != nil {
			return nil, err
		}
		after, err := birthEpoch()
		if err != nil {
			return nil, err
		}
		if before == after {
			return decodeRows(data, after)
		}
	}
	return nil, errors.New("the clock was set during every read")
}

func decodeRows(data []byte, epoch int64) ([]row, error) {
	records, err := host().layout().Decode(data)
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(records))
	for i, record := range records {
		rows[i].Record = record
		if record.Start != 0 {
			rows[i].birth = Birth(max(record.Start-epoch, 0))
		}
	}
	return rows, nil
}
