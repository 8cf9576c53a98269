//go:build !model

package proc

import (
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// ReadActivity returns what the process is doing.
func ReadActivity(pid int) (Activity, error) {
	stat, err := ReadStat(pid)
	if err != nil {
		return Activity{}, err
	}
	// The mask of caught signals would miss a process that uses sigwait. But a fatal
	// signal makes SIGKILL pending at once, so a process without that lives on.
	killed := stat.Pending&(1<<(unix.SIGKILL-1)) != 0
	activity := Activity{Ignored: stat.Ignored, Running: stat.Running(), Exiting: killed || stat.Exiting(), Forked: stat.Forked()}
	if !activity.Exiting {
		activity.Handled = ^activity.Ignored
	}
	return activity, nil
}

// DumpingCore reports whether the process is writing a core file.
func DumpingCore(pid int) bool {
	var buf [2048]byte
	status, _ := readEntry(pid, "status", buf[:0])
	return string(statusField(status, "CoreDumping")) == "1"
}

// Descriptors lists a process's open descriptors, or none if we may not look.
func Descriptors(pid int) []int {
	fds, _ := NumberedEntries("/proc/" + strconv.Itoa(pid) + "/fd")
	return fds
}

// PipeAt returns what a process's descriptor is, if it is a pipe, a FIFO or a
// socket that is not in except.
func PipeAt(pid, fd int, except []PipeID) (Pipe, bool) {
	path := "/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(fd)
	// A plain stat could hang on a file whose server has gone away.
	var target unix.Statx_t
	if Check() != nil || unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &target) != nil {
		return Pipe{}, false
	}
	kind, id := target.Mode&unix.S_IFMT, PipeID{unix.Mkdev(target.Dev_major, target.Dev_minor), target.Ino}
	// The link's own mode shows how the file was opened.
	var link unix.Stat_t
	if kind != unix.S_IFIFO && kind != unix.S_IFSOCK || slices.Contains(except, id) || unix.Lstat(path, &link) != nil {
		return Pipe{}, false
	}
	return Pipe{id, link.Mode&unix.S_IRUSR != 0, link.Mode&unix.S_IWUSR != 0, kind == unix.S_IFSOCK}, true
}

// OwnPipeID returns the ID that PipeAt gives to a descriptor of ours.
func OwnPipeID(_ int, st *unix.Stat_t) PipeID {
	return PipeID{uint64(st.Dev), st.Ino} //nolint:unconvert // its type differs by processor
}

// SameStdin reports whether two processes are known to share their stdin.
func SameStdin(a, b int) bool {
	const compareFiles = 0 // KCMP_FILE
	order, _, errno := unix.RawSyscall6(unix.SYS_KCMP, uintptr(a), uintptr(b), compareFiles, 0, 0, 0)
	return errno == 0 && order == 0
}
