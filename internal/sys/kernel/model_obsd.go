//go:build model

package kernel

import (
	"bytes"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

// openBSDSysctl follows OpenBSD's sys/kern/kern_sysctl.c.
func openBSDSysctl(name string, args []int) ([]byte, error) {
	if name != "kern.proc" || len(args) != 4 {
		return nil, unix.EINVAL
	}
	selector, value, size := args[0], args[1], args[2]
	encode := func(t task) []byte { return openBSDRecord(t)[:size] }
	switch selector {
	case 0:
		return records(livePIDs(), encode), nil
	case 1:
		return records([]int{value}, encode), nil
	}
	return nil, unix.EINVAL
}

// hasLeader is true of a leader outside our PID namespace too.
func hasLeader(session int) bool {
	leader, err := readStat(session)
	return session == 0 || err == nil && !leader.zombie
}

// openBSDRecord makes a struct kinfo_proc.
func openBSDRecord(t task) []byte {
	r := newRecord(648)
	r.put32(108, int64(t.pid))
	r.put32(112, int64(t.shownParent()))
	r.put32(116, 0)
	if hasLeader(t.session) {
		r.put32(116, int64(t.session))
	}
	r.put32(120, int64(t.group))
	r.put32(124, int64(t.foregroundGroup))
	r.put32(132, int64(t.user))
	r.put32(212, t.device())
	r.put32(296, int64(t.ignored))
	copy(r[312:336], t.name+"\x00")
	r.put32(384, int64(t.pages))
	started := bootTime().Add(t.start)
	r.put64(408, started.Unix())
	r.put32(416, int64(started.Nanosecond()/1000))
	switch {
	case t.zombie:
		r[304] = 6
		clear(r[400:420]) // the start time
	case t.stopped:
		r[304] = 4
	default:
		r[304] = 3
	}
	return r
}

// SysctlInto answers KERN_PROC_ARGS: pointers, and then the strings.
func SysctlInto(mib [4]int32, buf []byte) (size int, base uint64, err error) {
	const arguments, variables, pointerSize = 1, 3, bits.UintSize / 8
	t, err := readTask(int(mib[2]))
	switch {
	case System != OpenBSD || mib[0] != 1 || mib[1] != 55 || mib[3] != arguments && mib[3] != variables:
		return 0, 0, unix.EOPNOTSUPP
	case err != nil || t.zombie:
		return 0, 0, unix.ESRCH
	case mib[3] == variables && !t.isOurs():
		return 0, 0, unix.EPERM
	}
	_, text, environment, err := t.stackStrings()
	if err != nil {
		return 0, 0, unix.EBUSY // as in the middle of an exec
	}
	if mib[3] == variables {
		text = environment
	}
	count := bytes.Count(text, []byte{0})
	at := (count + 1) * pointerSize
	if at+len(text) > len(buf) {
		return 0, 0, unix.ENOMEM
	}
	size, base = at+copy(buf[at:], text), uint64(uintptr(unsafe.Pointer(&buf[0])))
	pointers := unsafe.Slice((*uintptr)(unsafe.Pointer(&buf[0])), count+1)
	for i := range count {
		pointers[i] = uintptr(base) + uintptr(at)
		at += bytes.IndexByte(buf[at:], 0) + 1
	}
	pointers[count] = 0
	return size, base, nil
}
