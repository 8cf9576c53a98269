package flags

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	environment := map[string]string{"LIST": "a, b", "ALL": "yes"}
	for line, want := range map[string]string{
		"":                      "all() list(a) list(b) |",
		"--list x cmd -v":       "list(x) all() | cmd -v",
		"--list=x=y -- -- z":    "list(x=y) all() | -- -- z",
		"-valx --all=off -":     "v() all() list(x) | -",
		"--all=0 -l -1 --list=": "list(-1) list() |",
		"--list":                "--list needs a value: --list ITEM",
		"-l --":                 "-l needs a value: -l ITEM",
		"--all=maybe":           `--all: "maybe" is neither on nor off; use 1 or 0`,
		"--LIST_ITEMS x":        "unknown flag --LIST_ITEMS; did you mean --list?",
		"-vz":                   "unknown flag -vz; -h lists the flags",
		"--= x":                 "unknown flag --; -h lists the flags",
		"--mode slow":           `--mode: "slow" is not a choice; use one of: on, off`,
	} {
		var calls []string
		note := func(name string) func(string) error {
			return func(value string) error {
				calls = append(calls, name+"("+value+")")
				return nil
			}
		}
		rest, err := Set{
			{Short: 'v', Set: note("v")},
			{Long: "all", Short: 'a', Variable: "ALL", Set: note("all")},
			{Long: "list", Short: 'l', Value: "ITEM", Variable: "LIST", Listed: true, Set: note("list")},
			{Long: "mode", Value: "MODE", Choices: []string{"on", "off"}, Variable: "UNSET", Set: note("mode")},
		}.Parse(strings.Fields(line), func(name string) string { return environment[name] })
		got := strings.Join(append(append(calls, "|"), rest...), " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestSwitchThatIsOnByDefaultCanBeTurnedOff(t *testing.T) {
	for line, want := range map[string]bool{"": true, "--all": true, "--all=0": false, "--all=off --all": true} {
		on := true
		if _, err := (Set{Switch("all", "", &on)}).Parse(strings.Fields(line), nil); on != want || err != nil {
			t.Errorf("%q gave %v, %v", line, on, err)
		}
	}
}
