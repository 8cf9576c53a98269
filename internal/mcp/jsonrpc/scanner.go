package jsonrpc

import (
	"bytes"
	"encoding/json"
)

// longestToken bounds a key, an ID and a method, with the spaces around them.
const longestToken = 512

// member is a set of the envelope's keys.
type member uint8

const (
	hasID member = 1 << iota
	hasMethod
	hasResult
	hasError
)

// scanner reads the envelope of one line as it goes by. encoding/json would hold
// each value in memory, and some SDKs write the ID after a result of any size.
type scanner struct {
	offset            int64
	depth             int
	inString, escaped bool
	closed, broken    bool

	// inValue says that the outer object's colon has passed, and current is that
	// member, if it is one of the envelope's.
	inValue       bool
	current, seen member
	// token gathers the key, or the value of the ID or method.
	token []byte

	id     ID
	idAt   int64
	method string
}

func (s *scanner) inID() bool { return !s.broken && s.inValue && s.current == hasID }

func (s *scanner) scan(data []byte) {
	for len(data) > 0 && !s.broken {
		n := 1
		if s.inString {
			n = s.skipString(data)
			s.gather(data[:n])
		} else {
			isSeparator := s.punctuate(data[0])
			if !isSeparator {
				s.gather(data[:1])
			}
		}
		data, s.offset = data[n:], s.offset+int64(n)
	}
}

// skipString returns how much of data is certainly part of the present string.
func (s *scanner) skipString(data []byte) int {
	if s.escaped {
		s.escaped = false
		return 1
	}
	text, _, quoted := bytes.Cut(data, []byte{'"'})
	backslashes := len(text) - len(bytes.TrimRight(text, `\`))
	s.escaped = backslashes%2 == 1
	if s.escaped || !quoted {
		return len(text)
	}
	s.inString = false
	return len(text) + 1
}

const spaces = " \t\r\n"

// punctuate takes a byte outside any string, and reports whether it stands
// between the outer object's keys and values.
func (s *scanner) punctuate(char byte) bool {
	switch {
	case s.depth == 0 && char == '{' && !s.closed:
		s.depth = 1
		return true
	case s.depth == 0:
		s.broken = bytes.IndexByte([]byte(spaces), char) < 0
		return true
	case s.depth == 1 && char == ':':
		s.endKey()
		return true
	case s.depth == 1 && (char == ',' || char == '}'):
		s.endValue()
		if char == '}' {
			s.depth, s.closed = 0, true
		}
		return true
	case char == '"':
		s.inString = true
	case char == '{' || char == '[':
		s.depth++
	case char == '}' || char == ']':
		s.depth--
	}
	return false
}

func (s *scanner) gather(data []byte) {
	switch {
	case s.inValue && s.current&(hasID|hasMethod) == 0:
	case len(s.token)+len(data) > longestToken:
		s.broken = true
	default:
		s.token = append(s.token, data...)
	}
}

func (s *scanner) endKey() {
	key := bytes.Trim(s.token, spaces)
	s.current = 0
	switch string(key) {
	case `"id"`:
		s.current = hasID
	case `"method"`:
		s.current = hasMethod
	case `"result"`:
		s.current = hasResult
	case `"error"`:
		s.current = hasError
	}
	// Parsers differ over a key that is repeated, and an escape could hide one.
	s.broken = s.inValue || s.seen&s.current != 0 || bytes.IndexByte(key, '\\') >= 0
	s.seen, s.inValue, s.token = s.seen|s.current, true, s.token[:0]
}

func (s *scanner) endValue() {
	value := bytes.Trim(s.token, spaces)
	switch {
	case !s.inValue:
		s.broken = true
	case s.current == hasMethod:
		var method string
		s.broken = json.Unmarshal(value, &method) != nil || method == ""
		s.method = method
	case s.current != hasID:
	case json.Valid(value) && bytes.ContainsAny(value[:1], `"-0123456789`):
		s.id, s.idAt = ID(value), s.offset-int64(len(bytes.TrimLeft(s.token, spaces)))
	default:
		s.broken = true
	}
	s.inValue, s.token = false, s.token[:0]
}

func (s *scanner) kind() Kind {
	if s.broken || !s.closed {
		return Unparsed
	}
	switch s.seen {
	case hasID | hasMethod:
		return Request
	case hasMethod:
		return Notification
	case hasID | hasResult, hasID | hasError:
		return Response
	default:
		return Unparsed
	}
}
