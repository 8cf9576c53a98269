//go:build !model

package proc

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc/kinfo"
	"github.com/diewith/diewith/internal/sys/proc/procstat"
)

// Check says why the process table cannot be trusted, or returns nil. Every
// other function here that can fail does so with the same error.
func Check() error {
	checked.once.Do(func() { checked.err = checkMount() })
	return checked.err
}

var checked struct {
	once sync.Once
	err  error
}

func checkMount() error {
	var buf [24]byte
	n, err := unix.Readlink("/proc/self", buf[:])
	if err != nil {
		return fmt.Errorf("/proc is not mounted for this PID namespace: %w", err)
	}
	foreign := errors.New("/proc belongs to another PID namespace")
	if string(buf[:n]) != strconv.Itoa(os.Getpid()) {
		return foreign
	}
	// Our number can be the same in two namespaces by chance. NSpid lists one
	// number for each level from the mount's namespace down to ours.
	var page [4096]byte
	status, _ := ReadFile("/proc/self/status", page[:0])
	if bytes.ContainsRune(statusField(status, "NSpid"), '\t') {
		return foreign
	}
	return nil
}

// Read returns the process's row.
func Read(pid int) (Info, error) {
	if err := Check(); err != nil {
		return Info{}, err
	}
	// The serial comes first. If the PID changes hands in between, the row then names
	// a process that is gone; the other way round, it would name a stranger.
	serial, err := readSerial(pid)
	if err != nil {
		return Info{}, err
	}
	return readWithSerial(pid, serial)
}

func readWithSerial(pid int, serial uint64) (Info, error) {
	stat, err := ReadStat(pid)
	if err != nil {
		return Info{}, err
	}
	return Info{
		Identity: Identity{PID: stat.PID, Birth: Birth(stat.Start / birthUnit), Serial: serial},
		PPID:     stat.PPID, PGID: stat.PGID, SID: stat.SID, TTY: stat.TTY, Foreground: stat.Foreground(),
		Zombie: stat.Zombie(), Stopped: stat.Stopped(), Name: stat.Name,
	}, nil
}

// ReadStat returns all that /proc/PID/stat says of the process.
func ReadStat(pid int) (procstat.Stat, error) {
	var buf [1280]byte // more than the longest line, so one read takes it all
	line, err := readEntry(pid, "stat", buf[:0])
	if err != nil {
		return procstat.Stat{}, err
	}
	return procstat.Parse(line)
}

// readArgs stops soon after it has read a number of bytes.
func readArgs(pid, enough int) ([]string, error) { return readList(pid, "cmdline", enough) }

// Environ returns the environment that the process was started with.
func Environ(pid int) ([]string, error) { return readList(pid, "environ", math.MaxInt) }

// Owner returns the process's real user ID.
func Owner(pid int) (int, error) {
	status, err := readEntry(pid, "status", make([]byte, 0, 2048))
	if err != nil {
		return 0, err
	}
	uid, _, _ := bytes.Cut(statusField(status, "Uid"), []byte{'\t'})
	return strconv.Atoi(string(uid))
}

// Memory returns the process's resident size in bytes.
func Memory(pid int) (uint64, error) {
	statm, err := readEntry(pid, "statm", nil)
	if err != nil {
		return 0, err
	}
	fields := bytes.Fields(statm)
	if len(fields) < 2 {
		return 0, fmt.Errorf("/proc/%d/statm has %d fields", pid, len(fields))
	}
	pages, err := strconv.ParseUint(string(fields[1]), 10, 64)
	return pages * uint64(os.Getpagesize()), err
}

// Coalition is always 0, as only macOS has coalitions.
func Coalition(int) uint64 { return 0 }

// SessionToken returns a value that every process of one session shares and
// that, unlike the session's number, is not handed out again. It is "" where
// the system has none.
func SessionToken(pid int) string {
	var buf [64]byte
	line, _ := readEntry(pid, "autogroup", buf[:0])
	token, _, _ := bytes.Cut(line, []byte{' '})
	return string(token)
}

// Namespace names our PID namespace; it is "" where that is unknown.
func Namespace() string { return namespaceName("pid") }

// Executable returns a path that runs this program again.
func Executable() (string, error) {
	// The link keeps working after an upgrade has replaced the file.
	const self = "/proc/self/exe"
	if unix.Access(self, unix.X_OK) == nil {
		return self, nil
	}
	return executableFromArgs()
}

func readList(pid int, name string, enough int) ([]string, error) {
	data, err := readEntryUpTo(pid, name, make([]byte, 0, 4096), enough)
	if len(data) == 0 && !errors.Is(err, ErrGone) {
		if thread := LiveThread(pid); thread != pid {
			data, err = readEntryUpTo(thread, name, nil, enough)
		}
	}
	return kinfo.Strings(data), err
}

// readEntry reads /proc/PID/name into buf.
func readEntry(pid int, name string, buf []byte) ([]byte, error) {
	return readEntryUpTo(pid, name, buf, math.MaxInt)
}

func readEntryUpTo(pid int, name string, buf []byte, enough int) ([]byte, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	path := Path(pid, name)
	data, err := readUpTo(path, buf, enough, true)
	if err != nil {
		return nil, entryError(pid, path, err)
	}
	return data, nil
}

// entryError tells a process that is gone from one that hidepid conceals.
func entryError(pid int, path string, err error) error {
	if pid <= 0 || errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return ErrGone
	}
	return &os.PathError{Op: "read", Path: path, Err: err}
}

func statusField(status []byte, name string) []byte {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":\t"))
	value, _, _ := bytes.Cut(rest, []byte{'\n'})
	return value
}
