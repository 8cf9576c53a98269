//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"encoding/hex"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc/kinfo"
)

type freeBSD struct{}

func (freeBSD) layout() kinfo.Layout { return kinfo.FreeBSD() }

func (freeBSD) boot() (string, error) {
	id, err := sysctl("kern.boot_id")
	if errors.Is(err, unix.ENOENT) {
		return "", nil
	}
	return hex.EncodeToString(id), err
}

func (freeBSD) record(pid int) ([]byte, error) { return sysctl("kern.proc.pid", pid) }

// records avoids kern.proc.all, which has a record for each thread.
func (freeBSD) records(Birth) ([]byte, error) { return sysctl("kern.proc.proc") }

func (freeBSD) args(pid int) ([]string, error) {
	data, err := sysctl("kern.proc.args", pid)
	return kinfo.Strings(data), err
}

func (freeBSD) environ(pid int) ([]string, error) {
	data, err := sysctl("kern.proc.env", pid)
	return kinfo.Strings(data), err
}
