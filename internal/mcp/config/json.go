package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

func parseJSON(text []byte) (*node, error) {
	if err := checkJSONLimits(text); err != nil {
		return nil, err
	}
	// The parser wants a line break after a comment on the last line.
	ended := slices.Concat(text, []byte("\n"))
	root, err := hujson.Parse(ended)
	switch {
	case err == nil:
		return fromJSON(&root, ""), nil
	case root.Value == nil && root.StartOffset == len(ended): // nothing but comments
		return &node{kind: kindTable}, nil
	}
	broken := &syntaxError{cause: errors.Unwrap(err).Error()}
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &broken.line) // it has no other way to tell
	if strings.HasPrefix(broken.cause, "invalid literal") {
		broken.cause = "a string, number or keyword is malformed"
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errorAt(text, len(bytes.TrimRight(text, blanks)), "the file ends before a bracket, string or comment is closed")
	}
	broken.cause = "not valid JSON: " + broken.cause
	return nil, broken
}

// checkJSONLimits protects the parser, which recurses without limit and takes
// over a hundred bytes for each value.
func checkJSONLimits(text []byte) error {
	const maxValues = 16_000_000
	depth, values := 0, 0
	// past returns the offset of the last byte of the next mark.
	past := func(from int, mark string) int {
		if found := bytes.Index(text[from:], []byte(mark)); found >= 0 {
			return from + found + len(mark) - 1
		}
		return len(text)
	}
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '/':
			if bytes.HasPrefix(text[at:], []byte("//")) {
				at = past(at, "\n")
			} else if bytes.HasPrefix(text[at:], []byte("/*")) {
				at = past(at+2, "*/")
			}
		case '[', '{':
			if depth++; depth > maxDepth {
				return errorAt(text, at, tooDeep)
			}
		case ']', '}':
			depth--
			values++
		case ',':
			values++
		}
		if values > maxValues {
			return errorAt(text, at, "it has over 16 million values, which no host's config has")
		}
	}
	return nil
}

func fromJSON(value *hujson.Value, key string) *node {
	n := &node{key: key, start: value.StartOffset, end: value.EndOffset}
	switch parsed := value.Value.(type) {
	case hujson.Literal:
		n.kind, n.value = kindScalar, parsed.String()
		if parsed.Kind() == '"' {
			n.kind = kindString
		}
	case *hujson.Object:
		n.kind = kindTable
		for i := range parsed.Members {
			name := &parsed.Members[i].Name
			member := fromJSON(&parsed.Members[i].Value, name.Value.(hujson.Literal).String())
			member.keyStart, member.nameStart = name.StartOffset, name.StartOffset
			n.children = append(n.children, member)
		}
	case *hujson.Array:
		n.kind = kindList
		for i := 0; holdsWords(key) && i < len(parsed.Elements); i++ {
			element := fromJSON(&parsed.Elements[i], "")
			// A last element has AfterExtra only if a comma follows it.
			if after := parsed.Elements[i].AfterExtra; after != nil || i < len(parsed.Elements)-1 {
				element.comma = element.end + len(after)
			}
			n.children = append(n.children, element)
		}
	}
	return n
}
