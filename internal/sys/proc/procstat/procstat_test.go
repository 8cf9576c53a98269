package procstat

import (
	"bytes"
	"fmt"
	"testing"
)

// lineNamed returns a line in which each number after the state is its field's number.
func lineNamed(name []byte, fields int) []byte {
	line := fmt.Appendf(nil, "42 (%s) T", name)
	for field := 4; field <= fields; field++ {
		line = fmt.Appendf(line, " %d", field)
	}
	return append(line, '\n')
}

func TestTruncatedLinesAreRefused(t *testing.T) {
	line := lineNamed([]byte("sh"), 52)
	for length := range bytes.Index(line, []byte("33")) + 1 {
		if got, err := Parse(line[:length]); err == nil {
			t.Errorf("%q accepted as %+v", line[:length], got)
		}
	}
}

func TestOlderAndNewerKernelsLinesAreRead(t *testing.T) {
	for fields, want := range map[int]uint32{44: 0, 52: 52, 60: 52} {
		if got, err := Parse(lineNamed([]byte("sh"), fields)); err != nil || got.Ignored != 33 || got.WaitStatus != want {
			t.Errorf("%d fields gave %+v, %v", fields, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(lineNamed([]byte("sh"), 52))
	for _, name := range []string{"", ") R 1 (", "a\nb", "\xff\xfe", ")))"} {
		f.Add([]byte(name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := Parse(data); err == nil && !bytes.Contains(data, []byte("("+got.Name+")")) {
			t.Errorf("as a line, it gave the name %q", got.Name)
		}
		// A process chooses its own name, which must not reach any other field.
		want := Stat{
			PID: 42, Name: string(data), State: 'T', PPID: 4, PGID: 5, SID: 6, TTY: 7, ForegroundGroup: 8, flags: 9, ReapedFaults: 11,
			User: 14 * Tick, System: 15 * Tick, ReapedCPU: (16 + 17) * Tick, Threads: 20, Start: 22 * Tick, ResidentPages: 24,
			StackStart: 28, Pending: 31, Ignored: 33, ArgsStart: 48, EnvironStart: 50, EnvironEnd: 51, WaitStatus: 52,
		}
		if got, err := Parse(lineNamed(data, 52)); err != nil || got != want {
			t.Errorf("as a name, it gave %+v, %v", got, err)
		}
	})
}
