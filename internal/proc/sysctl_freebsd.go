package proc

import (
	"encoding/hex"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/proc/kinfo"
)

// birthLag is how far the clock that dates a fork can trail the present.
const birthLag = 0

// Boot names this boot of the machine; it is "" on a kernel that has no name.
func Boot() (string, error) {
	id, err := sysctl("kern.boot_id")
	if errors.Is(err, unix.ENOENT) {
		return "", nil
	}
	return hex.EncodeToString(id), err
}

func layout() kinfo.Layout { return kinfo.FreeBSD() }

func sysctlProcess(pid int) ([]byte, error) { return sysctl("kern.proc.pid", pid) }

// sysctlTable avoids kern.proc.all, which has a record for each thread.
func sysctlTable() ([]byte, error) { return sysctl("kern.proc.proc") }

func sysctlArgs(pid int) ([]string, error) {
	data, err := sysctl("kern.proc.args", pid)
	return kinfo.Strings(data), err
}

func sysctlEnviron(pid int) ([]string, error) {
	data, err := sysctl("kern.proc.env", pid)
	return kinfo.Strings(data), err
}
