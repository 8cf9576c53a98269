package config

import (
	"math/rand/v2"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func TestTOMLIsJudgedAsTheDecoderJudgesIt(t *testing.T) {
	for seed := range uint64(20000) {
		a, text := author{Rand: rand.New(rand.NewPCG(seed, 0))}, ""
		key := func() string { return a.pick("a", "b", "a.a", "a.b", "'b'.a", "a.b.a") }
		for range 1 + a.IntN(4) {
			value := a.pick("1", "[]", "{}", "{"+key()+"=1, "+key()+"=2}", "[{a=1}, {a=1}]", "1979-05-27", "1979-13-27", "1__0")
			text += a.pick("["+key()+"]", "[["+key()+"]]", key()+" = "+value) + "\n"
		}
		_, got := parseTOML([]byte(text))
		if want := toml.Unmarshal([]byte(text), new(map[string]any)); (got == nil) != (want == nil) {
			t.Fatalf("seed %d:\n%s got %v\nwant %v", seed, text, got, want)
		}
	}
}
