//go:build model

package kernel

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"
)

// macOSTicks is how fast Apple's own processors count time.
const macOSTicks = 24_000_000

func inMacOSTicks(span time.Duration) int64 { return span.Milliseconds() * (macOSTicks / 1000) }

// macOSHardware answers for the names that begin with "hw.".
func macOSHardware(name string) ([]byte, error) {
	var machine unix.Sysinfo_t
	switch {
	case name == "hw.tbfrequency":
		return binary.NativeEndian.AppendUint64(nil, macOSTicks), nil
	case name == "hw.memsize" && unix.Sysinfo(&machine) == nil:
		return binary.NativeEndian.AppendUint64(nil, uint64(machine.Totalram)*uint64(machine.Unit)), nil
	}
	return nil, unix.ENOENT
}

// macOSRusage fills in a struct rusage_info_v4, and like xnu returns no size. The
// footprint is Linux's proportional share of the memory that no file backs.
func macOSRusage(t task, buf []byte) (size int, err error) {
	r := newRecord(296)
	r.put64(16, inMacOSTicks(t.cpu))
	r.put64(24, 0)
	rollup, _ := readSmall(entry(t.pid, "smaps_rollup"))
	var kilobytes int64
	for _, key := range []string{"Pss_Anon:", "Pss_Shmem:", "SwapPss:"} {
		kilobytes += number(valueOf(rollup, key)[0])
	}
	r.put64(72, kilobytes<<10)
	r.put64(88, 0)
	r.put64(96, inMacOSTicks(t.reapedCPU))
	r.put64(104, 0)
	r.put64(136, int64(t.reapedFaults)) // the children's lifetimes, which grow as these do
	// Like Linux's write_bytes, xnu counts a page when it becomes dirty.
	io, _ := readSmall(entry(t.pid, "io"))
	r.put64(152, 0)
	r.put64(232, number(valueOf(io, "write_bytes:")[0]))
	copy(buf, r)
	return 0, nil
}
