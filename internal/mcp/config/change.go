package config

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
)

// Change is what is to be done to one file. Nothing is written before Save.
type Change struct {
	*Config
	Edits []Edit
	// result is the file's new content.
	result []byte
}

// Edit is what is to be done to one server.
type Edit struct {
	*Server
	// Old and New are the settings that differ, a line each. They are built from
	// the command line alone, so no other setting can show in them. The server's
	// own arguments may be secret too, so they are left out, except ByHand.
	Old, New []string
	// line is the command line that the server is to have.
	line []string
}

// ByHand says that the file is not ours to edit, so the user is to paste each
// Edit's New lines into it.
func (c *Config) ByHand() bool { return c.doc.format == formatYAML }

// Wrap plans to put "diewith mcp run" in front of the chosen servers. Where some
// diewith is there already, it brings the path, the subcommand and the flags up to date.
func (c *Config) Wrap(chosen func(*Server) bool) (*Change, error) {
	return c.plan(chosen, func(s *Server, p *splicer) []string {
		if s.State == Remote || s.State == Skipped {
			return nil
		}
		line := c.wrapper.lineFor(s, c.UserLevel)
		added := line[1 : len(line)-len(s.OwnLine())]
		switch {
		case slices.Equal(line, s.commandLine()):
			return nil
		case c.ByHand():
		case s.State == NotWrapped:
			p.wrap(s, line[0], added)
		default:
			p.rewrap(s, line[0], added)
		}
		return line
	})
}

// Unwrap plans to take diewith and its flags out of the chosen servers.
func (c *Config) Unwrap(chosen func(*Server) bool) (*Change, error) {
	return c.plan(chosen, func(s *Server, p *splicer) []string {
		if s.Diewith == "" {
			return nil
		}
		if !c.ByHand() {
			p.unwrap(s)
		}
		return s.OwnLine()
	})
}

// plan calls edit for each chosen server. It returns the new command line, or
// nil to leave the server as it is.
func (c *Config) plan(chosen func(*Server) bool, edit func(*Server, *splicer) []string) (*Change, error) {
	change, splices := &Change{Config: c}, newSplicer(c.doc)
	for _, s := range c.Servers {
		if !chosen(s) {
			continue
		}
		if line := edit(s, splices); line != nil {
			change.Edits = append(change.Edits, Edit{Server: s, line: line})
		}
	}
	if len(change.Edits) == 0 {
		return change, nil
	}
	if c.ByHand() {
		change.describeToPaste()
		return change, nil
	}
	mark := c.content[:len(c.content)-len(c.doc.text)]
	change.result = splices.appendResult(slices.Clone(mark))
	after, err := load(c.Location, change.result, c.wrapper)
	if err != nil || !change.isWhatWasMeant(after) {
		return nil, fmt.Errorf("%s: the edited text does not read back as it should, so the file was left alone; edit it by hand", c.Path)
	}
	change.describe(after)
	return change, nil
}

// isWhatWasMeant reports whether the edited servers have their new command
// lines, and all else is as it was.
func (c *Change) isWhatWasMeant(after *Config) bool {
	if len(after.Servers) != len(c.Servers) {
		return false
	}
	edited := map[*node]bool{}
	for edit, now := range c.pairedWith(after) {
		if !slices.Equal(now.commandLine(), edit.line) {
			return false
		}
		edited[edit.command], edited[edit.args], edited[now.command], edited[now.args] = true, true, true, true
	}
	others := func(table *node) []*node {
		return slices.DeleteFunc(slices.Clone(table.children), func(n *node) bool { return edited[n] })
	}
	var same func(a, b *node) bool
	same = func(a, b *node) bool {
		if a.kind != b.kind || a.key != b.key {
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
