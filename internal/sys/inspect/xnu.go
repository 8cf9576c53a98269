package inspect

import (
	"bytes"
	"encoding/binary"
)

// This file decodes what macOS's proc_info says of a process. The structs are in
// xnu's bsd/sys/proc_info.h. It is built everywhere, so that it is tested
// everywhere. Every Mac that Go runs on is little-endian.

type (
	xnuTask        [96]byte   // proc_taskinfo
	xnuDirectories [2352]byte // proc_vnodepathinfo
	xnuFile        [176]byte  // vnode_fdinfo
	xnuRegion      [1272]byte // proc_regionwithpathinfo
	xnuEvent       [104]byte  // kevent_extinfo
)

func (t *xnuTask) messagesReceived() uint32 { return binary.LittleEndian.Uint32(t[68:]) }

func (d *xnuDirectories) working() string { return pathAt(d[152:]) }

// wasLocked reports whether flock(2) has been called on the file.
func (f *xnuFile) wasLocked() bool { return binary.LittleEndian.Uint32(f[:])&0x4000 != 0 }

// isWritable reports whether it is a regular file that is open for writing.
func (f *xnuFile) isWritable() bool {
	const writable, typeAt, regular = 0x2, 160, 1
	return binary.LittleEndian.Uint32(f[:])&writable != 0 && binary.LittleEndian.Uint32(f[typeAt:]) == regular
}

// end is the first address after the region.
func (r *xnuRegion) end() uint64 {
	const addressAt, sizeAt = 80, 88
	return binary.LittleEndian.Uint64(r[addressAt:]) + binary.LittleEndian.Uint64(r[sizeAt:])
}

func (r *xnuRegion) path() string { return pathAt(r[248:]) }

func (e *xnuEvent) watchesFile() bool {
	const filterAt, vnodeFilter = 8, -4
	return int16(binary.LittleEndian.Uint16(e[filterAt:])) == vnodeFilter
}

func pathAt(field []byte) string {
	const pathSize = 1024
	path, _, _ := bytes.Cut(field[:pathSize], []byte{0})
	return string(path)
}
