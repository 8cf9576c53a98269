package config

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
)

// splice replaces a range of a document's text.
type splice struct {
	start, end int
	text       string
}

// splicer gathers the splices for one document. What unwrap cuts is exactly
// what wrap inserts, which is how the original comes back byte for byte.
type splicer struct {
	*document
	newline string
	splices []splice
}

func newSplicer(d *document) *splicer {
	if end := bytes.IndexByte(d.text, '\n'); end > 0 && d.text[end-1] == '\r' {
		return &splicer{document: d, newline: "\r\n"}
	}
	return &splicer{document: d, newline: "\n"}
}

// quote spells a string in a way that JSON, TOML and YAML all read alike.
func quote(word string) string {
	quoted, _ := text.JSON(word, "")
	return string(quoted)
}

func quoteAll(words []string) (quoted []string) {
	for _, word := range words {
		quoted = append(quoted, quote(word))
	}
	return quoted
}

func (p *splicer) replace(start, end int, text string) {
	p.splices = append(p.splices, splice{start, end, text})
}

// resultAfter returns a prefix, and then the text with every splice made.
func (p *splicer) resultAfter(prefix []byte) []byte {
	size := len(prefix) + len(p.text)
	for _, s := range p.splices {
		size += len(s.text)
	}
	result := append(make([]byte, 0, size), prefix...)
	slices.SortStableFunc(p.splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	copied := 0
	for _, s := range p.splices {
		result, copied = append(append(result, p.text[copied:s.start]...), s.text...), s.end
	}
	return append(result, p.text[copied:]...)
}

// gapLike returns what puts something new where it looks like its neighbour at
// an offset: on a line of its own if that is, and else after the given space.
func (p *splicer) gapLike(offset int, space string) string {
	before := bytes.TrimRight(p.text[:offset], " \t")
	if len(before) > 0 && before[len(before)-1] != '\n' {
		return space
	}
	return p.newline + string(p.text[len(before):offset])
}

// setWrapper makes these the words before a server's own program. With none, it unwraps the server.
func (p *splicer) setWrapper(s *Server, words []string) {
	switch {
	case len(words) == 0:
		p.unwrap(s)
	case s.Diewith == "":
		p.wrap(s, words[0], words[1:])
	default:
		p.rewrap(s, words[0], words[1:])
	}
}

func (p *splicer) wrap(s *Server, path string, flags []string) {
	space := p.spaceFor(s)
	if s.command.is(kindList) {
		p.prepend(s.command, quoteAll(append([]string{path}, flags...)), space)
		return
	}
	p.replace(s.command.start, s.command.end, quote(path))
	// The program moves as it is spelled, escapes and all.
	words := append(quoteAll(flags), string(p.source(s.command)))
	if s.inOneString {
		words = quoteAll(flags)
		for piece := range strings.SplitSeq(p.insideQuotes(s.command), " ") {
			words = append(words, `"`+piece+`"`)
		}
	}
	if s.args != nil {
		p.prepend(s.args, words, space)
		return
	}
	member := p.gapLike(s.command.keyStart, space)
	if !s.command.ownLine {
		member = "," + member
	}
	if p.format == formatTOML {
		member += string(p.text[s.command.keyStart:s.command.nameStart]) + "args" + space + "="
	} else {
		member += `"args":`
	}
	p.replace(s.command.end, s.command.end, member+space+"["+strings.Join(words, ","+space)+"]")
}

// rewrap gives a wrapped server another diewith, and other words between that and
// its program. Those that stay keep their spelling and their comments.
func (p *splicer) rewrap(s *Server, path string, words []string) {
	if path != s.Diewith {
		p.replace(s.words[0].start, s.words[0].end, quote(path))
	}
	space := p.spaceFor(s)
	for _, old := range s.words[1:s.programAt] {
		if at := slices.Index(words, old.value); at >= 0 {
			p.insertBefore(old, quoteAll(words[:at]), space)
			words = words[at+1:]
		} else {
			p.cut(old)
		}
	}
	p.insertBefore(s.words[s.programAt], quoteAll(words), space)
}

// spaceFor returns what follows a comma, which in a minified file is nothing.
func (p *splicer) spaceFor(s *Server) string {
	if before := p.text[s.command.start-1]; before == ':' || before == '=' {
		return ""
	}
	return " "
}

func (p *splicer) prepend(list *node, words []string, space string) {
	if len(list.children) == 0 {
		p.replace(list.start+1, list.start+1, strings.Join(words, ","+space))
		return
	}
	p.insertBefore(list.children[0], words, space)
}

func (p *splicer) insertBefore(element *node, words []string, space string) {
	for _, word := range words {
		p.replace(element.start, element.start, word+","+p.gapLike(element.start, space))
	}
}

func (p *splicer) unwrap(s *Server) {
	if s.command.is(kindList) {
		p.cutFirst(s.command, s.programAt)
		return
	}
	command, count := string(p.source(s.words[s.programAt])), s.programAt
	if s.wasOneString() {
		var pieces []string
		for _, word := range s.words[s.programAt:] {
			pieces = append(pieces, p.insideQuotes(word))
		}
		command, count = `"`+strings.Join(pieces, " ")+`"`, len(s.args.children)
	}
	p.replace(s.command.start, s.command.end, command)
	emptied := count == len(s.args.children) && p.hasNoComment(s.args)
	switch {
	case emptied && !s.hadEmptyArgs() && p.followsPlainly(s.command, s.args):
		p.replace(s.command.end, s.args.end, "")
	case emptied && s.args.children[0].start > s.args.start+1: // the host has spread it over lines since
		p.replace(s.args.start, s.args.end, "[]")
	default:
		p.cutFirst(s.args, count)
	}
}

// insideQuotes returns a JSON string as it is spelled, less its quotes.
func (p *splicer) insideQuotes(word *node) string { return strings.Trim(string(p.source(word)), `"`) }

// cutFirst removes a list's first elements, and keeps the comments among them.
func (p *splicer) cutFirst(list *node, count int) {
	for _, element := range list.children[:count] {
		p.cut(element)
	}
}

func (p *splicer) cut(element *node) {
	p.replace(element.start, element.end, "")
	if element.comma != 0 {
		p.replace(element.comma, len(p.text)-len(bytes.TrimLeft(p.text[element.comma+1:], blanks)), "")
	}
}

func (p *splicer) onlySeparates(start, end int) bool {
	return len(bytes.TrimLeft(p.text[start:end], blanks+",")) == 0
}

// followsPlainly reports whether only its key lies between a member and the one before.
func (p *splicer) followsPlainly(previous, member *node) bool {
	return previous.end <= member.keyStart && p.onlySeparates(previous.end, member.keyStart) &&
		!bytes.Contains(p.text[member.nameStart:member.start], []byte("/"))
}

func (p *splicer) hasNoComment(list *node) bool {
	from := list.start + 1
	for _, element := range list.children {
		if !p.onlySeparates(from, element.start) {
			return false
		}
		from = element.end
	}
	return p.onlySeparates(from, list.end-1)
}
