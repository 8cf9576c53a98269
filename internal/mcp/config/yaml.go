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

// These are far above any real config. The parser's time grows with the square of
// the number of tokens, and it gives each a copy of all the keys above it.
const (
	maxYAML       = 1 << 20
	maxYAMLTokens = 20_000
	maxYAMLPaths  = 100 << 20
)

// parseYAML gives nodes whose only offset is that of their key's line, since
// YAML is never edited. It leaves out the package's decoder, and the other YAML
// packages, whose initialisers would slow every start of diewith.
func parseYAML(text []byte) (*node, error) {
	if len(text) > maxYAML {
		return nil, errorAt(text, maxYAML, "it is YAML of over 1 MB, which no host's config is")
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(string(text), "\r\n", "\n"))
	if err := checkYAMLLimits(tokens); err != nil {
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

func checkYAMLLimits(tokens token.Tokens) error {
	var (
		brackets, longestKey, paths int
		// columns are where the open block mappings and sequences begin.
		columns []int
	)
	for count, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			column := t.Position.Column
			if t.Type == token.MappingValueType && t.Prev != nil {
				column, longestKey = t.Prev.Position.Column, max(longestKey, len(t.Prev.Value))
			} else if t.Type == token.MappingKeyType && t.Next != nil {
				longestKey = max(longestKey, len(t.Next.Value))
			}
			for brackets == 0 && len(columns) > 0 && columns[len(columns)-1] >= column {
				columns = columns[:len(columns)-1]
			}
			if brackets == 0 {
				columns = append(columns, column)
			}
		default:
		}
		depth := max(brackets, 0) + len(columns)
		paths += depth * longestKey
		switch {
		case depth > maxDepth:
			return &syntaxError{t.Position.Line, tooDeep}
		case count >= maxYAMLTokens:
			return &syntaxError{t.Position.Line, "it is YAML with over 20,000 keys, values and marks, which no host's config has"}
		case paths > maxYAMLPaths:
			return &syntaxError{t.Position.Line, "it is YAML with too much under very long keys, which no host's config has"}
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
