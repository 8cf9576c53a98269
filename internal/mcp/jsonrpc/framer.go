// Package jsonrpc cuts the stream of MCP's stdio transport into messages, one to
// a line, and says what each is. It changes no byte, and its memory is bounded
// however long a line is.
package jsonrpc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
)

// LongestWhole is the length past which a line comes in pieces.
const LongestWhole = 2 << 20

// Kind is what a line is.
type Kind uint8

// The kinds.
const (
	// Unparsed is anything but one message: text, a batch, or JSON with a doubtful ID.
	Unparsed Kind = iota
	Request
	Notification
	Response
)

// ID is a request's ID as it was spelled in JSON: a number, or a string in quotes.
type ID string

// Piece is a line with its end, or a part of a long one.
type Piece struct {
	Bytes []byte
	// First and Last say that the piece starts and ends its line.
	First, Last bool
	// Kind, Method and Failed are set in the last piece. ID is set from the piece
	// that holds it, and is never split between two.
	Kind   Kind
	ID     ID
	Method string
	// Failed says that a response is an error.
	Failed bool

	// idAt is where the ID is in Bytes, if holdsID.
	idAt    int
	holdsID bool
}

// Whole reports whether the piece is all of its line.
func (p Piece) Whole() bool { return p.First && p.Last }

// Clone returns a piece that outlasts the call that gave it.
func (p Piece) Clone() Piece {
	p.Bytes = slices.Clone(p.Bytes)
	return p
}

// WithID returns the bytes, with another ID if this piece is the one that holds it.
func (p Piece) WithID(id ID) []byte {
	if !p.holdsID || id == p.ID {
		return p.Bytes
	}
	return slices.Concat(p.Bytes[:p.idAt], []byte(id), p.Bytes[p.idAt+len(p.ID):])
}

// Renumbered returns a whole line as it would be with another ID.
func (p Piece) Renumbered(id ID) Piece {
	p.Bytes, p.ID = p.WithID(id), id
	return p
}

// Framer reads one direction of a stream. The zero value is ready.
type Framer struct {
	// Limit stands in for LongestWhole, unless it is 0.
	Limit int

	// kept is the part of the line that has not been given out, and given counts
	// the bytes before it.
	kept  []byte
	given int64
	line  scanner
}

// Feed takes the stream's next bytes. A piece is valid only until take returns.
func (f *Framer) Feed(data []byte, take func(Piece)) {
	for part := range bytes.Lines(data) {
		f.line.scan(part)
		ended := part[len(part)-1] == '\n'
		if !ended || len(f.kept) > 0 {
			f.kept = append(f.kept, part...)
			part = f.kept
		}
		if ended || (f.given > 0 || len(part) > cmp.Or(f.Limit, LongestWhole)) && !f.line.inID() {
			take(f.cut(part, ended))
		}
	}
}

// Finish gives out a line that has no end, as Unparsed, and starts afresh.
func (f *Framer) Finish(take func(Piece)) {
	if f.InLine() {
		f.line.broken = true
		take(f.cut(f.kept, true))
	}
}

// InLine reports whether a line has begun and not ended.
func (f *Framer) InLine() bool { return f.given > 0 || len(f.kept) > 0 }

// InLongLine reports whether a line has been given out in part.
func (f *Framer) InLongLine() bool { return f.given > 0 }

func (f *Framer) cut(part []byte, last bool) Piece {
	p := Piece{Bytes: part, First: f.given == 0, Last: last, ID: f.line.id}
	if at := f.line.idAt - f.given; p.ID != "" && at >= 0 {
		p.idAt, p.holdsID = int(at), true
	}
	f.kept, f.given = f.kept[:0], f.given+int64(len(part))
	if !last {
		return p
	}
	// Of a long line, only the nesting and the envelope can be checked.
	if kind := f.line.kind(); kind != Unparsed && (!p.First || json.Valid(part)) {
		p.Kind, p.Method, p.Failed = kind, f.line.method, f.line.seen&hasError != 0
	}
	*f = Framer{Limit: f.Limit, line: scanner{token: f.line.token[:0]}}
	return p
}
