package proc

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// NumberedEntries lists the names in a directory that are numbers.
func NumberedEntries(dir string) ([]int, error) {
	fd, err := openDirectory(dir)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	return numberedEntriesIn(fd)
}

func openDirectory(path string) (int, error) {
	return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
}

func numberedEntriesIn(fd int) ([]int, error) {
	var (
		buf     [2048]byte
		names   []string
		numbers []int
	)
	for {
		n, err := unix.Getdents(fd, buf[:])
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return nil, os.NewSyscallError("getdents", err)
		case n == 0:
			return numbers, nil
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names[:0])
		for _, name := range names {
			if number, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
}

// Descriptors lists a process's open descriptors, or none if we may not look.
func Descriptors(pid int) []int {
	fds, _ := NumberedEntries(Path(pid, "fd"))
	return fds
}

// DescriptorLink is an entry of /proc/PID/fd. Only the start of a long Target is given.
type DescriptorLink struct {
	FD     int
	Target string
}

// LiveThread returns a number under which /proc shows what a process holds. That
// is not its PID once its first thread has exited.
func LiveThread(pid int) int {
	threads, _ := NumberedEntries(Path(pid, "task"))
	if len(threads) < 2 {
		return pid
	}
	return threads[1]
}

// DescriptorLinks says what each of a process's descriptors refers to, and under which
// thread's number /proc shows them.
func DescriptorLinks(pid int) (thread int, links []DescriptorLink, err error) {
	links, err = readLinks(pid)
	if len(links) == 0 {
		pid = LiveThread(pid)
		links, err = readLinks(pid)
	}
	return pid, links, err
}

func readLinks(pid int) ([]DescriptorLink, error) {
	dir, err := openDirectory(Path(pid, "fd"))
	if err != nil {
		return nil, err
	}
	defer unix.Close(dir)
	fds, err := numberedEntriesIn(dir)
	links := make([]DescriptorLink, 0, len(fds))
	for _, fd := range fds {
		var target [64]byte
		n, err := unix.Readlinkat(dir, strconv.Itoa(fd), target[:])
		if err == nil {
			links = append(links, DescriptorLink{fd, string(target[:n])})
		} else if !errors.Is(err, unix.ENOENT) { // which says that it has been closed since
			return nil, err
		}
	}
	return links, err
}

// IsProcess is false for a thread's number too. Signal 0 sends nothing.
func IsProcess(pid int) bool { return !errors.Is(unix.Tgkill(pid, pid, 0), unix.ESRCH) }
