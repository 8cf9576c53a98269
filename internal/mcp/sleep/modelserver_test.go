package sleep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	banner          = "Listening on stdio\n"
	promptsLifetime = 4 * after
)

// modelServer is the server of a world. It answers in any order, and its results
// show all that it has been told.
type modelServer struct {
	in, out  bytes.Buffer
	finished [][]byte
	// A server that fails exits at once, and one that stalls reads and never answers.
	fails, stalls bool
	// indexedAt is when it will have loaded, once it has had a request.
	indexedAt                            time.Duration
	started, initialized, listed, closed bool
	pageIsOpen                           bool
	roots, level                         string
	calls                                int
	// asking has the call that each of its requests is for, by that request's ID.
	asking []json.RawMessage
}

func (w *world) startServer() {
	w.servers++
	w.server = &modelServer{}
	if w.habits.banner {
		w.server.out.WriteString(banner)
	}
	switch luck := w.random.IntN(10); {
	case w.servers == 1, !w.stateless: // a call that is tried again would change the order of the calls
	case luck == 0:
		w.server.fails = true
		w.seen["a start that fails"]++
	case luck == 1:
		w.server.stalls = true
		w.seen["a start that stalls"]++
	}
}

func (w *world) serverWorks() {
	m := w.server
	switch {
	case m.closed || m.fails || m.stalls:
		m.in.Reset()
	case len(m.finished) > 0 && w.random.IntN(2) == 0:
		i := w.random.IntN(len(m.finished))
		m.out.Write(m.finished[i])
		m.finished = slices.Delete(m.finished, i, i+1)
	default:
		if line := nextLine(&m.in); len(line) > 0 {
			w.beginLoading()
			w.serve(parse(line))
		}
	}
}

func (w *world) beginLoading() {
	m, span := w.server, w.habits.indexTime
	if m.started {
		return
	}
	m.started, m.indexedAt = true, w.now+span
	w.processes.spells = nil
	if w.habits.worksAtIndex {
		m.indexedAt += span * time.Duration(w.random.IntN(3)) // as a cold cache would slow it
		w.processes.work(w.now, m.indexedAt-w.now)
	} else {
		w.processes.work(m.indexedAt, time.Microsecond)
	}
}

func (m *modelServer) reply(id json.RawMessage, result string) {
	m.finished = append(m.finished, message(`"id":%s,"result":%s`, id, result))
}

// ask makes a request of the host, whose answer will be the result of a call.
func (m *modelServer) ask(call json.RawMessage, method, params string) {
	m.out.Write(message(`"id":%d,"method":%q,"params":{%s"name":"%s"}`, len(m.asking), method, params, call))
	m.asking = append(m.asking, call)
}

func (w *world) serve(request received) {
	m := w.server
	switch request.Method {
	case initialize, discover:
		m.reply(request.ID, `{"capabilities":{"tools":{"listChanged":true}}}`)
	case initialized:
		m.initialized = true
		m.ask(nil, listRoots, "")
	case "":
		w.serverTakesAnswer(request)
	case listen:
		m.out.Write(message("%s", heard))
	case setLevel:
		m.level = request.Params.Level
		m.reply(request.ID, "{}")
	case callTool:
		w.serveCall(request)
	case "tools/list":
		w.serveTools(request)
	case "prompts/list":
		if len(request.ID) < len(strconv.Itoa(firstOwnID)) {
			w.listedAt = w.now
		}
		m.reply(request.ID, fmt.Sprintf(`{"items":"prompts","ttlMs":%d}`, promptsLifetime.Milliseconds()))
	case ping:
		m.reply(request.ID, "{}")
	}
}

func (w *world) serverTakesAnswer(answer received) {
	m := w.server
	var id int
	err := json.Unmarshal(answer.ID, &id)
	id %= batchedIDs
	switch {
	case err != nil || id >= len(m.asking):
		w.Fatalf("seed %d: the server got an answer to %s", w.seed, answer.ID)
	case m.asking[id] == nil:
		m.roots = string(answer.Result)
	default:
		m.reply(m.asking[id], string(answer.Result))
	}
}

// batchedIDs is added to the ID of a request in a batch, where the session cannot rename it.
const batchedIDs = 1000

func (w *world) serveCall(request received) {
	m := w.server
	w.executed[string(request.ID)]++
	if !w.stateless {
		m.calls++
	}
	switch name := request.Params.Name; {
	case w.modern, name != "asks" && name != "batches" && name != "sends to a page":
		m.reply(request.ID, fmt.Sprintf("%q", fmt.Sprint(m.initialized, m.listed, w.now >= m.indexedAt, m.roots, m.level, m.calls, name)))
	case name == "asks":
		m.ask(request.ID, "sampling/createMessage", "")
	case name == "batches":
		w.seen["a batch after a wake"] += min(w.servers-1, 1)
		fmt.Fprintf(&m.out, `[{"jsonrpc":"2.0","id":%d,"method":"ping"}]`+"\n", batchedIDs+len(m.asking))
		m.asking = append(m.asking, request.ID)
	default:
		w.seen["a web page"]++
		m.pageIsOpen = true
		m.ask(request.ID, elicit, `"elicitationId":"e",`)
	}
}

// serveTools gives three pages, with cursors that no other server accepts.
func (w *world) serveTools(request received) {
	m, prefix := w.server, fmt.Sprintf("server %d page ", w.servers)
	m.listed = true
	number, ours := strings.CutPrefix(request.Params.Cursor, prefix)
	if original := w.unanswered[string(request.ID)]; ours && original != "" && !strings.Contains(original, prefix) {
		w.seen["a cursor from an earlier server"]++
	}
	switch {
	case number == "":
		m.reply(request.ID, fmt.Sprintf(`{"items":"first %v","nextCursor":"%s2"}`, w.now >= m.indexedAt, prefix))
	case !ours:
		m.finished = append(m.finished, message(`"id":%s,"error":{"code":-32602}`, request.ID))
	case number == "2":
		m.reply(request.ID, fmt.Sprintf(`{"items":"second","nextCursor":"%s3"}`, prefix))
	default:
		m.reply(request.ID, `{"items":"third"}`)
	}
}
