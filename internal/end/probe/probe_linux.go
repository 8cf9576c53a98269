package probe

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/barefork"
	"github.com/diewith/diewith/internal/sys/platform"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/title"
)

// start calls main, which forks a child that needs a socket. It also returns our end.
func start(main func(socket uintptr) (pid uintptr, errno syscall.Errno)) (child *tree.Child, socket int) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, -1
	}
	defer unix.Close(ends[1])
	if child, err = childOf(main(uintptr(ends[1]))); err != nil {
		_ = unix.Close(ends[0])
		return nil, -1
	}
	return child, ends[0]
}

func childOf(pid uintptr, errno syscall.Errno) (*tree.Child, error) {
	if errno != 0 {
		return nil, errno
	}
	return tree.SpawnedPID(int(pid)), nil
}

// Exiting starts a child that does nothing but exit.
func Exiting() (*tree.Child, error) { return childOf(forkAndExit()) }

//go:nosplit
//go:norace
func forkAndExit() (pid uintptr, errno syscall.Errno) {
	pid, errno = barefork.Fork()
	if pid == 0 {
		barefork.Exit(0)
	}
	return pid, errno
}

// answer waits for a child's next number, but not for one that has been stopped.
func answer(socket int) (number int32, ok bool) {
	fds := []unix.PollFd{{Fd: int32(socket), Events: unix.POLLIN}}
	for _, err := unix.Poll(fds, 2000); errors.Is(err, unix.EINTR); {
		_, err = unix.Poll(fds, 2000)
	}
	var buf [4]byte
	n, _, _ := unix.Recvfrom(socket, buf[:], unix.MSG_DONTWAIT)
	return int32(binary.NativeEndian.Uint32(buf[:])), n == len(buf)
}

// Witness is a process in our group that has every signal blocked. A signal that
// reached it too was sent to the group. The nil Witness knows nothing.
type Witness struct {
	process *tree.Child
	socket  int
}

// StartWitness returns nil if it cannot start one.
func StartWitness() *Witness {
	open := proc.Descriptors(os.Getpid())
	if platform.Portable || len(open) == 0 {
		return nil
	}
	// The socket's two ends take the lowest free numbers.
	highest := uintptr(slices.Max(open) + 2)
	process, socket := start(func(socket uintptr) (uintptr, syscall.Errno) { return forkWitness(socket, highest, title.Memory()) })
	if process == nil {
		return nil
	}
	return &Witness{process, socket}
}

// senderInfo is siginfo_t for a signal that a process sent.
type senderInfo struct {
	_   [3]int32
	_   [0]uintptr // the union is aligned as a pointer is
	pid int32
	_   [128]byte
}

//go:nosplit
//go:norace
//go:nocheckptr
func forkWitness(socket, highest uintptr, args []byte) (pid uintptr, errno syscall.Errno) {
	var (
		set  uint64
		info senderInfo
		now  unix.Timespec
	)
	pid, errno = barefork.Fork()
	if pid != 0 {
		return pid, errno
	}
	barefork.Try(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0)
	for fd := range highest + 1 {
		if fd != socket {
			barefork.Try(unix.SYS_CLOSE, fd, 0, 0, 0)
		}
	}
	// The witness takes another name. Otherwise pkill diewith would reach it too, and pass for a
	// signal to the group.
	const name = "signal-witness\x00"
	barefork.Try(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(unsafe.StringData(name))), 0, 0)
	for i := 0; i < len(args); i++ { //nolint:intrange // a range loop would become a call to the runtime
		args[i] = 0
	}
	for {
		if n, _ := barefork.Call(unix.SYS_READ, socket, uintptr(unsafe.Pointer(&set)), 8, 0); n != 8 {
			barefork.Exit(0)
		}
		if _, none := barefork.Call(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&set)), uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&now)), 8); none != 0 {
			info.pid = -1
		}
		barefork.Try(unix.SYS_WRITE, socket, uintptr(unsafe.Pointer(&info.pid)), 4, 0)
	}
}

// Saw reports whether the witness has had sig since it was last asked, and from
// whom. The kernel signals a group's newest members first, so it has by the time
// that we have.
func (w *Witness) Saw(sig syscall.Signal) (sender int, saw bool) {
	if w == nil || w.socket < 0 {
		return 0, false
	}
	_ = unix.Send(w.socket, binary.NativeEndian.AppendUint64(nil, 1<<(sig-1)), unix.MSG_NOSIGNAL) // a failure gets no answer
	pid, ok := answer(w.socket)
	if !ok {
		w.Stop()
	}
	return int(pid), ok && pid >= 0
}

// Stop ends the witness and reaps it.
func (w *Witness) Stop() {
	if w == nil || w.socket < 0 {
		return
	}
	if member := w.process.Member(); member != nil {
		_ = member.Signal(unix.SIGKILL)
		w.process.Wait()
	}
	_, w.socket = unix.Close(w.socket), -1
}

// Reaper returns the process that adopts our orphans, or 1 if it cannot tell.
// Nothing else shows that another process is a subreaper. Without it, a run in a
// session of its own whose host died first would take systemd --user for its launcher,
// and never end. It is asked only once stdin and stdout have lost their other ends.
func Reaper() int {
	between, socket := start(forkOrphan)
	if between == nil {
		return 1
	}
	defer unix.Close(socket)
	between.Wait()
	_ = unix.Send(socket, []byte{0}, unix.MSG_NOSIGNAL)
	if pid, ok := answer(socket); ok {
		return int(pid)
	}
	return 1
}

//go:nosplit
//go:norace
func forkOrphan(socket uintptr) (pid uintptr, errno syscall.Errno) {
	var parent int32
	ready, limit := unix.PollFd{Fd: int32(socket), Events: unix.POLLIN}, unix.Timespec{Sec: 2}
	pid, errno = barefork.Fork()
	if pid != 0 {
		return pid, errno
	}
	pid, _ = barefork.Fork()
	if pid == 0 {
		barefork.Try(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&ready)), 1, uintptr(unsafe.Pointer(&limit)), 0)
		barefork.Try(unix.SYS_RECVFROM, socket, uintptr(unsafe.Pointer(&parent)), 1, unix.MSG_DONTWAIT)
		pid, _ = barefork.Call(unix.SYS_GETPPID, 0, 0, 0, 0)
		parent = int32(pid)
		barefork.Try(unix.SYS_WRITE, socket, uintptr(unsafe.Pointer(&parent)), 4, 0)
	}
	barefork.Exit(0)
	return 0, 0
}
