//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"slices"

	"github.com/diewith/diewith/internal/format/flags"
)

// permuted reads "COMMAND [flags] -- ARG...", which glibc's getopt allows and
// tini's own usage line shows. Any other line is left as it is, so that a flag
// after the command is the command's.
func permuted(set flags.Set, rest []string) ([]string, error) {
	if slices.Index(rest, "--") <= 0 || isSet("POSIXLY_CORRECT") {
		return rest, nil
	}
	rehearsal := slices.Clone(set)
	for i := range rehearsal {
		rehearsal[i].Set = func(string) error { return nil }
	}
	if _, err := parseMixed(rehearsal, rest); err != nil {
		return rest, nil //nolint:nilerr // the flags are the command's
	}
	words, err := parseMixed(set, rest)
	if err != nil {
		return nil, usageError{err}
	}
	return words, nil
}

// permuting has a command read its line as permuted does.
func permuting(c *command) *command {
	run := c.run
	c.run = func(rest []string) (int, error) {
		rest, err := permuted(c.flags, rest)
		if err != nil {
			return 0, err
		}
		return run(rest)
	}
	return c
}
