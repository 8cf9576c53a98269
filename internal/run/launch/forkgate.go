//go:build linux && (amd64 || arm64) && !fallback

package launch

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/barefork"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// forkGate is a gate that is a bare fork of the keeper. A programGate starts one more Go runtime, with
// all the initialisers of a program that uses the library.
//
// The child sends an errno once it is in its place, and after each exec that fails.
// The keeper writes an exec's arguments to memory that they share, and sends a byte.
type forkGate struct {
	pid, socket int
	shared      []byte
}

// forkedChild is all that the child reads, worked out before the fork.
type forkedChild struct {
	attr               *syscall.SysProcAttr
	socket, keepersEnd uintptr
	// execve points to that call's three arguments, at the start of the shared memory.
	execve    *[3]uintptr
	mask      unix.Sigset_t
	fileLimit unix.Rlimit
}

// startForkGate returns a nil gate if the command needs what only a programGate does.
func (o *Options) startForkGate(attr *syscall.SysProcAttr) (_ gate, pid int, _ error) {
	if o.FileLimit.Max == 0 || o.Cgroup != "" || o.Preparation.needsGate() {
		return nil, 0, nil
	}
	// The path may be as long as PATH and the command's name together.
	size := os.Getpagesize()
	for _, word := range slices.Concat([]string{o.File}, o.Args, o.Environment) {
		size += 2*len(word) + 1 + wordSize
	}
	shared, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANON)
	if err != nil {
		return nil, 0, spawn.Explain(o.Program(), err)
	}
	g := &forkGate{socket: -1, shared: shared}
	err = g.fork(&forkedChild{attr: attr, execve: (*[3]uintptr)(unsafe.Pointer(&shared[0])), fileLimit: o.FileLimit})
	if err != nil {
		g.close()
		return nil, 0, spawn.Explain(o.Program(), err)
	}
	if errno, _ := g.answer(); errno != 0 {
		g.close()
		tree.SpawnedPID(g.pid).Wait()
		return nil, 0, spawn.Explain(o.Program(), errno)
	}
	return g, g.pid, nil
}

func (g *forkGate) fork(child *forkedChild) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ends[1])
	g.socket, child.keepersEnd, child.socket = ends[0], uintptr(ends[0]), uintptr(ends[1])
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &child.mask)
	pid, errno := child.start()
	if errno != 0 {
		return errno
	}
	g.pid = int(pid)
	return nil
}

func (g *forkGate) open(command Command, environment []string) error {
	return command.run(environment, func(path string, args []string) error {
		if strings.ContainsRune(path, 0) {
			return unix.EINVAL
		}
		g.share(path, args, environment)
		_ = unix.Send(g.socket, []byte{0}, unix.MSG_NOSIGNAL) // the child may have been killed
		for {
			// An errno of 0 comes late from a child that was stopped before it could send it.
			if errno, answered := g.answer(); !answered {
				return nil
			} else if errno != 0 {
				return errno
			}
		}
	})
}

const wordSize = 8

// share lays out execve's three arguments, then its two arrays, then their strings.
func (g *forkGate) share(path string, args, environment []string) {
	words := unsafe.Slice((*uintptr)(unsafe.Pointer(&g.shared[0])), 3+len(args)+1+len(environment)+1)
	clear(words)
	free := g.shared[len(words)*wordSize:]
	place := func(word *uintptr, text string) {
		*word = uintptr(unsafe.Pointer(&free[0]))
		free[copy(free, text)] = 0
		free = free[len(text)+1:]
	}
	place(&words[0], path)
	next := 3
	for i, list := range [][]string{args, environment} {
		words[1+i] = uintptr(unsafe.Pointer(&words[next]))
		for j, text := range list {
			place(&words[next+j], text)
		}
		next += len(list) + 1
	}
}

// answer waits for the child's next errno. There is none once it has exec'd or died.
func (g *forkGate) answer() (_ syscall.Errno, answered bool) {
	if !awaitAnswer(g.pid, unix.PollFd{Fd: int32(g.socket), Events: unix.POLLIN}) {
		return 0, false
	}
	var message [wordSize]byte
	n, _, _ := unix.Recvfrom(g.socket, message[:], unix.MSG_DONTWAIT)
	return syscall.Errno(binary.NativeEndian.Uint64(message[:])), n == len(message)
}

