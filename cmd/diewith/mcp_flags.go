//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/flags"
	mcpconfig "github.com/diewith/diewith/internal/mcp/config"
	"github.com/diewith/diewith/internal/mcp/container"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// unfitForConfig says why wrap does not write a flag of mcp run, or is "" if it does.
func unfitForConfig(name string) string {
	switch name {
	case "ppid", "pid", "create-time", "watch-fd", "status-fd":
		return "a process or a descriptor is another one at each start"
	case "name", "scope":
		return "wrap takes these from the entry's key and its host"
	case "no-parent":
		return "the server would outlive its host"
	case "replace":
		return "two sessions of a host would end each other's server"
	}
	return ""
}

// writtenFlag is one flag as it stands in an entry.
type writtenFlag struct {
	// name is "" for one that this version does not know.
	name, value string
	words       []string
	repeatable  bool
}

// rival reports whether two flags cannot both stand in an entry, so that the later replaces the
// earlier.
func (w writtenFlag) rival(other writtenFlag) bool {
	levels := []string{"verbose", "quiet"}
	return w.name == other.name && (!w.repeatable || w.value == other.value) || slices.Contains(levels, w.name) && slices.Contains(levels, other.name)
}

// entryFlags are the flags of mcp run that wrap was given to write.
type entryFlags struct {
	given []writtenFlag
	// offeredSleep has the servers that get setup's --sleep if they have none, and can have one.
	offeredSleep map[*mcpconfig.Server]bool

	// awake are the servers that were denied a given --sleep.
	awake []string
	// unfit says why an entry would not start with its merged flags.
	unfit error
	// tried has the outcome of each trial, by its flags.
	tried map[string]error
}

// table returns the flags of mcp run, as flags of mcp wrap. Each checks its value as usual, and is
// then added to given.
func (e *entryFlags) table() (offered, refused flags.Set) {
	heading := ""
	for _, f := range mcpRunCommand().flags {
		if f.Heading != "" {
			heading = f.Heading + " (written into each entry)"
		}
		check := f.Set
		f.Variable, f.Heading = "", ""
		if reason := unfitForConfig(f.Long); reason != "" {
			f.Set = func(string) error { return fmt.Errorf("it cannot go in a config, as %s; leave it out", reason) }
			refused = append(refused, f)
			continue
		}
		f.Set = func(value string) error {
			e.given = withFlag(e.given, spell(f, value))
			return check(value)
		}
		f.Off = func() { e.given = withFlag(e.given, writtenFlag{name: f.Long, words: []string{"--" + f.Long + "=0"}}) }
		f.Heading, heading = heading, ""
		offered = append(offered, f)
	}
	return offered, refused
}

func spell(f flag, value string) writtenFlag {
	if f.Value == "FILE" && value != "" && !strings.ContainsAny(value, "${") {
		value, _ = filepath.Abs(value) // a host starts its servers in a directory of its own choice
	}
	written := writtenFlag{f.Long, value, []string{"--" + f.Long, value}, strings.Contains(f.Help, "(repeatable)")}
	switch {
	case f.Value == "":
		written.words = written.words[:1]
	case value == "" || value[0] == '-' || value[0] == '~': // alone, it could be dropped, taken for a flag or expanded
		written.words = []string{"--" + f.Long + "=" + value}
	}
	return written
}

// withFlag puts a flag in the place of its rivals, or else last.
func withFlag(list []writtenFlag, added writtenFlag) []writtenFlag {
	at := slices.IndexFunc(list, added.rival)
	if at < 0 {
		return append(list, added)
	}
	return slices.Insert(slices.DeleteFunc(list, added.rival), at, added)
}

// merger returns the function that puts the given flags among an entry's own.
func (e *entryFlags) merger(reader *flagReader, diewith string) func(*mcpconfig.Server, []string) []string {
	return func(s *mcpconfig.Server, present []string) (words []string) {
		merged := reader.read(present)
		for _, given := range e.given {
			merged = withFlag(merged, given)
		}
		if e.keepsAwake(s) {
			merged = slices.DeleteFunc(merged, writtenFlag.isForSleep)
		}
		if len(e.given) > 0 {
			e.unfit = cmp.Or(e.unfit, e.try(diewith, merged))
		}
		if e.offeredSleep[s] && !slices.ContainsFunc(merged, writtenFlag.isForSleep) && !container.Involved(s.OwnLine()) {
			sleeping := append(slices.Clip(merged), writtenFlag{name: "sleep", words: []string{"--sleep", setupSleep}})
			err := e.try(diewith, sleeping)
			if err == nil {
				merged = sleeping
			}
		}
		for _, w := range merged {
			words = append(words, w.words...)
		}
		return words
	}
}

