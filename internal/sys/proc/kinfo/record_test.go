package kinfo

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

// A system's offsets and widths here are a compiler's, not copied from
// layouts.go: offsetof on a transcription of each BSD's header, and
// unsafe.Offsetof on x/sys's KinfoProc for macOS.
type system struct {
	name    string
	layout  Layout
	size    int
	members map[string][2]int
	zombies []uint64
}

var systems = []system{
	{"darwin", Darwin(), 648, map[string][2]int{
		"pid": {40, 4}, "ppid": {560, 4}, "pgid": {564, 4}, "ruid": {392, 4}, "tdev": {572, 4},
		"sec": {0, 8}, "usec": {8, 4}, "stat": {36, 1}, "comm": {243, 17}, "oppid": {44, 4},
		"sigignore": {232, 4}, "flag": {32, 4}, "tpgid": {576, 4},
	}, []uint64{5}},
	{"freebsd", FreeBSD(), 1088, map[string][2]int{
		"pid": {72, 4}, "ppid": {76, 4}, "pgid": {80, 4}, "sid": {88, 4}, "ruid": {172, 4}, "tdev": {560, 8},
		"rssize": {264, 8}, "sec": {336, 8}, "usec": {344, 8}, "stat": {388, 1}, "comm": {447, 20}, "structsize": {0, 4},
		"sigignore": {136, 4}, "tpgid": {84, 4},
	}, []uint64{5}},
	{"openbsd", OpenBSD(), 424, map[string][2]int{
		"pid": {108, 4}, "ppid": {112, 4}, "pgid": {120, 4}, "sid": {116, 4}, "ruid": {132, 4}, "tdev": {212, 4},
		"rssize": {384, 4}, "sec": {408, 8}, "usec": {416, 4}, "stat": {304, 1}, "comm": {312, 24},
		"sigignore": {296, 4}, "tpgid": {124, 4},
	}, []uint64{5, 6}},
	{"netbsd", NetBSD(), 640, map[string][2]int{
		"pid": {116, 4}, "ppid": {120, 4}, "pgid": {128, 4}, "sid": {124, 4}, "ruid": {140, 4}, "tdev": {220, 4},
		"rssize": {432, 4}, "sec": {456, 4}, "usec": {460, 4}, "stat": {632, 8}, "comm": {368, 24},
		"sigignore": {328, 4}, "tpgid": {132, 4},
	}, []uint64{3, 5, 6}},
}

// sample is a record whose other bytes are noise, so that a field read too
// wide or in the wrong place cannot come out right.
func (s system) sample() []byte {
	raw := slices.Repeat([]byte{0xa5}, s.size)
	for member, value := range map[string]uint64{
		"structsize": uint64(s.size), "pid": 70001, "ppid": 70002, "pgid": 70003, "sid": 70004, "ruid": 4294967294,
		"tdev": 0x90000005, "rssize": 70006, "sec": 4_000_000_000, "usec": 999_999, "stat": 2,
		"oppid": 70007, "sigignore": 0x80000001, "flag": 0x4004, "tpgid": 70008,
	} {
		s.set(raw, member, value)
	}
	copy(raw[s.members["comm"][0]:], ") R 1 (\x00")
	return raw
}

func (s system) set(raw []byte, member string, value uint64) {
	switch at := s.members[member]; at[1] {
	case 1:
		raw[at[0]] = byte(value)
	case 4:
		binary.NativeEndian.PutUint32(raw[at[0]:], uint32(value))
	case 8:
		binary.NativeEndian.PutUint64(raw[at[0]:], value)
	}
}

func (s system) with(member string, value uint64) []byte {
	raw := s.sample()
	s.set(raw, member, value)
	return raw
}

func (s system) decode(t *testing.T, raw []byte) Record {
	t.Helper()
	records, err := s.layout.Decode(raw)
	if err != nil || len(records) != 1 {
		t.Fatalf("Decode = %+v, %v; want one record", records, err)
	}
	return records[0]
}

func onEachSystem(t *testing.T, test func(*testing.T, system)) {
	for _, s := range systems {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func TestDecodeTable(t *testing.T) {
	onEachSystem(t, func(t *testing.T, s system) {
		first := Record{
			PID: 70001, PPID: 70002, PGID: 70003, SID: 70004, UID: 4294967294, TTY: 0x90000005,
			Start: 4_000_000_000_999_999, Pages: 70006, Name: ") R 1 (", Ignored: 0x80000001, ForegroundGroup: 70008,
		}
		if s.name == "darwin" {
			first.SID, first.Pages, first.FormerPPID = 0, 0, 70007
		}
		second := first
		second.PID = 7
		got, err := s.layout.Decode(append(s.sample(), s.with("pid", 7)...))
		if want := []Record{first, second}; err != nil || !slices.Equal(got, want) {
			t.Errorf("Decode = %+v, %v\nwant %+v", got, err, want)
		}
		if got, err := s.layout.Decode(nil); err != nil || len(got) != 0 {
			t.Errorf("Decode(nil) = %+v, %v", got, err)
		}
	})
}

func TestDecodeStates(t *testing.T) {
	onEachSystem(t, func(t *testing.T, s system) {
		for state := range uint64(9) {
			got := s.decode(t, s.with("stat", state))
			if got.Zombie != slices.Contains(s.zombies, state) || got.Stopped != (state == 4) {
				t.Errorf("state %d: zombie %t, stopped %t", state, got.Zombie, got.Stopped)
			}
		}
	})
}

func TestDecodeNoTerminal(t *testing.T) {
	onEachSystem(t, func(t *testing.T, s system) {
		if got := s.decode(t, s.with("tdev", ^uint64(0))).TTY; got != 0 {
			t.Errorf("NODEV became %#x", got)
		}
	})
}

func TestDecodeUnterminatedName(t *testing.T) {
	onEachSystem(t, func(t *testing.T, s system) {
		raw, comm := s.sample(), s.members["comm"]
		want := strings.Repeat("x", comm[1])
		copy(raw[comm[0]:], want)
		if got := s.decode(t, raw).Name; got != want {
			t.Errorf("Name = %q, want %q", got, want)
		}
	})
}

func TestDecodeRefusesOtherLayouts(t *testing.T) {
	onEachSystem(t, func(t *testing.T, s system) {
		bad := map[string][]byte{
			"short":        s.sample()[:s.size-8],
			"long":         append(s.sample(), 0),
			"microseconds": s.with("usec", 1_000_000),
		}
		if s.members["sec"][1] == 8 {
			bad["seconds"] = s.with("sec", 1<<62)
		}
		if s.name == "freebsd" {
			bad["own size"] = s.with("structsize", 768)
		}
		for name, raw := range bad {
			if got, err := s.layout.Decode(raw); err == nil {
				t.Errorf("%s: accepted as %+v", name, got)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, s := range systems {
		f.Add(s.sample())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, s := range systems {
			records, err := s.layout.Decode(data)
			if err == nil && len(records)*s.size != len(data) {
				t.Errorf("%s: %d records from %d bytes", s.name, len(records), len(data))
			}
			for _, r := range records {
				if r.Start < 0 || r.Zombie && r.Stopped || strings.Contains(r.Name, "\x00") {
					t.Errorf("%s: impossible record %+v", s.name, r)
				}
			}
		}
	})
}

func TestOnlyMacOSTellsOfAForkWithNoExec(t *testing.T) {
	onEachSystem(t, func(t *testing.T, s system) {
		if got := s.decode(t, s.with("flag", 0x0004)).Forked; got != (s.name == "darwin") {
			t.Errorf("Forked = %v", got)
		}
	})
}