func (g *forkGate) close() {
	_ = unix.Close(g.socket)
	_ = unix.Munmap(g.shared)
}

// start forks, and returns only in the keeper.
//
//go:nosplit
//go:norace
func (c *forkedChild) start() (pid uintptr, errno syscall.Errno) {
	pid, errno = barefork.Fork()
	if pid != 0 {
		return pid, errno
	}
	barefork.Try(unix.SYS_CLOSE, c.keepersEnd, 0, 0, 0)
	errno = c.takePlace()
	barefork.Try(unix.SYS_SENDTO, c.socket, uintptr(unsafe.Pointer(&errno)), wordSize, unix.MSG_NOSIGNAL)
	barefork.Try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&c.fileLimit)), 0)
	dropHandlers()
	for c.isToldToExec() {
		barefork.Try(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&c.mask)), 0, barefork.MaskSize)
		_, errno = barefork.Call(unix.SYS_EXECVE, c.execve[0], c.execve[1], c.execve[2], 0)
		barefork.Try(unix.SYS_SENDTO, c.socket, uintptr(unsafe.Pointer(&errno)), wordSize, unix.MSG_NOSIGNAL)
	}
	switch errno {
	case 0: // the keeper was killed, which is the status that the front should give
		pid, _ = barefork.Call(unix.SYS_GETPID, 0, 0, 0, 0)
		barefork.Try(unix.SYS_KILL, pid, uintptr(unix.SIGKILL), 0, 0)
	case unix.ENOENT:
		barefork.Exit(spawn.ExitNotFound)
	}
	barefork.Exit(spawn.ExitNotExecutable)
	return 0, 0
}

//go:nosplit
//go:norace
func (c *forkedChild) isToldToExec() bool {
	var order byte
	n, _ := barefork.Call(unix.SYS_READ, c.socket, uintptr(unsafe.Pointer(&order)), 1, 0)
	return n == 1
}

// takePlace does what Started.attributes asks, as syscall.ForkExec would.
//
//go:nosplit
//go:norace
func (c *forkedChild) takePlace() (errno syscall.Errno) {
	var group uintptr
	if c.attr.Setsid {
		_, errno = barefork.Call(unix.SYS_SETSID, 0, 0, 0, 0)
	} else if c.attr.Setpgid {
		_, errno = barefork.Call(unix.SYS_SETPGID, 0, uintptr(c.attr.Pgid), 0, 0)
	}
	if errno == 0 && c.attr.Setctty {
		_, errno = barefork.Call(unix.SYS_IOCTL, 0, unix.TIOCSCTTY, 1, 0)
	} else if errno == 0 && c.attr.Foreground {
		group, _ = barefork.Call(unix.SYS_GETPID, 0, 0, 0, 0)
		_, errno = barefork.Call(unix.SYS_IOCTL, 0, unix.TIOCSPGRP, uintptr(unsafe.Pointer(&group)), 0)
	}
	return errno
}

// dropHandlers does ahead of the exec what the exec does, so that a signal which came
// meanwhile acts on the command, and does not run the keeper's handler.
//
//go:nosplit
//go:norace
func dropHandlers() {
	const highestSignal, ignored = 64, 1
	var action, byDefault [4]uintptr // struct sigaction, which begins with the handler
	for sig := uintptr(1); sig <= highestSignal; sig++ {
		barefork.Try(unix.SYS_RT_SIGACTION, sig, 0, uintptr(unsafe.Pointer(&action)), barefork.MaskSize)
		if action[0] > ignored {
			barefork.Try(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&byDefault)), 0, barefork.MaskSize)
		}
	}
}

// InheritedFileLimit returns the limit on open files as it was before the Go runtime
// raised it. The runtime gives that back to a child, but not to a bare fork, and the
// only way to learn it is an exec that fails. Later children get the raised limit.
func InheritedFileLimit() (inherited unix.Rlimit) {
	var raised unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &raised) != nil {
		return inherited
	}
	_ = syscall.Exec("", []string{""}, nil)
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &inherited)
	_ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised)
	return inherited
}
