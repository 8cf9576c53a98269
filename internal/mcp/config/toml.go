package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlTree gathers TOML's headers, dotted keys and inline tables into one tree.
// It looks for duplicate keys itself, as the package's decoder takes minutes to
// do so in a file with many tables.
type tomlTree struct {
	text  []byte
	nodes map[tomlPlace]*tomlNode
	err   error
}

type tomlPlace struct {
	parent *node
	key    string
}

type tomlNode struct {
	*node
	origin tomlOrigin
}

// tomlOrigin is what has defined a key, which decides what may mention it again.
type tomlOrigin int

const (
	// asParent is a table that has only been passed through in a header.
	asParent tomlOrigin = iota
	byHeader
	byArrayHeader
	byDottedKey
	byValue
)

// checkTOMLSize protects the parser, which builds all of a key or a value before we
// see any of it. Each part has one of the marks that are counted, as may a string.
func checkTOMLSize(text []byte) error {
	const maxParts = 1_000_000
	parts := 0
	for at, b := range text {
		if b == '.' || b == ',' || b == '=' || b == '[' {
			parts++
			if parts > maxParts {
				return errorAt(text, at, "it is TOML with over a million keys and values, which no host's config has")
			}
		}
	}
	return nil
}

func parseTOML(text []byte) (*node, error) {
	if err := checkTOMLSize(text); err != nil {
		return nil, err
	}
	tree := tomlTree{text: text, nodes: map[tomlPlace]*tomlNode{}}
	root := &node{kind: kindTable}
	table, depth := root, 1
	var parser unstable.Parser
	for parser.Reset(text); tree.err == nil && parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			tree.addMember(table, depth, expression).ownLine = true
		} else {
			table, depth = tree.open(root, expression)
		}
	}
	if broken, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		// Highlight is a slice of the text, so its capacity tells where it starts.
		tree.fail(min(max(cap(text)-cap(broken.Highlight), 0), len(text)), "not valid TOML: "+broken.Message)
	}
	return root, cmp.Or(tree.err, parser.Error())
}

func (t *tomlTree) fail(offset int, cause string) {
	if t.err == nil {
		t.err = errorAt(t.text, offset, cause)
	}
}

func (t *tomlTree) within(depth, offset int) bool {
	if depth > maxDepth {
		t.fail(offset, tooDeep)
	}
	return t.err == nil
}

// define returns the node under a key, and makes it on first mention.
func (t *tomlTree) define(parent *node, key *unstable.Node, origin tomlOrigin) *node {
	place := tomlPlace{parent, string(key.Data)}
	known := t.nodes[place]
	switch {
	case known == nil, known.origin == byArrayHeader && origin == byArrayHeader:
		known = &tomlNode{&node{kind: kindTable, key: place.key, keyStart: int(key.Raw.Offset)}, origin}
		t.nodes[place], parent.children = known, append(parent.children, known.node)
	case origin == asParent && known.origin != byValue, origin == byDottedKey && known.origin == byDottedKey:
	case known.origin == asParent && (origin == byHeader || origin == byDottedKey):
		known.origin = origin
	default:
		t.fail(int(key.Raw.Offset), fmt.Sprintf("not valid TOML: %.40q is defined twice", place.key))
	}
	return known.node
}

// open returns the table that a header names.
func (t *tomlTree) open(root *node, header *unstable.Node) (table *node, depth int) {
	table, depth = root, 1
	for key := header.Key(); key.Next() && t.within(depth+1, int(key.Node().Raw.Offset)); depth++ {
		switch {
		case !key.IsLast():
			table = t.define(table, key.Node(), asParent)
		case header.Kind == unstable.ArrayTable:
			table = t.define(table, key.Node(), byArrayHeader)
		default:
			table = t.define(table, key.Node(), byHeader)
		}
	}
	return table, depth
}

func (t *tomlTree) addMember(table *node, depth int, pair *unstable.Node) *node {
	key := pair.Key()
	for key.Next() && !key.IsLast() && t.within(depth+1, int(pair.Raw.Offset)) {
		table, depth = t.define(table, key.Node(), byDottedKey), depth+1
	}
	member, name := t.define(table, key.Node(), byValue), key.Node().Raw
	member.keyStart, member.nameStart = int(pair.Raw.Offset), int(name.Offset)
	// The parser gives the range of the whole pair, but none for an array.
	member.end = int(pair.Raw.Offset + pair.Raw.Length)
	member.start = member.end - len(bytes.TrimLeft(t.text[name.Offset+name.Length:member.end], " \t="))
	t.fill(member, depth+1, pair.Value())
	return member
}

func (t *tomlTree) fill(n *node, depth int, value *unstable.Node) {
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = kindTable
		for pair := value.Children(); pair.Next() && t.within(depth, n.start); {
			t.addMember(n, depth, pair.Node())
		}
	case unstable.Array:
		n.kind = kindList
		for item := value.Children(); t.within(depth, n.start) && item.Next(); {
			element := &node{start: n.start, end: n.start}
			if raw := item.Node().Raw; raw.Length > 0 {
				element.start, element.end = int(raw.Offset), int(raw.Offset+raw.Length)
			}
			t.fill(element, depth+1, item.Node())
			if n.key == "args" || n.key == "command" { // no other list is needed
				element.comma = t.commaAt(element.end)
				n.children = append(n.children, element)
			}
		}
	case unstable.String:
		n.kind, n.value = kindString, string(value.Data)
	default:
		n.kind, n.value = kindScalar, string(value.Data)
		// The parser leaves the range of a number or a date to the decoder.
		if toml.Unmarshal([]byte("value="+n.value), new(map[string]any)) != nil {
			t.fail(n.start, "not valid TOML: a number or date is malformed")
		}
	}
}

// commaAt finds a comma that only blanks and comments precede, or returns 0.
func (t *tomlTree) commaAt(offset int) int {
	rest := bytes.TrimLeft(t.text[offset:], blanks)
	for bytes.HasPrefix(rest, []byte("#")) {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
		rest = bytes.TrimLeft(rest, blanks)
	}
	if bytes.HasPrefix(rest, []byte(",")) {
		return len(t.text) - len(rest)
	}
	return 0
}
