// Package kinfo decodes what sysctl says about processes on macOS and the
// BSDs. It makes no system calls, so it is tested and fuzzed on any system.
package kinfo

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Record is the part of a kernel's process record that we use.
type Record struct {
	PID, PPID, PGID int
	// FormerPPID is the parent from which a debugger has taken the process, or
	// 0. Only macOS gives it, and goes on doing so after that parent's death.
	FormerPPID int
	// SID is 0 where the kernel does not give it.
	SID int
	// UID is the real user ID.
	UID uint32
	// TTY is the controlling terminal's device number, or 0 for none.
	TTY uint64
	// ForegroundGroup is the process group that its terminal gives input to.
	ForegroundGroup int
	// Start is in microseconds since 1970. It is 0 when the kernel withholds
	// it: OpenBSD and NetBSD do once an exit has begun, and NetBSD during exec.
	Start int64
	// Pages is the resident size, or 0 where the kernel does not give it.
	Pages uint64
	// Ignored has bit n-1 set for signal n.
	Ignored         uint32
	Zombie, Stopped bool
	Name            string
	// Forked says that it has not called exec since its fork. Only macOS tells.
	Forked bool
}

// Layout says where one system keeps each field.
type Layout struct {
	// Size is the length of a record in bytes.
	Size int

	ownSize, pid, ppid, pgid, sid, uid, tty, pages field
	startSeconds, startMicroseconds, state, name   field
	formerPPID, ignored, flags, tpgid              field
	zombieStates                                   []uint64
}

// field is a range of bytes in a record. The zero field is absent and reads as 0.
type field struct{ offset, size int }

func (f field) bytes(record []byte) []byte { return record[f.offset : f.offset+f.size] }

func (f field) unsigned(record []byte) uint64 {
	switch data := f.bytes(record); f.size {
	case 1:
		return uint64(data[0])
	case 4:
		return uint64(binary.NativeEndian.Uint32(data))
	case 8:
		return binary.NativeEndian.Uint64(data)
	}
	return 0
}

func (f field) pid(record []byte) int { return int(int32(f.unsigned(record))) }

// Decode splits a sysctl's answer into records.
func (l Layout) Decode(data []byte) ([]Record, error) {
	if len(data)%l.Size != 0 {
		return nil, fmt.Errorf("%d bytes are not a whole number of %d-byte process records", len(data), l.Size)
	}
	records := make([]Record, 0, len(data)/l.Size)
	for raw := range slices.Chunk(data, l.Size) {
		record, err := l.decodeOne(raw)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (l Layout) decodeOne(raw []byte) (Record, error) {
	if size := l.ownSize.unsigned(raw); l.ownSize.size != 0 && size != uint64(l.Size) {
		return Record{}, fmt.Errorf("a process record gives its size as %d bytes, not %d", size, l.Size)
	}
	const million = 1_000_000
	seconds, microseconds := l.startSeconds.unsigned(raw), l.startMicroseconds.unsigned(raw)
	if seconds >= math.MaxInt64/million || microseconds >= million {
		return Record{}, fmt.Errorf("a process record has the start time %d s and %d µs", seconds, microseconds)
	}
	tty := l.tty.unsigned(raw)
	if noDevice := uint64(math.MaxUint64) >> (64 - 8*l.tty.size); tty == noDevice {
		tty = 0
	}
	state := l.state.unsigned(raw)
	name, _, _ := bytes.Cut(l.name.bytes(raw), []byte{0})
	return Record{
		PID:     l.pid.pid(raw),
		PPID:    l.ppid.pid(raw),
		PGID:    l.pgid.pid(raw),
		SID:     l.sid.pid(raw),
		UID:     uint32(l.uid.unsigned(raw)),
		TTY:     tty,
		Start:   int64(seconds*million + microseconds),
		Pages:   l.pages.unsigned(raw),
		Zombie:  slices.Contains(l.zombieStates, state),
		Stopped: state == stateStopped,
		Name:    string(name),

		ForegroundGroup: l.tpgid.pid(raw),
		FormerPPID:      l.formerPPID.pid(raw),
		Ignored:         uint32(l.ignored.unsigned(raw)),
		Forked:          l.flags.size != 0 && l.flags.unsigned(raw)&flagExec == 0,
	}, nil
}
