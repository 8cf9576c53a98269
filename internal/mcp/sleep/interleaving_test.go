package sleep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestEveryRequestGetsTheAnswerOfADirectRun plays one host's requests twice, with
// a session and without, while bytes, answers, ticks and exits come in any order.
func TestEveryRequestGetsTheAnswerOfADirectRun(t *testing.T) {
	wakes, duringStop := 0, 0
	for seed := range uint64(150) {
		direct, proxied := newWorld(t, seed), newWorld(t, seed)
		proxied.s = New(Options{After: after, Stateless: proxied.stateless})
		proxied.s.host.Limit, proxied.s.server.Limit = 500, 500
		direct.run()
		proxied.run()
		for id, want := range direct.answers {
			if got := proxied.answers[id]; got != want {
				t.Fatalf("seed %d:\ngot  %.200s\nwant %.200s", seed, got, want)
			}
		}
		if !maps.Equal(direct.executed, proxied.executed) {
			t.Fatalf("seed %d: the calls were run %v times, want %v", seed, proxied.executed, direct.executed)
		}
		wakes, duringStop = wakes+proxied.s.servers-1, duringStop+proxied.duringStop
	}
	if wakes < 150 || duringStop < 50 {
		t.Errorf("only %d wakes, and %d requests during a stop", wakes, duringStop)
	}
}

type received struct {
	ID, Result, Error json.RawMessage
	Method            string
	Params            struct{ Name, Level string }
}

// world is a host, its server, and the pipes between them.
type world struct {
	*testing.T
	seed              uint64
	random            *rand.Rand
	modern, stateless bool
	s                 *Session
	now               time.Duration

	hostIn, hostOut bytes.Buffer
	// script is what the host has yet to send. "" has it wait for all answers.
	script     []string
	unanswered map[string]bool
	answers    map[string]string
	// asked has the IDs of the server's requests, none of which may repeat.
	asked     map[string]bool
	listening bool

	server *modelServer
	// executed counts how often any server has carried out each call.
	executed   map[string]int
	duringStop int
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		T: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), modern: seed%3 == 0, stateless: seed%4 != 0, server: &modelServer{},
		unanswered: map[string]bool{}, answers: map[string]string{}, asked: map[string]bool{}, executed: map[string]int{},
	}
	w.script = []string{hello, "", ready, "", `"id":"first","method":"tools/list","params":{}`, ""}
	if w.modern {
		w.script = []string{discovery, "", listening, newList, ""}
	}
	for id := 100; id < 125; id++ {
		method, params := "tools/call", `"name":"`+[]string{"plain", "asks", strings.Repeat("long", 400)}[w.random.IntN(3)]+`"`
		switch kind := w.random.IntN(8); {
		case kind < 3:
			method, params = []string{"tools/list", "prompts/list", "ping"}[kind], `"name":""`
		case kind == 3 && !w.modern:
			method, params = setLevel, fmt.Sprintf(`"level":"%d"`, id)
		case kind == 4:
			w.script = append(w.script, `"method":"notifications/cancelled","params":{"requestId":0}`, "")
			continue
		}
		if w.modern {
			params += "," + version
		}
		w.script = append(w.script, fmt.Sprintf(`"method":%q,"params":{%s},"id":%d`, method, params, id))
	}
	return w
}

func (w *world) run() {
	for steps := 0; len(w.script) > 0 || len(w.unanswered) > 0; steps++ {
		if steps > 100_000 {
			w.Fatalf("seed %d: %v went unanswered", w.seed, w.unanswered)
		}
		moves := []func(){w.hostWrites, w.hostReads, w.serverWorks, w.carry, w.carry, w.passTime}
		moves[w.random.IntN(len(moves))]()
	}
}

// quiet reports whether nothing is on its way, in either direction.
func (w *world) quiet() bool {
	queued := w.hostIn.Len() + w.hostOut.Len() + w.server.in.Len() + w.server.out.Len() + len(w.server.finished)
	return queued == 0 && (w.s == nil || w.s.ToHost.Len()+w.s.ToServer.Len() == 0)
}

func (w *world) hostWrites() {
	if len(w.script) == 0 || w.random.IntN(12) > 0 || w.script[0] == "" && (len(w.unanswered) > 0 || !w.quiet()) {
		return
	}
	if line := message("%s", w.script[0]); w.script[0] != "" {
		if m := parse(line); m.ID != nil && m.Method != listen {
			w.unanswered[string(m.ID)] = true
		}
		w.hostOut.Write(line)
	}
	w.script = w.script[1:]
}

func parse(line []byte) (m received) {
	if err := json.Unmarshal(line, &m); err != nil {
		panic(fmt.Sprintf("%v: %s", err, line))
	}
	return m
}

func nextLine(queue *bytes.Buffer) []byte {
	return queue.Next(bytes.IndexByte(queue.Bytes(), '\n') + 1)
}

