//go:build model

package kernel

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// macOSTicks is how fast Apple's own processors count time.
const macOSTicks = 24_000_000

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

// macOSRusage fills in a struct rusage_info_v0, and like xnu returns no size. The
// footprint is Linux's proportional share of the memory that no file backs.
func macOSRusage(pid int, buf []byte) (size int, err error) {
	r := newRecord(96)
	line, _ := readSmall(entry(pid, "stat"))
	fields := strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
	if len(fields) < 13 {
		return 0, unix.ESRCH
	}
	r.put64(16, number(fields[11])*macOSTicks/100)
	r.put64(24, number(fields[12])*macOSTicks/100)
	rollup, _ := readSmall(entry(pid, "smaps_rollup"))
	var kilobytes int64
	for _, key := range []string{"Pss_Anon:", "Pss_Shmem:", "SwapPss:"} {
		kilobytes += number(valueOf(rollup, key)[0])
	}
	r.put64(72, kilobytes<<10)
	r.put64(88, 0)
	copy(buf, r)
	return 0, nil
}
