package sleep

import (
	"slices"
	"strconv"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// Bounds on what a session keeps. A server that needs more stays awake.
const (
	mostListBytes = 1 << 20
	mostEntries   = 1024
)

// memory is what it takes to answer for a sleeping server, and to bring a new server to the state of
// the last. A piece with no bytes stands for a message that was never seen.
type memory struct {
	// opening is the initialize that succeeded, and initialized the notification after it.
	opening     exchange
	initialized jsonrpc.Piece
	discovery   exchange
	// modern says that the host and the server have exchanged a message of revision 2026-07-28, which
	// has no handshake.
	modern bool
	// openedAt is when the host sent initialized.
	openedAt time.Duration
	// loadTime is how long the first server went on loading after its first answer.
	loadTime time.Duration

	level, pong jsonrpc.Piece
	lists       pages
	cursors     cursors
	// listens have been acknowledged, and stay open while the server sleeps.
	listens []jsonrpc.Piece

	// roots is the host's answer to roots/list, until it says that they have changed.
	roots jsonrpc.Piece
	// wantsRoots says that the server asks for them as it starts.
	wantsRoots bool
	// greetings are the first few notifications of the first server.
	greetings []string
}

// exchange is a request and its answer, as the host saw them.
type exchange struct {
	request, answer jsonrpc.Piece
	// key is the request's questionKey, and place the page that it asks for, if any.
	key   string
	place place
	// expires is when the answer's ttlMs runs out, or Never.
	expires time.Duration
	// stale says that the server is known to answer otherwise now.
	stale bool
}

func newExchange(request, answer jsonrpc.Piece, now time.Duration) exchange {
	e := exchange{request: request, answer: answer.Clone(), key: questionKey(request), expires: Never, stale: !isLasting(answer)}
	if lifetime, given := lifetimeOf(answer); given {
		e.expires = now + lifetime
	}
	return e
}

// happened is false for the zero exchange.
func (e *exchange) happened() bool { return e.request.Bytes != nil }

func (e *exchange) asksSame(other *exchange) bool {
	return e.key == other.key && e.place.page == other.place.page
}

// answerFor returns the answer under another ID, with the part of its ttlMs that is left.
func (e *exchange) answerFor(id jsonrpc.ID, now time.Duration) []byte {
	line := e.answer.WithID(id)
	if e.expires == Never {
		return line
	}
	return withMember(line, "result", "ttlMs", strconv.AppendInt(nil, (e.expires-now).Milliseconds(), 10))
}

// shookHands reports whether the session was opened with initialize.
func (m *memory) shookHands() bool { return m.opening.happened() && m.initialized.Bytes != nil }

// open reports whether the host and the server have settled on a revision.
func (m *memory) open() bool { return m.shookHands() || m.modern }

// canProbe reports whether there is a request that a new server can safely be asked again.
func (m *memory) canProbe() bool { return m.shookHands() || m.discovery.happened() || len(m.lists) > 0 }

// answerTo returns the line that the server would answer with, or nil if only it can say.
func (m *memory) answerTo(request jsonrpc.Piece, now time.Duration) []byte {
	switch {
	case request.Method == ping && m.pong.Bytes != nil:
		return m.pong.WithID(request.ID)
	case request.Method == ping && m.shookHands():
		return message(`"id":%s,"result":{}`, request.ID)
	case isCall(request.Method):
		return nil
	}
	at, known := m.cursors.placeOf(request)
	asked := exchange{key: questionKey(request), place: at}
	for _, recorded := range append(slices.Clip(m.lists), &m.discovery) {
		if known && recorded.asksSame(&asked) && !recorded.stale && now < recorded.expires {
			return recorded.answerFor(request.ID, now)
		}
	}
	return nil
}

// mayAnnounce reports whether the server has told the host to expect news of a family's lists.
func (m *memory) mayAnnounce(f family) bool {
	declaration := m.discovery.answer
	if m.shookHands() {
		declaration = m.opening.answer
	}
	return declaration.Bytes == nil || objectAt(declaration.Bytes, "result", "capabilities", string(f)).isTrue("listChanged")
}

// closeListen reports whether the ID was that of an open listen.
func (m *memory) closeListen(id jsonrpc.ID) bool {
	before := len(m.listens)
	m.listens = slices.DeleteFunc(m.listens, func(open jsonrpc.Piece) bool { return open.ID == id })
	return len(m.listens) < before
}

func (m *memory) keepGreeting(p jsonrpc.Piece) {
	const most, longest = 32, 2048
	if len(m.greetings) < most && len(p.Bytes) <= longest {
		m.greetings = append(m.greetings, string(p.Bytes))
	}
}