func (w writtenFlag) isForSleep() bool { return w.name == "sleep" || w.name == "stateless" }

// keepsAwake reports whether the given flags come to "never sleep" for a server.
func (e *entryFlags) keepsAwake(s *mcpconfig.Server) bool {
	for _, given := range e.given {
		if after, _ := flags.Duration(given.value); given.name == "sleep" && after == 0 {
			return true
		}
	}
	denied := slices.ContainsFunc(e.given, writtenFlag.isForSleep) && container.Involved(s.OwnLine())
	if denied {
		e.awake = append(e.awake, s.Label())
	}
	return denied
}

// try runs an empty command with an entry's flags. So flags that clash, or that this
// machine cannot honour, never keep a server from starting.
func (e *entryFlags) try(diewith string, merged []writtenFlag) error {
	var trial []string
	for _, w := range merged {
		hasEffects := w.name == "" || w.name == "on-stop" || w.name == "log" || unfitForConfig(w.name) != ""
		hostExpands := strings.Contains(w.value, "${") || strings.HasPrefix(w.value, "$") || strings.Contains(w.value, "{env:")
		if !hasEffects && !hostExpands {
			trial = append(trial, w.words...)
		}
	}
	key := strings.Join(trial, "\x00")
	if outcome, known := e.tried[key]; known {
		return outcome
	}
	if e.tried == nil {
		e.tried = map[string]error{}
	}
	e.tried[key] = nil
	_, err := exec.Command(diewith, slices.Concat([]string{"mcp", "run"}, trial, []string{"--", "/bin/sh", "-c", ":"})...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() == spawn.ExitUsage || exit.ExitCode() == spawn.ExitFailure) {
		cause := strings.TrimPrefix(strings.TrimSpace(string(exit.Stderr)), "diewith: ")
		e.tried[key] = fmt.Errorf("a server would not start with %s: %s", shellLine(trial), cause)
	}
	return e.tried[key]
}

// flagReader reads a wrapped entry's arguments with the flags of a real run, and
// acts on none of them.
type flagReader struct {
	set  flags.Set
	last writtenFlag
}

func newFlagReader() *flagReader {
	r := &flagReader{set: mcpRunCommand().allFlags()}
	for i := range r.set {
		f := &r.set[i]
		// A value may be a variable that the host expands.
		f.Choices, f.Variable = nil, ""
		f.Off = func() { r.last = writtenFlag{name: f.Long} }
		f.Set = func(value string) error {
			r.last = writtenFlag{name: f.Long, value: value}
			return nil
		}
	}
	return r
}

// commandAt finds the wrapped command, since the -- before it may be missing.
func (r *flagReader) commandAt(args []string) int {
	own := args
	if len(args) > 1 && args[0] == "mcp" && args[1] == "run" {
		own = args[2:]
	} else if len(args) > 0 && slices.Contains(subcommandNames(), args[0]) {
		return -1
	}
	rest, err := r.set.Parse(own, nil)
	at := len(args) - len(rest)
	if err != nil { // a flag of another version, perhaps
		at = slices.Index(args, "--")
	}
	if at >= 0 && at < len(args) && args[at] == "--" {
		at++
	}
	if at == len(args) {
		return -1
	}
	return at
}

// read divides words into flags, each of which has one word or two.
func (r *flagReader) read(words []string) (list []writtenFlag) {
	for len(words) > 0 {
		written := writtenFlag{words: words[:1]}
		for count := 1; count <= min(2, len(words)) && written.name == ""; count++ {
			if rest, err := r.set.Parse(words[:count], nil); err == nil && len(rest) == 0 {
				written = writtenFlag{name: r.last.name, value: r.last.value, words: words[:count]}
			}
		}
		list, words = append(list, written), words[len(written.words):]
	}
	return list
}
