package config

import (
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
)

// describe fills in each edit's lines from the two readings of the file.
func (c *Change) describe(after *Config) {
	for edit, now := range c.pairedWith(after) {
		own := len(edit.words) - edit.programAt - 1
		before, later := c.settings(edit.Server, own), c.settings(now, own)
		edit.Old = slices.DeleteFunc(slices.Clone(before), func(line string) bool { return slices.Contains(later, line) })
		edit.New = slices.DeleteFunc(later, func(line string) bool { return slices.Contains(before, line) })
	}
}

// settings spells a server's command and args, with its last few words left out.
func (c *Change) settings(s *Server, hidden int) []string {
	words := quoteAll(text.HideSecretArgs(s.commandLine()[:len(s.words)-hidden]))
	if s.inOneString {
		words = []string{quote(s.Program + " ...")}
	} else if hidden > 0 {
		words = append(words, "...")
	}
	setting := func(n *node, value string) string {
		if c.doc.format == formatTOML {
			return n.key + " = " + value
		}
		return quote(n.key) + ": " + value
	}
	switch {
	case s.command.is(kindList):
		return []string{setting(s.command, bracketed(words))}
	case s.args == nil:
		return []string{setting(s.command, words[0])}
	}
	return []string{setting(s.command, words[0]), setting(s.args, bracketed(words[1:]))}
}

// describeToPaste fills in each edit's New lines in full, as YAML.
func (c *Change) describeToPaste() {
	for i := range c.Edits {
		edit := &c.Edits[i]
		line := edit.newLine()
		shown := text.HideSecretArgs(line)
		edit.HidesSecret = !slices.Equal(shown, line)
		words, own := quoteAll(shown), edit.words[edit.programAt+1:]
		for j, word := range own {
			if at := len(words) - len(own) + j; word.is(kindScalar) && shown[at] == word.value {
				words[at] = word.value
			}
		}
		edit.New = []string{edit.command.key + ": " + words[0], "args: " + bracketed(words[1:])}
	}
}

func bracketed(words []string) string { return "[" + strings.Join(words, ", ") + "]" }
