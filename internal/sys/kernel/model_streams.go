//go:build model

package kernel

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// openFile is the truth about a descriptor.
type openFile struct {
	// link is its entry in /proc, and target what that points to.
	link, target       string
	kind, inode, flags int64
}

func readOpenFile(pid, fd int) openFile {
	f := openFile{link: entry(pid, "fd/"+strconv.Itoa(fd))}
	f.target, _ = os.Readlink(f.link)
	name, rest, _ := strings.Cut(f.target, ":[")
	f.kind = cmp.Or(map[string]int64{"socket": SocketType, "pipe": PipeType}[name], VnodeType)
	if f.target == "anon_inode:inotify" {
		f.kind = QueueType
	}
	f.inode = number(strings.TrimSuffix(rest, "]"))
	return f
}

// liveThread is the PID, unless the first thread has exited.
func liveThread(pid int) int {
	if _, err := os.Readlink(entry(pid, "cwd")); err == nil {
		return pid
	}
	return slices.Max(append(numberedEntries(entry(pid, "task")), pid))
}

// macOSHoldings answers proc_info about a process's descriptors and directory.
func macOSHoldings(call, pid, flavor, fd int, buf []byte) (size int, err error) {
	pid = liveThread(pid)
	var r record
	switch {
	case call == 2 && flavor == 1:
		for _, fd := range numberedEntries(entry(pid, "fd")) {
			listed := newRecord(8)
			listed.put32(0, int64(fd))
			listed.put32(4, readOpenFile(pid, fd).kind)
			r = append(r, listed...)
		}
		return copy(buf, r), nil // cut short in silence
	case call == 2 && flavor == 9:
		// A vnode keeps the last name that it had.
		directory, _ := os.Readlink(entry(pid, "cwd"))
		if _, err := os.Lstat(directory); err != nil {
			directory = strings.TrimSuffix(directory, " (deleted)")
		}
		r = newRecord(2352)
		copy(r[152:1176], directory+"\x00")
	case call == 2 && flavor == 8:
		r = macOSRegion(pid, uint64(fd))
		if r == nil {
			return 0, unix.EINVAL
		}
	case call == 2 && flavor == 27:
		return 0, nil // Linux has no work loops
	case call == 3 && flavor == 9:
		return macOSEvents(pid, fd, buf), nil
	case call == 3:
		if r, err = macOSDescriptor(pid, fd, flavor); err != nil {
			return 0, err
		}
	default:
		return 0, unix.EINVAL
	}
	if len(buf) < len(r) {
		return 0, unix.ENOMEM
	}
	return copy(buf, r), nil
}

// macOSDescriptor makes a struct vnode_fdinfo, socket_fdinfo or pipe_fdinfo. No
// handle is an inode that Linux's fstat gives.
func macOSDescriptor(pid, fd, flavor int) (r record, _ error) {
	f := readOpenFile(pid, fd)
	info, err := readSmall(entry(pid, "fdinfo/"+strconv.Itoa(fd)))
	f.flags, _ = strconv.ParseInt(valueOf(info, "flags:")[0], 8, 64)
	switch {
	case err != nil || f.kind != map[int]int64{1: VnodeType, 3: SocketType, 6: PipeType}[flavor]:
		return nil, unix.EBADF
	case f.kind == SocketType:
		r = macOSSocket(pid, f.inode)
	case f.kind == PipeType:
		r = macOSPipe(f)
	case strings.HasPrefix(f.target, "/dev/pts/") && strings.HasSuffix(f.target, " (deleted)"):
		return nil, unix.ENOENT // revoked
	default:
		r = macOSVnode(f)
	}
	flags := f.flags&unix.O_ACCMODE + 1 // FREAD and FWRITE
	if strings.Contains(info, " FLOCK ") {
		flags |= 0x4000 // FWASLOCKED
	}
	r.put32(0, flags)
	r.put32(4, 0)
	if f.flags&unix.O_CLOEXEC != 0 {
		r.put32(4, 2) // PROC_FP_CLEXEC
	}
	return r, nil
}

// macOSPipe gives each end a handle of its own. An end that Linux does not let us
// open safely counts as having its peer.
func macOSPipe(f openFile) record {
	r, writes := newRecord(184), f.flags&unix.O_WRONLY
	r.put64(160, f.inode<<8|writes)
	r.put64(168, f.inode<<8|(1-writes))
	if f.flags&unix.O_ASYNC != 0 {
		return r
	}
	fd, err := unix.Open(f.link, int(f.flags&unix.O_ACCMODE)|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return r
	}
	defer unix.Close(fd)
	polled := []unix.PollFd{{Fd: int32(fd)}}
	_, _ = unix.Poll(polled, 0)
	if polled[0].Revents&(unix.POLLHUP|unix.POLLERR) != 0 {
		r.put64(168, 0)
	}
	return r
}

func macOSVnode(f openFile) record {
	const regular, characterDevice = 1, 4
	r := newRecord(176)
	r.put32(160, characterDevice)
	if file, err := os.Stat(f.link); err == nil && file.Mode().IsRegular() && strings.HasPrefix(f.target, "/") {
		r.put32(160, regular)
	}
	if terminal, isTerminal := strings.CutPrefix(f.target, "/dev/pts/"); isTerminal {
		r.put32(140, 16<<24|number(terminal)) // vst_rdev
	} else if f.target == "/dev/null" {
		r.put32(140, 3<<24|2)
	}
	return r
}

// macOSEvents shows each watch of an inotify descriptor as a kqueue's EVFILT_VNODE.
// Like xnu it returns how many there are, and not how many fit.
func macOSEvents(pid, fd int, buf []byte) (count int) {
	info, _ := readSmall(entry(pid, "fdinfo/"+strconv.Itoa(fd)))
	count = strings.Count(info, "\ninotify ")
	event := newRecord(104)
	event.put16(8, -4)
	copy(buf, slices.Repeat(event, count))
	return count
}

// macOSRegion makes a struct proc_regionwithpathinfo for the first mapping that ends
// after an address, or returns nil.
func macOSRegion(pid int, address uint64) record {
	maps, _ := os.ReadFile(entry(pid, "maps"))
	for line := range strings.Lines(string(maps)) {
		fields := append(strings.Fields(line), "")
		from, to, _ := strings.Cut(fields[0], "-")
		start, _ := strconv.ParseUint(from, 16, 64)
		end, _ := strconv.ParseUint(to, 16, 64)
		if end > address {
			r := newRecord(1272)
			r.put64(80, int64(start))
			r.put64(88, int64(end-start))
			copy(r[248:], fields[5]+"\x00")
			return r
		}
	}
	return nil
}
