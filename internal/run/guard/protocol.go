package guard

import (
	"bytes"
	"strconv"
)

// maxLine is the longest request, without its line ending.
const maxLine = 256

type request struct {
	register bool
	group    int
}

// parser turns a stream into requests, in bounded memory.
type parser struct {
	line []byte
	// overlong says that the rest of this line is to be thrown away.
	overlong bool
}

// feed returns the requests that data completes. A last line with no newline
// stays pending for ever: it may be "register 123" cut short from "register 12345".
func (p *parser) feed(data []byte) []request {
	var requests []request
	for len(data) > 0 {
		part, rest, whole := bytes.Cut(data, []byte{'\n'})
		data = rest
		p.overlong = p.overlong || len(p.line)+len(part) > maxLine+len("\r")
		if !p.overlong {
			p.line = append(p.line, part...)
		}
		if !whole {
			break
		}
		if request, ok := parseLine(bytes.TrimSuffix(p.line, []byte{'\r'})); ok && !p.overlong {
			requests = append(requests, request)
		}
		p.line, p.overlong = p.line[:0], false
	}
	return requests
}

func parseLine(line []byte) (request, bool) {
	words := bytes.Fields(line)
	if len(words) != 2 || len(line) > maxLine {
		return request{}, false
	}
	verb := string(words[0])
	// To kill(2), 1, 0 and negative numbers mean everyone, or ourselves.
	group, err := strconv.ParseUint(string(words[1]), 10, 31)
	if err != nil || group <= 1 || verb != "register" && verb != "unregister" {
		return request{}, false
	}
	return request{register: verb == "register", group: int(group)}, true
}
