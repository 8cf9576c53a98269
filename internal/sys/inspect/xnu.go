package inspect

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"
)

// This file decodes what macOS's proc_info says of a process. The structs are in
// xnu's bsd/sys/proc_info.h. It is built everywhere, so that it is tested
// everywhere. Every Mac that Go runs on is little-endian.

type (
	xnuTask        [96]byte   // proc_taskinfo
	xnuDirectories [2352]byte // proc_vnodepathinfo
)

// usage takes the rate of the hardware's timer, whose ticks the times are in.
func (t *xnuTask) usage(ticksPerSecond uint64) Usage {
	const residentAt, userAt, systemAt = 8, 16, 24
	number := func(at int) uint64 { return binary.LittleEndian.Uint64(t[at:]) }
	usage := Usage{Memory: number(residentAt)}
	if ticksPerSecond != 0 {
		seconds := float64(number(userAt)+number(systemAt)) / float64(ticksPerSecond)
		usage.CPU = time.Duration(math.Round(seconds*1000)) * time.Millisecond
	}
	return usage
}

func (d *xnuDirectories) working() string {
	const pathAt, pathSize = 152, 1024
	path, _, _ := bytes.Cut(d[pathAt:pathAt+pathSize], []byte{0})
	return string(path)
}