func (w *world) hostReads() {
	line := nextLine(&w.hostIn)
	if len(line) == 0 {
		return
	}
	m := parse(line)
	switch id := string(m.ID); {
	case m.Method == acknowledged && !w.listening:
		w.listening = true
	case m.Method == "" && w.unanswered[id]:
		delete(w.unanswered, id)
		w.answers[id] = string(line)
	case m.Method != "" && id != "" && !w.asked[id]:
		w.asked[id] = true
		w.hostOut.Write(message(`"result":"for %s %s","id":%s`, m.Method, m.Params.Name, id))
	default:
		w.Fatalf("seed %d: the host got %s", w.seed, line)
	}
}

// carry moves some bytes along one of the pipes.
func (w *world) carry() {
	some := func(queue *bytes.Buffer) []byte { return queue.Next(1 + w.random.IntN(400)) }
	switch s, pipe := w.s, w.random.IntN(4); {
	case s == nil:
		w.server.in.Write(some(&w.hostOut))
		w.hostIn.Write(some(&w.server.out))
	case pipe == 0 && s.WantsHost() && w.hostOut.Len() > 0:
		if s.FromHost(w.now, some(&w.hostOut)); s.Phase() == Stopping && len(s.held) > 0 {
			w.duringStop++
		}
	case pipe == 1 && s.WantsServer() && w.server.out.Len() > 0:
		s.FromServer(w.now, some(&w.server.out))
	case pipe == 2:
		w.server.in.Write(some(&s.ToServer))
	case pipe == 3:
		w.hostIn.Write(some(&s.ToHost))
	}
}

func (w *world) passTime() {
	s := w.s
	switch {
	case s == nil:
	case s.WantsStart():
		w.server = &modelServer{}
		s.Started(w.now)
	case s.Phase() == Stopping && !w.server.closed:
		if w.server.closed = true; w.modern {
			w.server.out.Write(message(`"id":"l","result":{}`))
		}
	case s.Phase() == Stopping && w.server.out.Len() == 0 && w.random.IntN(8) == 0:
		w.server = &modelServer{closed: true}
		s.ServerExited(w.now, "")
	// A server is given its time to start, and is then hurried into sleep.
	case s.Phase() == Waking && s.wake.awaited.until == timePassed, s.Phase() == Awake && s.Due() != Never && len(s.memory.lists) > 0:
		if w.now = max(w.now, s.Due()); s.Tick(w.now) {
			s.Saw("")
		}
	}
}

// modelServer answers in any order. Its results show all that it has been told.
type modelServer struct {
	in, out                     bytes.Buffer
	finished                    [][]byte
	initialized, listed, closed bool
	roots, level                string
	calls                       int
	// asking has the call that each of its requests is for, by that request's ID.
	asking []json.RawMessage
}

func (w *world) serverWorks() {
	m := w.server
	switch {
	case m.closed:
	case len(m.finished) > 0 && w.random.IntN(2) == 0:
		i := w.random.IntN(len(m.finished))
		m.out.Write(m.finished[i])
		m.finished = slices.Delete(m.finished, i, i+1)
	default:
		if line := nextLine(&m.in); len(line) > 0 {
			w.serve(parse(line))
		}
	}
}

func (w *world) serve(request received) {
	m := w.server
	reply := func(id json.RawMessage, result string) {
		m.finished = append(m.finished, message(`"id":%s,"result":%s`, id, result))
	}
	ask := func(method string) {
		m.out.Write(message(`"id":%d,"method":%q,"params":{"name":"%s"}`, len(m.asking), method, request.ID))
		m.asking = append(m.asking, request.ID)
	}
	switch request.Method {
	case initialized:
		m.initialized = true
		ask(listRoots)
	case "":
		var id int
		if err := json.Unmarshal(request.ID, &id); err != nil || id >= len(m.asking) {
			w.Fatalf("seed %d: the server got an answer to %s", w.seed, request.ID)
		} else if m.asking[id] == nil {
			m.roots = string(request.Result)
		} else {
			reply(m.asking[id], string(request.Result))
		}
	case listen:
		m.out.Write(message("%s", heard))
	case setLevel:
		m.level = request.Params.Level
		reply(request.ID, "{}")
	case callTool:
		if w.executed[string(request.ID)]++; !w.stateless {
			m.calls++
		}
		if request.Params.Name == "asks" && !w.modern {
			ask("sampling/createMessage")
		} else {
			reply(request.ID, fmt.Sprintf("%q", fmt.Sprint(m.initialized, m.listed, m.roots, m.level, m.calls, request.Params.Name)))
		}
	case cancelled:
	default:
		m.listed = m.listed || request.Method == "tools/list"
		reply(request.ID, strings.Replace(`{"for":"`+request.Method+`"}`, `"for":"ping"`, "", 1))
	}
}
