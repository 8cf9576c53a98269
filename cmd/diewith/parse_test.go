//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// FuzzFlags parses a command line with every table, and runs nothing.
func FuzzFlags(f *testing.F) {
	for _, seed := range []string{
		"--grace 2.5 --pid 7 --rewrite TERM:QUIT -- sleep 1", "-vq --log-format=json --spare ( --", "-sgp SIGKILL -e 143 sh",
		"--active --name x --json", "-r 15:0 -c -- -", "--create-time 1e400 --watch-fd -1",
	} {
		f.Add(seed, "1")
	}
	f.Fuzz(func(t *testing.T, line, variable string) {
		args := strings.Split(line, " ")
		commands := []*command{runCommand(args), standInFor("tini"), standInFor("dumb-init"), standInFor("catatonit")}
		for _, sub := range subcommands() {
			commands = append(commands, sub.build())
		}
		for _, c := range commands {
			rest, err := c.allFlags().Parse(args, func(string) string { return variable })
			if err != nil {
				continue
			}
			// The command's words come through untouched, and no -- is ever eaten.
			if used := len(args) - len(rest); !slices.Equal(rest, args[used:]) || slices.Contains(args[:used], "--") {
				t.Errorf("%s: %q left %q", c.usage, args, rest)
			}
		}
	})
}

func TestShellLineIsReadBackByAShell(t *testing.T) {
	words := []string{"", "a b", "it's", "$HOME", "*", "a\nb", "~", "x;y", "a*b", "--k=v"}
	output, err := exec.Command("/bin/sh", "-c", `printf '%s\0' `+shellLine(words)).Output()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("read back %q, %v", got, err)
	}
}
