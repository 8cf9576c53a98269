package sleep

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// Bounds on what a session keeps. A server that needs more stays awake.
const (
	mostListBytes = 1 << 20
	mostEntries   = 1024
)

// memory is what it takes to answer for a sleeping server, and to bring a new one
// to where the last one was. A piece with no bytes is one that was never seen.
type memory struct {
	// opening is the initialize that succeeded, and initialized the notification after it.
	opening     exchange
	initialized jsonrpc.Piece
	discovery   exchange
	// modern says that the host has got somewhere with revision 2026-07-28.
	modern bool
	// openedAt is when the host sent initialized.
	openedAt time.Duration

	level, pong jsonrpc.Piece
	lists       []*exchange
	// listens have been acknowledged, and stay open while the server sleeps.
	listens []jsonrpc.Piece

	// roots is the host's answer to roots/list, until it says that they have changed.
	roots jsonrpc.Piece
	// wantsRoots says that the server asks for them as it starts, rootsDelay after initialized.
	wantsRoots bool
	rootsDelay time.Duration
	// greetings are the first few notifications of the first server.
	greetings []string
}

// exchange is a request and its answer.
type exchange struct {
	request, answer jsonrpc.Piece
	// key is the request's questionKey.
	key string
	// stale says that the server would now answer otherwise.
	stale bool
}

func newExchange(request, answer jsonrpc.Piece) exchange {
	return exchange{request: request, answer: answer.Clone(), key: questionKey(request)}
}

// shookHands reports whether the session was opened with initialize.
func (m *memory) shookHands() bool { return m.opening.key != "" && m.initialized.Bytes != nil }

// open reports whether the host and the server have settled on a revision.
func (m *memory) open() bool { return m.shookHands() || m.modern }

// answerTo returns the line that the server would answer with, or nil if only it can say.
func (m *memory) answerTo(request jsonrpc.Piece) []byte {
	switch {
	case request.Method == ping && m.pong.Bytes != nil:
		return m.pong.WithID(request.ID)
	case request.Method == ping && m.shookHands():
		return message(`"id":%s,"result":{}`, request.ID)
	case isCall(request.Method):
		return nil
	}
	key := questionKey(request)
	for _, known := range append(slices.Clip(m.lists), &m.discovery) {
		if known.key == key && !known.stale {
			return known.answer.WithID(request.ID)
		}
	}
	return nil
}

// keepList records a list, and reports whether there was room.
func (m *memory) keepList(request, answer jsonrpc.Piece) bool {
	list := newExchange(request, answer)
	list.stale = !isLasting(answer)
	if i := slices.IndexFunc(m.lists, func(known *exchange) bool { return known.key == list.key }); i >= 0 {
		*m.lists[i] = list
	} else {
		m.lists = append(m.lists, &list)
	}
	size := 0
	for _, known := range m.lists {
		size += len(known.request.Bytes) + len(known.answer.Bytes)
	}
	return size <= mostListBytes && len(m.lists) <= mostEntries
}

func (m *memory) markStale(changed family) {
	for _, list := range m.lists {
		list.stale = list.stale || familyListed(list.request.Method) == changed
	}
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
