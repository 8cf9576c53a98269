package live

import (
	"slices"
	"testing"
)

func TestDecode(t *testing.T) {
	for input, want := range map[string][]key{
		"q":                 {"q"},
		"\x1b":              {escape},
		"\x1b[A\x1bOB":      {up, down},
		"\x1b[6~é\r":        {pageDown, "é", enter},
		"\x1b[1;5Dx":        {"x"},
		"\x1b[?1;2y\x1b[9x": nil,
		"\x1b[":             nil,
		"\x1b[12":           nil,
		"\xff":              {"\xff"},
	} {
		if got := decode(input); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", input, got, want)
		}
	}
}
