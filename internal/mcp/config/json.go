package config

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"strings"
)

// selection says which members of a JSON table become nodes, by key, and what is
// selected inside each. The key "*" stands for any other. nil selects everything.
type selection map[string]selection

// selecting returns the selection of all that lies at these paths of keys, which
// are joined by slashes.
func selecting(paths ...string) selection {
	below, whole := map[string][]string{}, map[string]bool{}
	for _, path := range paths {
		key, rest, deeper := strings.Cut(path, "/")
		below[key], whole[key] = append(below[key], rest), whole[key] || !deeper
	}
	chosen := selection{}
	for key, rests := range below {
		chosen[key] = nil
		if !whole[key] {
			chosen[key] = selecting(rests...)
		}
	}
	return chosen
}

func (s selection) of(key []byte) (inside selection, selected bool) {
	if inside, found := s[string(key)]; found {
		return inside, true
	}
	inside, found := s["*"]
	return inside, found || s == nil
}

// jsonParser reads JSON with comments and trailing commas. It checks all of the text,
// but allocates only for what is selected. The libraries that keep offsets build the
// whole tree, at twelve times the size of a config that is mostly a host's history.
type jsonParser struct {
	text      []byte
	at, nodes int
	err       error
}

const (
	maxJSONNodes = 2_000_000
	endsEarly    = "the file ends before a bracket, string or comment is closed"
)

func parseJSON(text []byte, chosen selection) (*node, error) {
	p, root := jsonParser{text: text}, &node{kind: kindTable}
	p.skipBlanks()
	if p.at == len(text) { // nothing but comments
		return root, p.err
	}
	p.value(root, chosen, 1)
	p.skipBlanks()
	if p.at < len(text) {
		p.fail("not valid JSON: invalid character after the end")
	}
	return root, p.err
}

// fail keeps the first error, and moves to the end of the text so that parsing stops.
func (p *jsonParser) fail(cause string) {
	if p.at >= len(p.text) {
		p.at, cause = len(bytes.TrimRight(p.text, blanks)), endsEarly
	}
	if p.err == nil {
		p.err = errorAt(p.text, p.at, cause)
	}
	p.at = len(p.text)
}

// skipBlanks passes over comments too.
func (p *jsonParser) skipBlanks() {
	for p.at < len(p.text) {
		switch rest := p.text[p.at:]; {
		case rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\t' || rest[0] == '\r':
			p.at++
		case rest[0] != '/':
			return
		case bytes.HasPrefix(rest, []byte("//")):
			comment, _, _ := bytes.Cut(rest, []byte("\n"))
			p.at += len(comment)
		case bytes.HasPrefix(rest, []byte("/*")):
			_, after, closed := bytes.Cut(rest[len("/*"):], []byte("*/"))
			p.at = len(p.text) - len(after)
			if !closed {
				p.fail(endsEarly)
			}
		default:
			return
		}
	}
}

// take passes over a mark, if that is what comes next.
func (p *jsonParser) take(mark byte) bool {
	p.skipBlanks()
	found := p.at < len(p.text) && p.text[p.at] == mark
	if found {
		p.at++
	}
	return found
}

// value reads one value into n. With a nil n, it only checks the value.
func (p *jsonParser) value(n *node, chosen selection, depth int) {
	p.skipBlanks()
	start, found := p.at, kindScalar
	switch {
	case p.take('{'):
		found = kindTable
		p.items(n, chosen, depth, '}')
	case p.take('['):
		found = kindList
		p.items(n, chosen, depth, ']')
	default:
		literal := p.literal()
		if n != nil && p.err == nil {
			n.value = string(literal)
			if literal[0] == '"' {
				found, n.value = kindString, string(unquote(literal))
			}
		}
	}
	if n != nil {
		n.kind, n.start, n.end = found, start, p.at
	}
}

// items reads the members of a table or the elements of a list, and the closing bracket.
func (p *jsonParser) items(parent *node, chosen selection, depth int, closing byte) {
	if depth > maxDepth {
		p.fail(tooDeep)
	}
	for separated := true; !p.take(closing); {
		if !separated || p.at == len(p.text) {
			p.fail("not valid JSON: invalid character where a comma or a closing bracket belongs")
			return
		}
		start, key := p.at, []byte(nil)
		if closing == '}' {
			key = p.key()
		}
		var child *node
		inside, selected := chosen.of(key)
		if parent != nil && selected {
			child = &node{key: string(key), keyStart: start, nameStart: start}
			parent.children = append(parent.children, child)
			p.nodes++
		}
		if p.nodes > maxJSONNodes {
			p.fail("it has over 2 million projects and settings of servers, which no host's config has")
		}
		p.value(child, inside, depth+1)
		if parent != nil && child == nil {
			parent.unselectedSum = crc32.Update(parent.unselectedSum, crc32.IEEETable, p.text[start:p.at])
		}
		separated = p.take(',')
		if separated && child != nil {
			child.comma = p.at - 1
		}
	}
}

// key reads a member's key and the colon after it.
func (p *jsonParser) key() []byte {
	if p.text[p.at] != '"' {
		p.fail("not valid JSON: invalid character where a key in quotes belongs")
	}
	literal := p.literal()
	if !p.take(':') {
		p.fail("not valid JSON: invalid character where a colon belongs")
		return nil
	}
	return unquote(literal)
}

// literal reads a string, a number or a keyword, and returns its spelling.
func (p *jsonParser) literal() []byte {
	rest, end, plain := p.text[p.at:], 0, false
	if len(rest) > 0 && rest[0] == '"' {
		for end, plain = 1, true; end < len(rest) && rest[end] != '"'; end++ {
			plain = plain && rest[end] >= ' ' && rest[end] != '\\'
			if rest[end] == '\\' {
				end++
			}
		}
		end++
	} else {
		for end < len(rest) && strings.IndexByte(blanks+`,:/"[]{}`, rest[end]) < 0 {
			end++
		}
	}
	switch {
	case end > len(rest):
		p.at = len(p.text)
		p.fail(endsEarly)
	case !plain && !json.Valid(rest[:end]):
		p.fail("not valid JSON: a string, number or keyword is malformed")
	default:
		p.at += end
		return rest[:end]
	}
	return nil
}

// unquote returns the meaning of a string that is known to be valid.
func unquote(literal []byte) []byte {
	if bytes.IndexByte(literal, '\\') < 0 {
		return literal[1 : len(literal)-1]
	}
	var meaning string
	_ = json.Unmarshal(literal, &meaning)
	return []byte(meaning)
}
