//go:build darwin || freebsd || openbsd || netbsd || model

package proc

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc/kinfo"
)

var (
	errHidden  = errors.New("the process table does not show it")
	errUndated = errors.New("its start time is withheld while it execs or exits")
)

// Read returns the process's row. On OpenBSD and NetBSD a zombie's Birth is 0.
func Read(pid int) (Info, error) {
	r, err := readRow(pid)
	if err != nil {
		return Info{}, err
	}
	return r.info(), nil
}

// Table returns the row of every process that we may see.
func Table() ([]Info, error) { return TableSince(0) }

// TableSince leaves out the processes that are known to be older than since.
func TableSince(since Birth) ([]Info, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	rows, err := queryRows(func() ([]byte, error) { return host().records(since) })
	if err != nil {
		return nil, fmt.Errorf("read the process table: %w", err)
	}
	table := make([]Info, 0, len(rows))
	for _, r := range rows {
		if r.undated() {
			if r, err = readRow(r.PID); err != nil {
				continue
			}
		}
		// PID 0 is the kernel, and kill(2) takes it for our own group.
		if r.PID > 0 && (r.birth >= since || r.birth == 0) {
			table = append(table, r.info())
		}
	}
	return table, nil
}

// Children fails, as these kernels keep no list of children.
func Children(int) ([]int, error) { return nil, errors.ErrUnsupported }

func readArgs(pid, _ int) ([]string, error) { return query(pid, "command line", host().args) }

// Environ returns the environment that the process was started with.
func Environ(pid int) ([]string, error) { return query(pid, "environment", host().environ) }

// Owner returns the process's real user ID.
func Owner(pid int) (int, error) {
	r, err := readRow(pid)
	return int(r.UID), err
}

// Memory returns the process's resident size in bytes.
func Memory(pid int) (uint64, error) { return query(pid, "resident size", residentBytes) }

func residentBytes(pid int) (uint64, error) {
	if kernel.System == kernel.MacOS {
		task, err := readTaskInfo(pid)
		return task.resident, err
	}
	r, err := datedRow(pid)
	return r.Pages * uint64(os.Getpagesize()), err
}

// Boot names this boot of the machine; it is "" on a kernel that has no name.
func Boot() (string, error) { return host().boot() }

// SessionToken is always "": a session has nothing but its number here.
func SessionToken(int) string { return "" }

// Namespace is always "": PIDs are the same for everyone here, even in a jail.
func Namespace() string { return "" }

// Executable returns a path that runs this program again.
func Executable() (string, error) {
	if path, err := os.Executable(); err == nil && unix.Access(path, unix.X_OK) == nil {
		return path, nil
	}
	return executableFromArgs()
}

// row is a kernel record with its start time converted to a birth.
type row struct {
	kinfo.Record
	birth Birth
}

func (r row) undated() bool { return r.Start == 0 && !r.Zombie }

func (r row) info() Info {
	info := Info{
		Identity:   Identity{PID: r.PID, Birth: r.birth},
		PPID:       r.PPID,
		PGID:       r.PGID,
		SID:        r.SID,
		TTY:        r.TTY,
		Foreground: r.TTY != 0 && r.ForegroundGroup == r.PGID,
		Zombie:     r.Zombie,
		Stopped:    r.Stopped,
		Name:       r.Name,
	}
	switch {
	case kernel.System == kernel.MacOS:
		completeForMacOS(&info, r.Record)
	case kernel.System == kernel.OpenBSD && r.SID == 0:
		info.SID = Leaderless
	}
	return info
}

func readRow(pid int) (row, error) { return query(pid, "record", datedRow) }

// datedRow never returns a live process without its birth, which would pass
// for a reuse of the PID.
func datedRow(pid int) (row, error) {
	for pause := range 4 {
		time.Sleep(time.Duration(pause) * time.Millisecond)
		rows, err := queryRows(func() ([]byte, error) { return host().record(pid) })
		switch {
		case err != nil:
			return row{}, err
		case len(rows) != 1 || rows[0].PID != pid: // FreeBSD answers for a thread's ID too
			return row{}, errHidden
		case !rows[0].undated():
			return rows[0], nil
		}
	}
	return row{}, errUndated
}

// query reads one fact about a process, and tells a death from a failed read.
func query[T any](pid int, what string, read func(pid int) (T, error)) (T, error) {
	var none T
	if err := Check(); err != nil {
		return none, err
	}
	if pid <= 0 || pid > math.MaxInt32 {
		return none, ErrGone
	}
	value, err := read(pid)
	if err == nil {
		return value, nil
	}
	// FreeBSD can hide other users' processes from kill too, but not from getppid.
	if errors.Is(unix.Kill(pid, 0), unix.ESRCH) && pid != os.Getppid() {
		return none, ErrGone
	}
	return none, fmt.Errorf("read the %s of process %d: %w", what, pid, err)
}
