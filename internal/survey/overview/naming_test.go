package overview

import "testing"

func TestBriefKeepsWhatTellsCommandsApart(t *testing.T) {
	for want, args := range map[string][]string{
		"":                               nil,
		"claude --print 'a b'":           {"/opt/my tools/claude", "--print", "a b"},
		"node":                           {"/usr/bin/node"},
		"./serve":                        {"./serve"},
		"npm run dev":                    {"npm run dev", "", ""},
		"/usr/bin/app --in /srv/shop":    {"/usr/bin/app --in /srv/shop", ""},
		"echo 'hi' &":                    {"/bin/bash", "-c", `source x && eval 'echo '"'"'hi'"'"' &' < /dev/null && pwd -P >| y`},
		"a && eval b":                    {"/bin/zsh", "-c", "-l", `source x && { 'eval' 'y'; } && eval 'a && eval b' && pwd -P >| y`},
		"make | tee log":                 {"/usr/bin/bash", "-c", "shopt -u x; _bgpids_file=f\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\nmake | tee log\n)\n__code=$?\nexit $__code"},
		"sleep 1; date":                  {"bash", "-lc", "sleep 1; date"},
		"bash deploy.sh":                 {"/bin/bash", "deploy.sh"},
		"serve --token ***":              {"sh", "-c", "serve --token hunter2hunter2"},
		"psql postgres://app:***@db/app": {"psql postgres://app:hunter2@db/app", ""},
	} {
		if got := brief(args); got != want {
			t.Errorf("%q gives %q, want %q", args, got, want)
		}
	}
}
