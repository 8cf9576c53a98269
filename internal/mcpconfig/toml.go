package mcpconfig

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlTree gathers TOML's headers, dotted keys and inline tables into one tree.
type tomlTree struct {
	text   []byte
	tables map[tomlPlace]*node
	err    error
}

type tomlPlace struct {
	parent *node
	key    string
}

func parseTOML(text []byte) (*node, error) {
	tree := tomlTree{text: text, tables: map[tomlPlace]*node{}}
	root := &node{kind: kindTable}
	table, depth := root, 1
	var parser unstable.Parser
	for parser.Reset(text); tree.err == nil && parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			tree.addMember(table, depth, expression).ownLine = true
		} else {
			table, depth = root, 1
			for key := expression.Key(); key.Next(); depth++ {
				table = tree.table(table, depth+1, key.Node())
			}
		}
	}
	if tree.err != nil {
		return nil, tree.err
	}
	// This reports the parser's error too, and what only a decoder sees, such as a duplicate key.
	err := toml.Unmarshal(text, new(map[string]any))
	if broken, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := broken.Position()
		cause, _, _ := strings.Cut(strings.TrimPrefix(broken.Error(), "toml: "), ": strconv") // the rest quotes the value
		return nil, &syntaxError{line, "not valid TOML: " + cause}
	}
	return root, err
}

func (t *tomlTree) within(depth, offset int) bool {
	if depth > maxDepth && t.err == nil {
		t.err = errorAt(t.text, offset, tooDeep)
	}
	return t.err == nil
}

// table returns the table under a key, and makes it on first mention.
func (t *tomlTree) table(parent *node, depth int, key *unstable.Node) *node {
	if !t.within(depth, int(key.Raw.Offset)) {
		return parent
	}
	place := tomlPlace{parent, string(key.Data)}
	if t.tables[place] == nil {
		t.tables[place] = &node{kind: kindTable, key: place.key, keyStart: int(key.Raw.Offset)}
		parent.children = append(parent.children, t.tables[place])
	}
	return t.tables[place]
}

func (t *tomlTree) addMember(table *node, depth int, pair *unstable.Node) *node {
	key := pair.Key()
	for key.Next() && !key.IsLast() {
		depth++
		table = t.table(table, depth, key.Node())
	}
	name := key.Node().Raw
	member := &node{key: string(key.Node().Data), keyStart: int(pair.Raw.Offset), nameStart: int(name.Offset)}
	// The parser gives the range of the whole pair, but none for an array.
	member.end = int(pair.Raw.Offset + pair.Raw.Length)
	member.start = member.end - len(bytes.TrimLeft(t.text[name.Offset+name.Length:member.end], " \t="))
	t.fill(member, depth+1, pair.Value())
	table.children = append(table.children, member)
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
			if holdsWords(n.key) {
				element.comma = t.commaAt(element.end)
				n.children = append(n.children, element)
			}
		}
	case unstable.String:
		n.kind, n.value = kindString, string(value.Data)
	default:
		n.kind, n.value = kindScalar, string(value.Data)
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
