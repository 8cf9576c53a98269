package guard

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestRequests(t *testing.T) {
	padded := func(length int) string { return "register 7" + strings.Repeat(" ", length-len("register 7")) }
	for input, want := range map[string][]request{
		"register 7\nunregister 8\n":         {{true, 7}, {false, 8}},
		" register\t 7 \r\n":                 {{true, 7}},
		"register 2147483647\n":              {{true, math.MaxInt32}},
		padded(256) + "\n":                   {{true, 7}},
		padded(256) + "\r\n":                 {{true, 7}},
		padded(257) + "\nregister 8\n":       {{true, 8}},
		padded(5000) + "register 9\n":        nil,
		"register 7":                         nil,
		"register 1\nregister 0\n":           nil,
		"register -1\nregister -7\n":         nil,
		"register 4294967303\n":              nil,
		"register\nregister 7 8\nremove 7\n": nil,
	} {
		if got := new(parser).feed([]byte(input)); !slices.Equal(got, want) {
			t.Errorf("%.40q gave %v, want %v", input, got, want)
		}
	}
}

func TestEndlessLineTakesNoMemory(t *testing.T) {
	var p parser
	chunk := bytes.Repeat([]byte{'0'}, 100)
	// The runtime's own rare allocations are counted too, and vanish in an average.
	allocations := testing.AllocsPerRun(100_000, func() { p.feed(chunk) })
	if allocations > 0 || cap(p.line) > 2*maxLine {
		t.Errorf("%v allocations, and a buffer of %d bytes", allocations, cap(p.line))
	}
}

var grammar = regexp.MustCompile(`^[\s\v\x85\pZ]*(un)?register[\s\v\x85\pZ]+([0-9]+)[\s\v\x85\pZ]*$`)

// byGrammar is a second reading of the protocol, with all of the input at hand.
func byGrammar(input string) (requests []request) {
	lines := strings.Split(input, "\n")
	for _, line := range lines[:len(lines)-1] {
		line = strings.TrimSuffix(line, "\r")
		if match := grammar.FindStringSubmatch(line); match != nil && len(line) <= maxLine {
			if group, err := strconv.ParseInt(match[2], 10, 32); err == nil && group > 1 {
				requests = append(requests, request{match[1] == "", int(group)})
			}
		}
	}
	return requests
}

func FuzzParser(f *testing.F) {
	f.Add("register 12\r\n unregister  12 \nregister 1\nregister 123", uint8(3))
	f.Add(strings.Repeat(" ", 246)+"register 12\nregister 13\n", uint8(255))
	f.Fuzz(func(t *testing.T, input string, size uint8) {
		var (
			p   parser
			got []request
		)
		for chunk := range slices.Chunk([]byte(input), int(size)+1) {
			got = append(got, p.feed(chunk)...)
			if len(p.line) > maxLine+1 {
				t.Fatalf("holding %d bytes", len(p.line))
			}
		}
		if want := byGrammar(input); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
