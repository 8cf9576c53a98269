package inspect

import (
	"encoding/binary"
	"testing"
)

// fill spells out one of xnu's structs field by field, so that the decoders'
// offsets are checked against something other than themselves.
func fill(t *testing.T, record []byte, value any) {
	t.Helper()
	if size, err := binary.Encode(record, binary.LittleEndian, value); err != nil || size != len(record) {
		t.Fatalf("%T has %d bytes, not %d (%v)", value, size, len(record), err)
	}
}

func TestXNUProcessRecords(t *testing.T) {
	var task xnuTask
	fill(t, task[:], struct {
		Virtual, Resident, User, System, ThreadsUser, ThreadsSystem uint64
		Policy, Faults, PageIns, CopyFaults, Sent, Received         int32
		Rest                                                        [6]int32
	}{Sent: 3, Received: 7})
	if got := task.messagesReceived(); got != 7 {
		t.Errorf("it has received %d messages", got)
	}

	var region xnuRegion
	mapped := struct {
		Protection    [4]uint32
		Offset        uint64
		Counts        [14]uint32
		Address, Size uint64
		Vnode         [19]uint64
		Path          [1024]byte
	}{Address: 0x1000, Size: 0x200}
	copy(mapped.Path[:], "/a/fsevents.node")
	fill(t, region[:], mapped)
	if region.end() != 0x1200 || region.path() != "/a/fsevents.node" {
		t.Errorf("%q ends at %#x", region.path(), region.end())
	}

	const read, write, locked, regular, device = 0x1, 0x2, 0x4000, 1, 4
	for _, c := range []struct {
		flags, kind      uint32
		locked, writable bool
	}{{read, regular, false, false}, {read | locked, regular, true, false}, {write, regular, false, true}, {write, device, false, false}} {
		var file xnuFile
		fill(t, file[:], struct {
			Flags, Status  uint32
			Offset         int64
			Type, Guard    uint32
			Stat           [17]uint64
			VnodeType, Pad uint32
			FS             [2]int32
		}{Flags: c.flags, VnodeType: c.kind})
		if file.wasLocked() != c.locked || file.isWritable() != c.writable {
			t.Errorf("%+v: locked is %v, and writable %v", c, file.wasLocked(), file.isWritable())
		}
	}

	for filter, want := range map[int16]bool{-1: false, -4: true} {
		var event xnuEvent
		fill(t, event[:], struct {
			Ident  uint64
			Filter int16
			Rest   [94]byte
		}{Filter: filter})
		if event.watchesFile() != want {
			t.Errorf("filter %d: got %v", filter, !want)
		}
	}

	var both [2]struct {
		Stat      [17]uint64
		Type, Pad int32
		FS        [2]int32
		Path      [1024]byte
	}
	copy(both[0].Path[:], "/Users/me/site\x00stale")
	copy(both[1].Path[:], "/root")
	var directories xnuDirectories
	fill(t, directories[:], both)
	if directories.working() != "/Users/me/site" {
		t.Errorf("the directory is %q", directories.working())
	}
}
