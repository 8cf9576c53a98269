package main

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These leave the Go runtime behind. A forked child has one thread, so it may
// only make system calls, and must not meet one of the runtime's handlers.

const (
	handlerDefault = 0
	handlerIgnore  = 1
)

//go:nosplit
func setHandler(sig unix.Signal, handler uintptr) {
	action := [8]uintptr{handler}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
}

//go:nosplit
func dropHandlers(term uintptr) {
	setHandler(unix.SIGTERM, term)
	setHandler(unix.SIGINT, handlerDefault)
	setHandler(unix.SIGHUP, handlerDefault)
	setHandler(unix.SIGURG, handlerDefault)
}

//go:nosplit
func fork(flags uintptr) (inChild, forked bool) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, flags|uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	return errno == 0 && pid == 0, errno == 0
}

// pause reports whether the lifeline held for that long.
//
//go:nosplit
func pause(timeout unix.Timespec) bool {
	lifeline := unix.PollFd{Fd: lifelineFd}
	closed, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&lifeline)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	return errno != 0 || closed == 0
}

//go:nosplit
func exit() { _, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0) }

//go:nosplit
func hop() {
	dropHandlers(handlerDefault)
	for hops := 0; hops < 20000 && pause(unix.Timespec{Nsec: 1e6}); hops++ {
		if inChild, forked := fork(0); forked && !inChild {
			break
		}
	}
	exit()
}

func crowd(count int) {
	for range count {
		if inChild, forked := fork(0); inChild {
			dropHandlers(handlerDefault)
			pause(unix.Timespec{Sec: 300})
			exit()
		} else if !forked {
			check(syscall.EAGAIN)
		}
	}
}

//go:nosplit
func orphans(count int) {
	for made := 0; made < count; {
		if inChild, forked := fork(unix.CLONE_PARENT); inChild {
			exit()
		} else if forked {
			made++
		}
	}
}

// storm forks in a child, which has this limit on processes.
//
//go:nosplit
func storm(limit *unix.Rlimit) {
	refused := [...]byte{'r', 'e', 'f', 'u', 's', 'e', 'd', '\n'}
	dropHandlers(handlerIgnore)
	setHandler(unix.SIGCHLD, handlerIgnore)
	if inChild, _ := fork(0); !inChild {
		pause(unix.Timespec{Sec: 300})
		exit()
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NPROC, uintptr(unsafe.Pointer(limit)), 0, 0, 0)
	reporter := true
	for waits := 0; waits < 1000; {
		inChild, forked := fork(0)
		reporter = reporter && !inChild
		if forked {
			continue
		}
		if reporter {
			reporter = false
			_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, reportFd, uintptr(unsafe.Pointer(&refused)), uintptr(len(refused)))
		}
		waits++
		if !pause(unix.Timespec{Nsec: 20e6}) {
			break
		}
	}
	exit()
}

//go:nosplit
func blocker() {
	if inChild, _ := fork(0); inChild {
		all := ^uint64(0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, uintptr(unsafe.Pointer(&all)), 0, 8, 0, 0)
		pause(unix.Timespec{Sec: 300})
		exit()
	}
}
