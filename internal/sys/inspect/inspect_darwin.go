package inspect

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// question is a call of proc_info, its flavour, and the size of its answer.
type question struct{ call, flavour, size int }

const aboutProcess, aboutDescriptor = 2, 3

func askTask() question        { return question{aboutProcess, 4, xnuTaskSize} }
func askDirectories() question { return question{aboutProcess, 9, xnuDirectoriesSize} }
func askUniqueIDs() question   { return question{aboutProcess, 17, xnuUniqueIDsSize} }
func askVnode() question       { return question{aboutDescriptor, 1, xnuVnodeSize} }
func askSocket() question      { return question{aboutDescriptor, 3, xnuSocketSize} }
func askPipe() question        { return question{aboutDescriptor, 6, xnuPipeSize} }

// raw makes the system call behind libproc, for which x/sys has no wrapper.
func (q question) raw(pid, fd int) ([]byte, error) {
	const sysProcInfo = 336
	buf := make([]byte, q.size)
	n, _, errno := unix.Syscall6(sysProcInfo, uintptr(q.call), uintptr(pid), uintptr(q.flavour), uintptr(fd),
		uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
	if errno != 0 {
		return nil, fmt.Errorf("%w: %w", ErrHidden, os.NewSyscallError("proc_info", errno))
	}
	return buf[:min(int(n), len(buf))], nil
}

func (q question) ask(pid, fd int) (xnuRecord, error) {
	answer, err := q.raw(pid, fd)
	if err != nil {
		return nil, err
	}
	return newXNURecord(answer, q.size)
}

// descriptorsOf gives the type of each descriptor, lowest first up to a limit.
func descriptorsOf(pid, limit int) (map[int]int, error) {
	const listDescriptors = 1
	// A buffer that is too short cuts the list off, with no error.
	for room := min(limit, 256); ; room *= 4 {
		answer, err := question{aboutProcess, listDescriptors, room * xnuDescriptorSize}.raw(pid, 0)
		if err != nil || len(answer) < room*xnuDescriptorSize || room >= limit {
			return xnuRecord(answer).descriptors(), err
		}
	}
}

// Check says why this system cannot show descriptors and CPU time, or returns nil.
func Check() error {
	if _, err := askTask().ask(os.Getpid(), 0); err != nil {
		return fmt.Errorf("cannot examine even this process, perhaps because of a sandbox: %w", err)
	}
	return proc.Check()
}

// Inspector answers questions about sockets. The zero value is ready.
type Inspector struct{}

// StreamOf says what a descriptor refers to.
func StreamOf(pid, fd int) (Stream, error) {
	types, err := descriptorsOf(pid, fd+1)
	if err != nil {
		return Stream{}, err
	}
	if types[fd] == xnuVnode {
		// A terminal is revoked when its session ends, which leaves a dead vnode.
		if _, err := askVnode().raw(pid, fd); errors.Is(err, unix.ENOENT) {
			return Stream{Kind: ClosedTerminal}, nil
		}
	}
	stream, _, err := readStream(pid, fd, types[fd])
	return stream, err
}

// PeerGone reports whether the other end of a stream from StreamOf is closed.
func (*Inspector) PeerGone(pid, fd int, stream Stream) (bool, error) {
	now, gone, err := readStream(pid, fd, map[StreamKind]int{Pipe: xnuPipe, Socket: xnuSocket}[stream.Kind])
	return gone && now == stream, err
}

func readStream(pid, fd, descriptorType int) (_ Stream, peerGone bool, _ error) {
	switch descriptorType {
	case xnuPipe:
		record, err := askPipe().ask(pid, fd)
		if err != nil {
			return Stream{}, false, err
		}
		stream, gone := record.pipe()
		return stream, gone, nil
	case xnuSocket:
		record, err := askSocket().ask(pid, fd)
		if err != nil {
			return Stream{}, false, err
		}
		s := record.socket()
		return Stream{Socket, s.id}, s.peerGone, nil
	}
	return Stream{}, false, nil
}

func (*Inspector) socketsOf(pid int) (sockets Sockets, _ error) {
	const mostDescriptors = 1 << 24
	types, err := descriptorsOf(pid, mostDescriptors)
	for fd, descriptorType := range types {
		if descriptorType != xnuSocket {
			continue
		}
		record, err := askSocket().ask(pid, fd)
		if errors.Is(err, ErrHidden) {
			continue // it has been closed since
		} else if err != nil {
			return nil, err
		}
		if s := record.socket(); s.protocol != 0 {
			sockets = append(sockets, s)
		}
	}
	return sockets, err
}

// place has nothing to do, as every socket describes itself.
func (*Inspector) place(sockets Sockets, _ []int) Sockets { return sockets }

// PortOwners says that macOS does not tell which users listen on a port.
func (*Inspector) PortOwners(int) (users []int, known bool, _ error) { return nil, false, nil }

func usageOf(pid int) Usage {
	record, err := askTask().ask(pid, 0)
	if err != nil {
		return Usage{}
	}
	// Unlike mach_timebase_info, this is right under Rosetta too.
	ticksPerSecond, _ := unix.SysctlUint64("hw.tbfrequency")
	return record.usage(ticksPerSecond)
}

// Directory returns the working directory, or "" if it is hidden.
func Directory(pid int) string {
	record, err := askDirectories().ask(pid, 0)
	if err != nil {
		return ""
	}
	return record.directory()
}

// IgnoresHangup reports whether the process ignores SIGHUP, as nohup arranges.
func IgnoresHangup(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_sigignore&(1<<(unix.SIGHUP-1)) != 0
}

// ManagesServices reports whether the process is launchd.
func ManagesServices(pid int) bool { return pid == 1 }

// ServiceOf says whether a child of launchd seems to be one of its jobs, which
// lead a process group and have it as their first parent. That is no proof, as
// an exec makes launchd the first parent of an orphan too.
func ServiceOf(pid int) Service {
	child, errChild := askUniqueIDs().ask(pid, 0)
	launchd, errLaunchd := askUniqueIDs().ask(1, 0)
	if group, _ := unix.Getpgid(pid); errChild != nil || errLaunchd != nil || group != pid {
		return Service{}
	}
	_, parent := child.uniqueIDs()
	if manager, _ := launchd.uniqueIDs(); parent != manager {
		return Service{}
	}
	return Service{ID: strconv.Itoa(pid)}
}
