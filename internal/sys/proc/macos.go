//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"bytes"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc/kinfo"
)

type macOS struct{}

func (macOS) layout() kinfo.Layout { return kinfo.Darwin() }

func (macOS) boot() (string, error) {
	id, err := sysctl("kern.bootsessionuuid")
	if errors.Is(err, os.ErrPermission) {
		return "", nil // a sandbox; births are wall-clock times, so boots do not share them
	}
	return string(bytes.TrimRight(id, "\x00")), err
}

func (macOS) record(pid int) ([]byte, error) { return sysctl("kern.proc.pid", pid) }

func (m macOS) records(since Birth) ([]byte, error) {
	data, err := sysctl("kern.proc.all")
	if errors.Is(err, os.ErrPermission) {
		return m.recordsOneByOne(since)
	}
	return data, err
}

// recordsOneByOne is for a sandbox, such as Codex's, that shows any process but
// lists none. getpgid is the cheapest way to try a number, though it misses zombies.
func (m macOS) recordsOneByOne(since Birth) ([]byte, error) {
	var data []byte
	mayBeNew := newPIDs(since)
	for pid := range kernel.PossiblePIDs() {
		if !mayBeNew(pid) {
			continue
		}
		if _, err := kernel.Getpgid(pid); errors.Is(err, unix.ESRCH) {
			continue
		}
		record, err := m.record(pid)
		if err != nil {
			return nil, err
		}
		data = append(data, record...)
	}
	return data, nil
}

// newPIDs tells the numbers that can have been handed out since a birth. They
// go in order, so a short command need not pay for trying all of them.
func newPIDs(since Birth) (mayBeNew func(pid int) bool) {
	const (
		// No Mac forks this fast.
		perFork = 20 * time.Microsecond
		// Numbers that are in use are skipped, which takes no time.
		skipped = 5000
	)
	own, err := datedRow(os.Getpid())
	now := present()
	if err != nil || since < own.birth || now < own.birth {
		return func(int) bool { return true }
	}
	span, cycle := int64(time.Duration(now-own.birth)*birthUnit/perFork)+skipped, kernel.HighestPID()
	return func(pid int) bool { return int64((pid-own.PID+cycle)%cycle) <= span }
}

func (macOS) args(pid int) ([]string, error) {
	args, _, err := procArgs(pid)
	return args, err
}

// environ finds nothing in a program whose code signature restricts it: the
// kernel leaves the variables out while System Integrity Protection is on.
func (macOS) environ(pid int) ([]string, error) {
	_, env, err := procArgs(pid)
	return env, err
}

func procArgs(pid int) (args, env []string, err error) {
	data, err := sysctl("kern.procargs2", pid)
	if err == nil {
		return kinfo.ProcArgs2(data)
	}
	// The kernel gives EINVAL both in the middle of an exec and for another user.
	if r, rowErr := datedRow(pid); rowErr == nil && os.Geteuid() != 0 && int(r.UID) != os.Geteuid() {
		err = os.NewSyscallError("sysctl kern.procargs2", unix.EPERM)
	}
	return nil, nil, err
}

// completeForMacOS adds what the sysctl's record lacks.
func completeForMacOS(info *Info, record kinfo.Record) {
	if session, err := kernel.Getsid(info.PID); err == nil {
		info.SID = session
	}
	info.Lineage = readLineage(info.PID)
	info.Serial = info.Lineage.ID
	if record.FormerPPID == 0 || record.FormerPPID == record.PPID {
		return
	}
	// A debugger has attached, and shows as the parent. After an exec it would
	// show in the lineage too.
	info.PPID, info.Lineage.ParentID = 1, 0
	if former, err := datedRow(record.FormerPPID); err == nil && !former.Zombie && former.birth <= info.Birth {
		info.PPID = former.PID
	}
}
