package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/subreaper"
)

func (s *script) playNative(verb string) bool {
	switch verb {
	case "subreaper":
		check(subreaper.Enable())
	case "name":
		check(os.WriteFile("/proc/self/comm", []byte(must(url.QueryUnescape(s.word()))), 0))
	case "exit-first-thread":
		rest := *s
		go func() {
			rest.play()
			os.Exit(0)
		}()
		// Syscall, not RawSyscall, so that the runtime takes this thread's P back.
		_, _, _ = syscall.Syscall(unix.SYS_EXIT, 0, 0, 0)
	case "crowd":
		crowd(must(strconv.Atoi(s.word())))
	case "blocker":
		blocker()
	case "orphans":
		orphans(must(strconv.Atoi(s.word())))
	case "storm":
		var limit unix.Rlimit
		check(unix.Getrlimit(unix.RLIMIT_NPROC, &limit))
		if limit.Max > 5000 || os.Getuid() == 0 {
			check(errors.New("a storm needs an ordinary user, and a low limit on processes"))
		}
		// The storm gets the soft limit, so that our runtime can still start threads.
		check(unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit.Max, Max: limit.Max}))
		storm(&limit)
	case "childless":
		for err := error(nil); !errors.Is(err, unix.ECHILD); {
			_, err = unix.Wait4(-1, nil, 0, nil)
		}
	case "deny":
		call, refusal, _ := strings.Cut(s.word(), ":")
		deny(call, map[string]uint32{
			"ENOSYS": unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS),
			"EPERM":  unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM),
			"SIGSYS": unix.SECCOMP_RET_TRAP,
		}[refusal])
	default:
		return false
	}
	return true
}

func deny(call string, refusal uint32) {
	// Each is a system call and, for prctl, its first argument.
	target, known := map[string][2]uint32{
		"pidfd_open": {unix.SYS_PIDFD_OPEN}, "pidfd_send_signal": {unix.SYS_PIDFD_SEND_SIGNAL},
		"clone3": {unix.SYS_CLONE3}, "bpf": {unix.SYS_BPF}, "mount": {unix.SYS_MOUNT}, "close_range": {unix.SYS_CLOSE_RANGE}, "kcmp": {unix.SYS_KCMP},
		"pdeathsig": {unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG}, "subreaper": {unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER},
	}[call]
	if !known || refusal == 0 {
		check(fmt.Errorf("cannot deny %q", call))
	}
	const (
		load, equals, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		numberAt, argumentAt = 0, 16 // in struct seccomp_data, little-endian
	)
	filter := []unix.SockFilter{
		{Code: load, K: numberAt},
		{Code: equals, K: target[0], Jf: 3},
		{Code: load, K: argumentAt},
		{Code: equals, K: target[1], Jf: uint8(min(target[1], 1))},
		{Code: answer, K: refusal},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, failure := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if failure != 0 {
		check(failure)
	}
}
