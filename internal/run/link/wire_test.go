package link

import (
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
)

type sample struct {
	Flag   bool
	Small  uint8
	Big    uint64
	Signed int64
	Text   string
	Inner  struct{ List []string }
	Pairs  []struct{ A, B int }
}

func TestValuesSurviveAndNoPrefixDecodes(t *testing.T) {
	survives := func(in sample, raw []byte) bool {
		in.Text = string(raw)
		// Empty lists come back as nil.
		in.Inner.List, in.Pairs = append([]string(nil), in.Inner.List...), append([]struct{ A, B int }(nil), in.Pairs...)
		data := Encode(nil, &in)
		var out sample
		return Decode(data, &out) == nil && reflect.DeepEqual(in, out) && Decode(data[:len(data)-1], new(sample)) != nil
	}
	if err := quick.Check(survives, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(nil, &sample{Text: "x", Pairs: []struct{ A, B int }{{1, -1}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second sample
		if Decode(data, &first) == nil && (Decode(Encode(nil, &first), &second) != nil || !reflect.DeepEqual(first, second)) {
			t.Errorf("%+v became %+v", first, second)
		}
	})
}
