package kinfo

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func TestStrings(t *testing.T) {
	for data, want := range map[string][]string{
		"":                 nil,
		"\x00":             {""},
		"a\x00\x00b c\x00": {"a", "", "b c"},
		"a\x00\x00":        {"a", ""},
		"a\x00cut sho":     {"a", "cut sho"},
	} {
		if got := Strings([]byte(data)); !slices.Equal(got, want) {
			t.Errorf("Strings(%q) = %q, want %q", data, got, want)
		}
	}
}

func procArgs2(count uint32, area string) []byte {
	return append(binary.NativeEndian.AppendUint32(nil, count), area...)
}

func TestProcArgs2(t *testing.T) {
	for _, test := range []struct {
		name      string
		data      []byte
		args, env []string
	}{
		{"unpadded path", procArgs2(1, "/bin/sh\x00sh\x00A=1\x00"), []string{"sh"}, []string{"A=1"}},
		{"padded path", procArgs2(2, "/a\x00\x00\x00\x00\x00\x00a\x00B=2\x00A=1\x00"), []string{"a", "B=2"}, []string{"A=1"}},
		{"empty arguments", procArgs2(3, "/a\x00\x00\x00\x00\x00\x00\x00x\x00\x00A=1\x00"), []string{"", "x", ""}, []string{"A=1"}},
		{"32-bit padding", procArgs2(1, "/a\x00\x00a\x00"), []string{"a"}, nil},
		{"loader's strings", procArgs2(1, "/bin/sh\x00sh\x00A=1\x00\x00ptr_munge=\x00"), []string{"sh"}, []string{"A=1"}},
		{"environment withheld", procArgs2(1, "/bin/sh\x00sh\x00"), []string{"sh"}, nil},
		{"padded title", procArgs2(2, "/bin/sh\x00npm\x00\x00\x00\x00\x00\x00A=1\x00B=2\x00\x00ptr_munge=\x00"), []string{"npm", ""}, []string{"A=1", "B=2"}},
		{"padded title, environment withheld", procArgs2(1, "/bin/sh\x00npm\x00\x00\x00"), []string{"npm"}, nil},
		{"variable cut short", procArgs2(1, "/bin/sh\x00sh\x00A=1\x00B="), []string{"sh"}, []string{"A=1"}},
	} {
		args, env, err := ProcArgs2(test.data)
		if err != nil || !slices.Equal(args, test.args) || !slices.Equal(env, test.env) {
			t.Errorf("%s: got %q, %q, %v; want %q, %q", test.name, args, env, err, test.args, test.env)
		}
	}
	for _, data := range [][]byte{nil, {1, 0}, procArgs2(1, "/bin/sh"), procArgs2(2, "/bin/sh\x00sh\x00"), procArgs2(1<<32-1, "/a\x00")} {
		if args, _, err := ProcArgs2(data); err == nil {
			t.Errorf("ProcArgs2(%q) accepted as %q", data, args)
		}
	}
}

const base = 0xc000_1000

func vector(pointerSize int, text string, pointers ...uint64) []byte {
	var data []byte
	for _, pointer := range pointers {
		if pointerSize == 4 {
			data = binary.NativeEndian.AppendUint32(data, uint32(pointer))
		} else {
			data = binary.NativeEndian.AppendUint64(data, pointer)
		}
	}
	return append(data, text...)
}

func TestVector(t *testing.T) {
	for _, test := range []struct {
		name        string
		pointerSize int
		data        []byte
		want        []string
	}{
		{"empty", 8, vector(8, "", 0), nil},
		{"64-bit", 8, vector(8, "ab\x00\x00c\x00", base+32, base+35, base+36, 0), []string{"ab", "", "c"}},
		{"32-bit", 4, vector(4, "ab\x00c\x00", base+12, base+15, 0), []string{"ab", "c"}},
		{"fewer than counted", 8, vector(8, "ab\x00", base+24, 0, 0), []string{"ab"}},
	} {
		if got, err := Vector(test.data, base, test.pointerSize); err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, %v; want %q", test.name, got, err, test.want)
		}
	}
	for name, data := range map[string][]byte{
		"no data":         nil,
		"before the data": vector(8, "a\x00", base-1, 0),
		"after the data":  vector(8, "a\x00", base+18, 0),
		"unterminated":    vector(8, "a", base+16, 0),
		"overlapping":     vector(8, "ab\x00", base+24, base+25, 0),
	} {
		if got, err := Vector(data, base, 8); err == nil {
			t.Errorf("%s: accepted as %q", name, got)
		}
	}
}

func FuzzStrings(f *testing.F) {
	f.Add([]byte("a\x00\x00b\x00"))
	f.Add(procArgs2(1, "/bin/sh\x00sh\x00A=1\x00"))
	f.Add(vector(8, "ab\x00c\x00", base+24, base+27, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		text := string(data)
		if got := strings.Join(Strings(data), "\x00"); got != text && got+"\x00" != text {
			t.Errorf("Strings lost something: %q", got)
		}
		if args, env, err := ProcArgs2(data); err == nil {
			found := strings.Contains(text, strings.Join(args, "\x00")) && strings.Contains(text, strings.Join(env, "\x00"))
			if uint32(len(args)) != binary.NativeEndian.Uint32(data) || !found {
				t.Errorf("ProcArgs2 invented %q, %q", args, env)
			}
		}
		for _, pointerSize := range []int{4, 8} {
			list, _ := Vector(data, base, pointerSize)
			if len(strings.Join(list, "\x00")) > len(data) {
				t.Errorf("Vector returned more than it was given: %q", list)
			}
			for _, item := range list {
				if !strings.Contains(text, item+"\x00") {
					t.Errorf("Vector invented %q", item)
				}
			}
		}
	})
}
