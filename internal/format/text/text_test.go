package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{`naïve "x" \ 名`: `naïve "x" \ 名`, "a\n\x1b[0m\xff\u202e": `a\n\x1b[0m\xff\u202e`} {
		if got := Printable(in); got != want {
			t.Errorf("Printable(%q) = %s", in, got)
		}
	}
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("a\"\\\n\x7f\xff\u2028\U0001f600\U000e0001")
	f.Fuzz(func(t *testing.T, in string) {
		var decoded string
		encoded, _ := JSON(in, "")
		shown := Printable(in)
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != string([]rune(in)) {
			t.Errorf("%q became %s: %v", in, encoded, err)
		}
		if both := shown + string(encoded); !utf8.ValidString(both) || strings.ContainsFunc(both, unicode.IsControl) {
			t.Errorf("%q shows as %q", in, both)
		}
	})
}
