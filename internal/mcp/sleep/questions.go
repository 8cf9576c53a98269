package sleep

import (
	"fmt"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// questions keeps track of the servers' requests to the host. Each new server
// begins its IDs again, while the host must never see one twice: a late answer to
// the last server could be taken for an answer to this one.
type questions struct {
	// open holds those that await an answer, by the ID that the host knows.
	open map[jsonrpc.ID]question
	// askedBy says which server first used an ID. Once the map is full, any ID is taken to have been
	// used.
	askedBy map[jsonrpc.ID]int
	// renamed counts the IDs that have been made up for the host.
	renamed int
	// untracked says that the server has written a line, such as a batch, that may
	// hold requests which are not in open.
	untracked bool
}

// question is a request as the server made it.
type question struct {
	id     jsonrpc.ID
	method string
	// elicitation is the ID of the web page that it sends the user to, or "".
	elicitation string
}

// add notes a request of the numbered server, and returns the ID for the host.
func (q *questions) add(p jsonrpc.Piece, server int) jsonrpc.ID {
	if q.open == nil {
		q.open, q.askedBy = map[jsonrpc.ID]question{}, map[jsonrpc.ID]int{}
	}
	id := p.ID
	if _, known := q.askedBy[id]; !known && len(q.askedBy) < mostEntries {
		q.askedBy[id] = server
	}
	// The ID of a long line may have gone to the host already.
	if server > 1 && q.askedBy[id] != server && p.Whole() {
		q.renamed++
		id = jsonrpc.ID(fmt.Sprintf(`"diewith-%d"`, q.renamed))
	}
	q.open[id] = question{p.ID, p.Method, elicitationID(p)}
	return id
}

// withdraw forgets a request that the server has cancelled, and returns the ID
// that the host knows it by.
func (q *questions) withdraw(id jsonrpc.ID) jsonrpc.ID {
	for known, open := range q.open {
		if open.id == id {
			delete(q.open, known)
			return known
		}
	}
	return id
}

// forgetServer drops the requests of a server that has failed to wake.
func (q *questions) forgetServer() {
	clear(q.open)
	q.untracked = false
}
