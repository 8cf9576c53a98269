//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	goflag "flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/sys/signals"
)

var updateGenerated = goflag.Bool("update", false, "rewrite the man page and the completions")

const (
	packagingDir    = "../../packaging"
	generatedNotice = "Generated from diewith's flag tables by make generate. DO NOT EDIT."
)

func TestGeneratedFiles(t *testing.T) {
	for name, want := range map[string]string{
		"diewith.1":                manPage(),
		"completions/diewith.bash": bashCompletion(),
		"completions/diewith.zsh":  zshCompletion(),
		"completions/diewith.fish": fishCompletion(),
	} {
		path := filepath.Join(packagingDir, name)
		if *updateGenerated {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil {
			t.Error(err)
		} else if string(got) != want {
			t.Errorf("packaging/%s is stale; run: go test ./cmd/diewith -run TestGeneratedFiles -update", name)
		}
	}
}

// offeredSignals are those that every system has, so that all generate the same files.
const offeredSignals = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM " +
	"CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO SYS"

func TestOfferedSignalsAreAccepted(t *testing.T) {
	for name := range strings.FieldsSeq(offeredSignals) {
		if _, err := signals.Parse(name); err != nil {
			t.Error(err)
		}
	}
}

// mode is the main job, which is named "run", or a subcommand. A subcommand's
// own are named as in "mcp_wrap".
type mode struct {
	name  string
	flags flags.Set
	// operand is what follows the flags, in the terms of a flag's Value: PID, FILE or "".
	operand string
	// repeated says that there may be several.
	repeated bool
	nested   []subcommand
}

func nestedIn(sub subcommand) []subcommand {
	if sub.name == "mcp" {
		return mcpSubcommands()
	}
	return nil
}

func modeOf(name string, sub subcommand) mode {
	c := sub.build()
	m := mode{name: name, flags: c.allFlags(), nested: nestedIn(sub)}
	last := strings.Trim(c.usage[strings.LastIndexByte(c.usage, ' '):], " []")
	if operand, repeated := strings.CutSuffix(last, "..."); m.nested == nil && (operand == "PID" || operand == "FILE") {
		m.operand, m.repeated = operand, repeated
	}
	return m
}

func allModes() []mode {
	modes := []mode{{name: "run", flags: runCommand(nil).allFlags()}}
	for _, sub := range subcommands() {
		modes = append(modes, modeOf(sub.name, sub))
		for _, inner := range nestedIn(sub) {
			modes = append(modes, modeOf(sub.name+"_"+inner.name, inner))
		}
	}
	return modes
}

// leafCommands are the subcommands that do something themselves.
func leafCommands() (commands []*command) {
	for _, sub := range subcommands() {
		leaves := nestedIn(sub)
		if leaves == nil {
			leaves = []subcommand{sub}
		}
		for _, leaf := range leaves {
			commands = append(commands, leaf.build())
		}
	}
	return commands
}

func namesOf(subs []subcommand) (names []string) {
	for _, sub := range subs {
		names = append(names, sub.name)
	}
	return names
}

func dashedNames(f flag) (names []string) {
	if f.Short != 0 {
		names = append(names, "-"+string(f.Short))
	}
	if f.Long != "" {
		names = append(names, "--"+f.Long)
	}
	return names
}

// valueCompleters are one shell's ways to complete each kind of value.
type valueCompleters struct {
	// words is a format that takes a list of them.
	words                                string
	file, signal, signalPair, pid, other string
}

func (v valueCompleters) of(f flag) string {
	switch {
	case f.Choices != nil:
		return strings.Replace(v.words, "%s", strings.Join(f.Choices, " "), 1)
	case f.Value == "FILE":
		return v.file
	case f.Value == "SIGNAL":
		return v.signal
	case f.Value == "FROM:TO":
		return v.signalPair
	case f.Value == "PID":
		return v.pid
	}
	return v.other
}

// fillTemplate fills in the frame of a completion script, in which @BODY@ stands
// for the part that is built from the flags.
func fillTemplate(template, body string) string {
	var nested []string
	for _, m := range allModes() {
		for _, inner := range m.nested {
			nested = append(nested, m.name+"_"+inner.name)
		}
	}
	top := namesOf(subcommands())
	return strings.NewReplacer(
		"@NOTICE@", generatedNotice, "@SIGNALS@", offeredSignals, "@BODY@\n", body,
		"@SUBCOMMANDS@", strings.Join(top, " "), "@SUBCOMMAND_PATTERN@", strings.Join(top, " | "),
		"@NESTED@", strings.Join(nested, " "), "@NESTED_PATTERN@", strings.Join(nested, " | "),
	).Replace(template)
}
