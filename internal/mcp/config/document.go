package config

import (
	"bytes"
	"fmt"
)

type format int

const (
	formatJSON format = iota
	formatTOML
	formatYAML
)

const (
	byteOrderMark = "\ufeff"
	blanks        = " \t\r\n"
	maxDepth      = 1000
	tooDeep       = "it is nested over 1,000 deep, which no host's config is"
)

// document is a file's text, less any byte order mark, and its parsed form.
type document struct {
	format format
	text   []byte
	root   *node
}

type kind int

const (
	kindOther kind = iota
	kindTable
	kindList
	kindString
	// kindScalar is a number, a boolean, a date or null.
	kindScalar
)

// node is a value in any format. Its offsets are into the document's text.
type node struct {
	kind kind
	key  string
	// value is a string's meaning, or a scalar's spelling.
	value    string
	children []*node

	// A table's member begins at keyStart. The last part of its key, which in
	// TOML may be dotted, is at nameStart.
	keyStart, nameStart int
	start, end          int
	// comma is where the comma after a list's element is; 0 if there is none.
	comma int
	// ownLine says that a line break, and no comma, ends this member.
	ownLine bool
	// unselectedSum is a checksum of the members of a JSON table that are not among its children.
	unselectedSum uint32
}

// all returns the members with this key. JSON allows more than one.
func (n *node) all(key string) (members []*node) {
	if !n.is(kindTable) {
		return nil
	}
	for _, child := range n.children {
		if child.key == key {
			members = append(members, child)
		}
	}
	return members
}

// get follows keys down through tables, and returns nil if one is missing. Of
// members with the same key it takes the last, as a host does.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		members := n.all(key)
		if len(members) == 0 {
			return nil
		}
		n = members[len(members)-1]
	}
	return n
}

// elements is empty for anything but a list.
func (n *node) elements() []*node {
	if !n.is(kindList) {
		return nil
	}
	return n.children
}

// text is the node's value, or "" for a nil node.
func (n *node) text() string {
	if n == nil {
		return ""
	}
	return n.value
}

func values(nodes []*node) []string {
	words := make([]string, len(nodes))
	for i, n := range nodes {
		words[i] = n.value
	}
	return words
}

func (n *node) is(kind kind) bool { return n != nil && n.kind == kind }

func (n *node) has(key string) bool { return n.get(key) != nil }

func (n *node) isTrue() bool { return n.is(kindScalar) && n.value == "true" }

func (d *document) source(n *node) []byte { return d.text[n.start:n.end] }

// syntaxError never quotes the text, which may be a secret.
type syntaxError struct {
	line  int
	cause string
}

func (e *syntaxError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.cause) }

func errorAt(text []byte, offset int, cause string) error {
	return &syntaxError{1 + bytes.Count(text[:offset], []byte("\n")), cause}
}

// formatOf tells a file's format by its content, even if that is broken.
func formatOf(text []byte) format {
	if start := bytes.TrimLeft(text, blanks); len(start) == 0 || start[0] == '{' || start[0] == '/' {
		return formatJSON
	}
	if _, err := parseTOML(text); err == nil {
		return formatTOML
	}
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("extensions:")) || bytes.HasPrefix(line, []byte("mcp_servers:")) {
			return formatYAML
		}
	}
	if bytes.Contains(text, []byte("mcp_servers")) {
		return formatTOML
	}
	return formatJSON
}

func withoutByteOrderMark(content []byte) []byte {
	return bytes.TrimPrefix(content, []byte(byteOrderMark))
}

// parse reads only the chosen part of JSON, and all of the other formats.
func parse(text []byte, format format, chosen selection) (d *document, err error) {
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return nil, errorAt(text, at, "it has a NUL byte, as UTF-16 does; hosts read UTF-8")
	}
	d = &document{format: format, text: text}
	switch format {
	case formatJSON:
		d.root, err = parseJSON(text, chosen)
	case formatTOML:
		d.root, err = parseTOML(text)
	case formatYAML:
		d.root, err = parseYAML(text)
	}
	return d, err
}
