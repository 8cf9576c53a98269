package overview

import "testing"

func TestBriefKeepsWhatTellsCommandsApart(t *testing.T) {
	for want, args := range map[string][]string{
		"":                            nil,
		"claude --print 'a b'":        {"/opt/my tools/claude", "--print", "a b"},
		"node":                        {"/usr/bin/node"},
		"./serve":                     {"./serve"},
		"npm run dev":                 {"npm run dev", "", ""},
		"/usr/bin/app --in /srv/shop": {"/usr/bin/app --in /srv/shop", ""},
		"echo 'hi' &":                 {"/bin/bash", "-c", `source x && eval 'echo '"'"'hi'"'"' &' < /dev/null && pwd -P >| y`},
		"bash -c 'sleep 1'":           {"/bin/bash", "-c", "sleep 1"},
	} {
		if got := brief(args); got != want {
			t.Errorf("%q gives %q, want %q", args, got, want)
		}
	}
}
