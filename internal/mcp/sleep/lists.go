package sleep

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// pages holds the pages of the lists that the host has read, each after the page
// that gave its cursor.
type pages []*exchange

func (all pages) markStale(f family) {
	for _, page := range all {
		page.stale = page.stale || familyListed(page.request.Method) == f
	}
}

// expire keeps a family's pages from being given to the host again.
func (all pages) expire(f family) {
	for _, page := range all {
		if familyListed(page.request.Method) == f {
			page.expires = 0
		}
	}
}

// keepPage records a page that the host has been given, and reports whether there was room.
func (m *memory) keepPage(page exchange) (fits bool) {
	var known bool
	page.place, known = m.cursors.placeOf(page.request)
	if !known {
		return true // no new server could be asked for it
	}
	size := len(page.request.Bytes) + len(page.answer.Bytes)
	for _, old := range m.lists {
		if !old.asksSame(&page) {
			size += len(old.request.Bytes) + len(old.answer.Bytes)
		}
	}
	if size > mostListBytes || max(len(m.lists), len(m.cursors.given)) >= mostEntries {
		return false
	}
	m.cursors.noteGiven(page.place, page.answer)
	if i := slices.IndexFunc(m.lists, func(old *exchange) bool { return old.asksSame(&page) }); i >= 0 {
		*m.lists[i] = page
	} else {
		m.lists = append(m.lists, &page)
	}
	return true
}

// samePage reports whether two answers list the same things. What may differ from
// one start to the next is left out: the spelling, the cursor and the lifetime.
func samePage(a, b jsonrpc.Piece) bool {
	content := func(answer jsonrpc.Piece) any {
		var page struct {
			Result map[string]any
			Error  struct{ Code int }
		}
		_ = json.Unmarshal(answer.Bytes, &page) // what cannot be read is empty
		if next, _ := page.Result["nextCursor"].(string); next != "" {
			page.Result["nextCursor"] = true
		}
		delete(page.Result, "ttlMs")
		delete(page.Result, "_meta")
		return page
	}
	return reflect.DeepEqual(content(a), content(b))
}

// place is a page of a list, in terms that are the same for every server.
type place struct {
	method string
	// page is counted from 0.
	page int
}

// cursor is a server's own name for a page after the first.
type cursor struct{ method, value string }

// cursors lets the host go on through a list with a server that did not begin it.
type cursors struct {
	// given has the page of every cursor that the host has been given.
	given map[cursor]int
	// fresh has those of them that came from the present server.
	fresh map[cursor]bool
	// present has the present server's cursor for each page that it has named.
	present map[place]string
}

func newCursors() cursors {
	return cursors{given: map[cursor]int{}, fresh: map[cursor]bool{}, present: map[place]string{}}
}

// forgetServer drops what is known of the present server.
func (c cursors) forgetServer() {
	clear(c.fresh)
	clear(c.present)
}

func cursorOf(request jsonrpc.Piece) cursor {
	return cursor{request.Method, params(request).text("cursor")}
}

// placeOf does not know a request whose cursor the host was never given.
func (c cursors) placeOf(request jsonrpc.Piece) (_ place, known bool) {
	asked := cursorOf(request)
	page, given := c.given[asked]
	return place{asked.method, page}, given || asked.value == ""
}

// learn takes the present server's answer for a page, and returns its cursor for the next, or "".
func (c cursors) learn(at place, answer jsonrpc.Piece) string {
	next := result(answer).text("nextCursor")
	c.present[place{at.method, at.page + 1}] = next
	return next
}

// noteGiven is learn for an answer that the host gets too.
func (c cursors) noteGiven(at place, answer jsonrpc.Piece) {
	next := cursor{at.method, c.learn(at, answer)}
	if next.value != "" {
		c.given[next], c.fresh[next] = at.page+1, true
	}
}

// reaches reports whether the present server can be asked for a page.
func (c cursors) reaches(at place) bool { return at.page == 0 || c.present[at] != "" }

// withPresentCursor returns a request for a page as the present server must get it.
func (c cursors) withPresentCursor(request jsonrpc.Piece, at place) []byte {
	if present := c.present[at]; present != "" && present != cursorOf(request).value {
		return withMember(request.Bytes, "params", "cursor", quote(present))
	}
	return request.Bytes
}

// translate returns a piece of the host's as the present server must get it.
func (c cursors) translate(p jsonrpc.Piece) []byte {
	if familyListed(p.Method) == "" || !p.Whole() || c.fresh[cursorOf(p)] {
		return p.Bytes
	}
	at, _ := c.placeOf(p) // an unknown cursor gives the first page, which has none to put in
	return c.withPresentCursor(p, at)
}
