//go:build model

package kernel

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// macOSSysctl follows xnu's bsd/kern/kern_sysctl.c.
func macOSSysctl(name string, args []int) ([]byte, error) {
	if strings.HasPrefix(name, "hw.") {
		return macOSHardware(name)
	}
	// The profile names neither kern.procargs2 nor proc_info, but allows both by
	// its rule for information about processes in the same sandbox.
	if sandboxed() && name != "kern.proc.pid" && name != "kern.procargs2" {
		return nil, unix.EPERM
	}
	switch name {
	case "kern.bootsessionuuid":
		id, err := readSmall("/proc/sys/kernel/random/boot_id")
		return []byte(strings.TrimSpace(id) + "\x00"), err
	case "kern.proc.all":
		return records(livePIDs(), macOSRecord), nil
	case "kern.proc.pid":
		return records(args, macOSRecord), nil
	case "kern.procargs2":
		return macOSArguments(args[0])
	}
	return nil, unix.ENOENT
}

// macOSRecord makes a struct kinfo_proc.
func macOSRecord(t task) []byte {
	r, started := newRecord(648), bootTime().Add(t.start)
	r.put64(0, started.Unix())
	r.put32(8, int64(started.Nanosecond()/1000))
	switch {
	case t.zombie:
		r[36] = 5
	case t.stopped:
		r[36] = 4
	default:
		r[36] = 2
	}
	r.put32(32, 0x4000) // P_EXEC
	if t.forked {
		r.put32(32, 0)
	}
	r.put32(40, int64(t.pid))
	r.put32(44, 0)
	if t.tracer != 0 {
		r.put32(44, int64(t.parent))
	}
	r.put32(232, int64(t.ignored))
	copy(r[243:260], t.name+"\x00")
	r.put32(392, int64(t.user))
	r.put32(560, int64(t.shownParent()))
	r.put32(564, int64(t.group))
	r.put32(572, t.device())
	r.put32(576, int64(t.foregroundGroup))
	return r
}

func macOSArguments(pid int) ([]byte, error) {
	t, err := readTask(pid)
	if err != nil || t.zombie || !t.isOurs() {
		return nil, unix.EINVAL
	}
	count, args, environment, err := t.stackStrings()
	if err != nil {
		return nil, unix.EIO
	}
	program, _ := os.Readlink(entry(pid, "exe"))
	padded := func(text []byte) []byte { return append(text, make([]byte, -len(text)&7)...) }
	area := slices.Concat(padded([]byte(program+"\x00")), args, environment)
	if isRestricted(program) && pid != os.Getpid() {
		// The answer ends after as many strings as there were arguments.
		end := len(padded([]byte(program + "\x00")))
		for range count {
			end += bytes.IndexByte(area[end:], 0) + 1
		}
		area = area[:end]
	} else {
		area = append(padded(area), "ptr_munge=\x00main_stack=\x00"...)
	}
	return append(binary.NativeEndian.AppendUint32(nil, uint32(count)), area...), nil
}

// isRestricted takes the system's programs for ones that Apple has signed. Node
// is not part of macOS.
func isRestricted(program string) bool {
	dir, name := filepath.Split(program)
	return slices.Contains([]string{"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"}, dir) && name != "node"
}

// ProcInfo follows xnu's bsd/kern/proc_info.c.
func ProcInfo(call, pid, flavor, arg int, buf []byte) (size int, err error) {
	if System != MacOS {
		return 0, unix.ENOSYS
	}
	t, err := readTask(pid)
	lineage := call == 2 && flavor == 17
	switch {
	case err != nil, t.zombie && (!lineage || arg == 0):
		return 0, unix.ESRCH
	case !lineage && !t.isOurs():
		return 0, unix.EPERM
	}
	var r record
	switch {
	case lineage:
		ids := lineageOf(t)
		r = newRecord(56)
		r.put64(16, ids.id)
		r.put64(24, ids.parentID)
		r.put32(32, ids.version)
		r.put32(36, ids.parentVersion)
		if model == "macos13" {
			r.put32(36, 0) // the field is reserved until 15.4
		}
	case call == 2 && flavor == 4:
		r = newRecord(96)
		r.put64(8, int64(t.pages)*int64(os.Getpagesize()))
		r.put64(16, inMacOSTicks(t.cpu))
		r.put64(24, 0)
		r.put32(68, 0) // Linux has no Mach messages
		r.put32(88, 0)
		if t.running {
			r.put32(88, 1)
		}
	case call == 2 && flavor == 20:
		// Like a coalition, a UTS namespace is inherited, and a new one takes privilege.
		var namespace unix.Stat_t
		if err := unix.Stat("/proc/"+strconv.Itoa(pid)+"/ns/uts", &namespace); err != nil {
			return 0, unix.ESRCH
		}
		r = newRecord(40)
		r.put64(0, int64(namespace.Ino))
	case call == 9 && flavor == 4:
		return macOSRusage(t, buf)
	default:
		return macOSHoldings(call, pid, flavor, arg, buf)
	}
	if len(buf) < len(r) {
		return 0, unix.ENOMEM
	}
	return copy(buf, r), nil
}
