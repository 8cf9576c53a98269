package inspect

import (
	"encoding/binary"
	"testing"
	"time"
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
		Counters                                                    [12]int32
	}{Virtual: 1 << 38, Resident: 5 << 20, User: 48_000_000, System: 12_000_000, ThreadsUser: 1})
	const intel, appleSilicon = 1_000_000_000, 24_000_000
	for ticksPerSecond, want := range map[uint64]time.Duration{intel: 60 * time.Millisecond, appleSilicon: 2500 * time.Millisecond, 0: 0} {
		if got := task.usage(ticksPerSecond); got != (Usage{5 << 20, want}) {
			t.Errorf("at %d Hz the usage is %+v, want %v", ticksPerSecond, got, want)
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
	if fill(t, directories[:], both); directories.working() != "/Users/me/site" {
		t.Errorf("the directory is %q", directories.working())
	}
}
