package config

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
)

// Change is what is to be done to one file. Nothing is written before Save.
type Change struct {
	*Config
	Edits []Edit
	// Refusals are about the servers that a host's policy keeps as they are.
	Refusals []error
	// result is the file's new content.
	result []byte
}

// Edit is what is to be done to one server.
type Edit struct {
	*Server
	// NewWrapper is the words that are to come before its own program; none, to unwrap it.
	NewWrapper []string
	// Old and New are the settings that differ, a line each. They are built from the
	// command line alone, so no other setting can show in them. The server's own
	// arguments may be secret too, so they are left out, except in a PasteOnly file.
	Old, New []string
	// HidesSecret says that lines to paste have text.Hidden in place of a value.
	HidesSecret bool
}

func (e *Edit) newLine() []string { return slices.Concat(e.NewWrapper, e.OwnLine()) }

// PasteOnly says that the file is not ours to edit, so the user is to paste each
// Edit's New lines into it.
func (c *Config) PasteOnly() bool { return c.doc.format == formatYAML }

// Wrap plans to put "diewith mcp run" in front of the chosen servers. Where it has done
// so before, it brings the path, the subcommand and the flags up to date, or takes
// diewith out again if the host no longer treats the server as it would without.
func (c *Config) Wrap(chosen func(*Server) bool) (*Change, error) {
	return c.SetWrappers(func(s *Server) []string {
		switch present := s.WrapperWords(); {
		case !chosen(s):
			return present
		case c.wrapTakesOut(s):
			return nil
		case s.State == Remote, s.State == Skipped, c.travelsUnnamed():
			return present
		case c.isUsersOwn(s) && s.State == Stale && filepath.IsAbs(s.Diewith):
			return append([]string{c.wrapper.Path}, present[1:]...)
		case c.isUsersOwn(s):
			return present
		}
		return c.wrapper.wordsFor(s, c.UserLevel)
	})
}

// Unwrap plans to take out of the chosen servers what Wrap has put in.
func (c *Config) Unwrap(chosen func(*Server) bool) (*Change, error) {
	return c.SetWrappers(func(s *Server) []string {
		if !chosen(s) || c.isUsersOwn(s) {
			return s.WrapperWords()
		}
		return nil
	})
}

func (c *Config) isUsersOwn(s *Server) bool { return s.HandWritten && !c.wrapper.TakesOver }

func (c *Config) wrapTakesOut(s *Server) bool {
	return s.HiddenFromPolicy || s.Clashes && s.Diewith != "" && !c.isUsersOwn(s)
}

func (c *Config) travelsUnnamed() bool { return c.Travels != "" && !c.named }

// SetWrappers plans to give each server the words that wanted returns for it, in place
// of its WrapperWords. Entries that are not understood are passed over.
func (c *Config) SetWrappers(wanted func(*Server) []string) (*Change, error) {
	change, splices := &Change{Config: c}, newSplicer(c.doc)
	for _, s := range c.Servers {
		if s.Program == "" {
			continue
		}
		edit := Edit{Server: s, NewWrapper: wanted(s)}
		if slices.Equal(edit.NewWrapper, s.WrapperWords()) {
			continue
		}
		if err := s.checkPolicies(edit.newLine()); err != nil {
			change.Refusals = append(change.Refusals, c.Skipping(s, err.Error()))
			continue
		}
		change.Edits = append(change.Edits, edit)
		if !c.PasteOnly() {
			splices.setWrapper(s, edit.NewWrapper)
		}
	}
	if len(change.Edits) == 0 || c.PasteOnly() {
		change.describeToPaste()
		return change, nil
	}
	return change, change.takeResult(splices)
}

// Skipping returns the message for a server that is left as it is.
func (c *Config) Skipping(s *Server, reason string) error {
	return fmt.Errorf("%s:%d: skipped %s: %s", c.Path, s.Line, s.Label(), reason)
}

// takeResult makes the new content, and checks it by reading it back.
func (c *Change) takeResult(splices *splicer) error {
	c.result = splices.resultAfter(c.content[:len(c.content)-len(c.doc.text)]) // any byte order mark
	after, err := load(c.Location, c.result, c.wrapper)
	if err != nil || !c.isWhatWasMeant(after) {
		return fmt.Errorf("%s: the edited text does not read back as it should, so the file was left alone; edit it by hand", c.Path)
	}
	c.describe(after)
	return nil
}

// isWhatWasMeant reports whether the edited servers have their new command
// lines, and all else is as it was.
func (c *Change) isWhatWasMeant(after *Config) bool {
	if len(after.Servers) != len(c.Servers) {
		return false
	}
	edited := map[*node]bool{}
	for edit, now := range c.pairedWith(after) {
		if !slices.Equal(now.commandLine(), edit.newLine()) {
			return false
		}
		edited[edit.command], edited[edit.args], edited[now.command], edited[now.args] = true, true, true, true
	}
	others := func(table *node) []*node {
		return slices.DeleteFunc(slices.Clone(table.children), func(n *node) bool { return edited[n] })
	}
	var same func(a, b *node) bool
	same = func(a, b *node) bool {
		if a.kind != b.kind || a.key != b.key || a.unselectedSum != b.unselectedSum {
			return false
		}
		if a.is(kindTable) {
			return slices.EqualFunc(others(a), others(b), same)
		}
		return bytes.Equal(c.doc.source(a), after.doc.source(b))
	}
	return same(c.doc.root, after.doc.root)
}

// pairedWith yields each edit with its server as read back from the result.
func (c *Change) pairedWith(after *Config) iter.Seq2[*Edit, *Server] {
	return func(yield func(*Edit, *Server) bool) {
		next := 0
		for i, s := range c.Servers {
			if next < len(c.Edits) && c.Edits[next].Server == s {
				if !yield(&c.Edits[next], after.Servers[i]) {
					return
				}
				next++
			}
		}
	}
}
