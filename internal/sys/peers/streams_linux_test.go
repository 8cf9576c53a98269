//go:build !model

package peers

import "testing"

func TestFileNamesDoNotPassForPipesOrTerminals(t *testing.T) {
	for target, want := range map[string]Stream{
		"pipe:[4294967296]":         {Pipe, 1 << 32},
		"socket:[7]":                {Socket, 7},
		"/dev/pts/12 (deleted)":     {Kind: ClosedTerminal},
		"/dev/pts/12":               {Kind: Terminal},
		"/dev/null":                 {Kind: Null},
		"/srv/dev/null":             {},
		"/tmp/pipe:[7]":             {},
		"/tmp/log (deleted)":        {},
		"/dev/pts/ptmx (deleted)":   {Kind: Terminal},
		"/srv/dev/pts/12 (deleted)": {},
		"anon_inode:[eventfd]":      {},
	} {
		if got := parseTarget(target); got != want {
			t.Errorf("%q is %+v, want %+v", target, got, want)
		}
	}
}
