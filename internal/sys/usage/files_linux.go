//go:build !model

package usage

import (
	"bytes"
)

// after returns what follows the key that begins a line, or nil.
func after(text []byte, key string) []byte {
	if rest, first := bytes.CutPrefix(text, []byte(key)); first {
		return rest
	}
	_, rest, _ := bytes.Cut(text, []byte("\n"+key))
	return rest
}

func has(text []byte, key string) bool { return after(text, key) != nil }

func number(text []byte, key string) uint64 { return leadingNumber(after(text, key)) }

// sum adds up lines such as "Pss: 12 kB", in bytes.
func sum(text []byte, keys ...string) (total uint64) {
	for _, key := range keys {
		total += number(text, key) << 10
	}
	return total
}

func leadingNumber(text []byte) (n uint64) {
	for _, digit := range bytes.TrimLeft(text, " \t") {
		if digit < '0' || digit > '9' {
			break
		}
		n = 10*n + uint64(digit-'0')
	}
	return n
}
