package proc

import (
	"bytes"
	"encoding/binary"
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

func numberedEntriesIn(dir int) (numbers []int, _ error) {
	err := eachNumberedEntry(dir, func(number int, _ uint64) { numbers = append(numbers, number) })
	return numbers, err
}

// eachNumberedEntry gives the inode numbers too, which unix.ParseDirent does not.
func eachNumberedEntry(dir int, visit func(number int, inode uint64)) error {
	const lengthAt, nameAt = 16, 19 // in struct linux_dirent64, which begins with the inode
	var buf [2048]byte
	for {
		n, err := unix.Getdents(dir, buf[:])
		if n <= 0 && !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("getdents", err)
		}
		for rest := buf[:max(n, 0)]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name, _, _ := bytes.Cut(rest[nameAt:], []byte{0})
			if name[0] < '0' || name[0] > '9' {
				continue
			}
			if number, err := strconv.Atoi(string(name)); err == nil {
				visit(number, binary.NativeEndian.Uint64(rest))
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
