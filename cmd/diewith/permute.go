//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"os"
	"slices"

	"github.com/diewith/diewith/internal/format/flags"
)

// permuted reads "COMMAND [flags] -- ARG...", which glibc's getopt allows and
// tini's own usage line shows. Any other line is left as it is, so that a flag
// after the command is the command's.
func permuted(set flags.Set, rest []string) ([]string, error) {
	end := slices.Index(rest, "--")
	if end <= 0 || isSet("POSIXLY_CORRECT") {
		return rest, nil
	}
	rehearsal := slices.Clone(set)
	for i := range rehearsal {
		rehearsal[i].Set = func(string) error { return nil }
	}
	if _, err := operands(rehearsal, rest[:end]); err != nil {
		return rest, nil //nolint:nilerr // the flags are the command's
	}
	words, err := operands(set, rest[:end])
	if err != nil {
		return nil, usageError{err}
	}
	return append(words, rest[end+1:]...), nil
}

// operands applies the flags among args, and returns the other words.
func operands(set flags.Set, args []string) (words []string, err error) {
	for {
		if args, err = set.Parse(args, os.Getenv); err != nil || len(args) == 0 {
			return words, err
		}
		words, args = append(words, args[0]), args[1:]
	}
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
