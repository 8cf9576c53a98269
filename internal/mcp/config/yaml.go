package config

import (
	"bytes"
	"errors"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxYAML is far above any real config. The parser is slow on large input.
const maxYAML = 1 << 20

// parseYAML gives nodes whose only offset is that of their key's line, since
// YAML is never edited. It leaves out the package's decoder, and the other YAML
// packages, whose initialisers would slow every start of diewith.
func parseYAML(text []byte) (*node, error) {
	if len(text) > maxYAML {
		return nil, errorAt(text, maxYAML, "it is YAML of over 1 MB, which no host's config is")
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if err := checkYAMLDepth(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if broken, ok := errors.AsType[yamlError](err); ok && broken.GetToken() != nil {
		return nil, &syntaxError{broken.GetToken().Position.Line, "not valid YAML: " + broken.GetMessage()}
	} else if err != nil {
		return nil, &syntaxError{1, "not valid YAML"}
	}
	lines := []int{0}
	for line := range bytes.Lines(text) {
		lines = append(lines, lines[len(lines)-1]+len(line))
	}
	for _, doc := range file.Docs {
		if root := fromYAML(doc.Body, lines); root.is(kindTable) {
			return root, nil
		}
	}
	return &node{kind: kindTable}, nil
}

// yamlError has its parts read one by one, as its whole message quotes the file.
type yamlError interface {
	error
	GetToken() *token.Token
	GetMessage() string
}

func checkYAMLDepth(tokens token.Tokens) error {
	var (
		brackets int
		// columns are where the open block mappings and sequences begin.
		columns []int
	)
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			column := t.Position.Column
			if t.Type == token.MappingValueType && t.Prev != nil {
				column = t.Prev.Position.Column
			}
			for brackets == 0 && len(columns) > 0 && columns[len(columns)-1] >= column {
				columns = columns[:len(columns)-1]
			}
			if brackets == 0 {
				columns = append(columns, column)
			}
		default:
		}
		if brackets+len(columns) > maxDepth {
			return &syntaxError{t.Position.Line, tooDeep}
		}
	}
	return nil
}

func fromYAML(value ast.Node, lines []int) *node {
	n := &node{}
	switch parsed := value.(type) {
	case *ast.AnchorNode:
		return fromYAML(parsed.Value, lines)
	case *ast.MappingNode:
		n.kind = kindTable
		for _, pair := range parsed.Values {
			member, key := fromYAML(pair.Value, lines), pair.Key.GetToken()
			member.key, member.keyStart = key.Value, lines[min(max(key.Position.Line, 1), len(lines))-1]
			n.children = append(n.children, member)
		}
	case *ast.SequenceNode:
		n.kind = kindList
		for _, element := range parsed.Values {
			n.children = append(n.children, fromYAML(element, lines))
		}
	case *ast.StringNode:
		n.kind, n.value = kindString, parsed.Value
	case *ast.LiteralNode:
		n.kind, n.value = kindString, parsed.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NullNode:
		n.kind, n.value = kindScalar, parsed.GetToken().Value
	}
	return n
}
