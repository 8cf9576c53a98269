package sleep

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var seeds = flag.Uint64("seeds", 200, "how many interleavings to try")

// TestEveryRequestGetsTheAnswerOfADirectRun plays one host's requests twice, with a
// session and without, while bytes, answers, ticks and exits come in any order. The
// servers load slowly, page their lists, print banners, batch, and fail to start.
func TestEveryRequestGetsTheAnswerOfADirectRun(t *testing.T) {
	seen := map[string]int{}
	for seed := range *seeds {
		direct, proxied := newWorld(t, seed, map[string]int{}), newWorld(t, seed, seen)
		proxied.s = New(Options{After: after, Stateless: proxied.stateless}, &proxied.processes)
		proxied.s.host.Limit, proxied.s.server.Limit = 500, 500
		direct.run()
		proxied.run()
		for id, want := range direct.answers {
			if got := proxied.answers[id]; got != want {
				t.Fatalf("seed %d, request %s:\ngot  %.200s\nwant %.200s", seed, id, got, want)
			}
		}
		if !maps.Equal(direct.executed, proxied.executed) {
			t.Fatalf("seed %d: the calls were run %v times, want %v", seed, proxied.executed, direct.executed)
		}
	}
	for _, event := range []string{
		"a wake", "a request during a stop", "a cancellation during a wake", "a start that fails", "a start that stalls",
		"a batch after a wake", "a cursor from an earlier server", "an answer from memory with a lifetime", "a web page",
	} {
		if seen[event] < 20 {
			t.Errorf("%s came only %d times", event, seen[event])
		}
	}
}

type received struct {
	ID, Error, Result json.RawMessage
	Method            string
	Params            struct{ Name, Level, Cursor string }
}

// The host's script has these besides its messages.
const (
	// awaitAll has the host wait for all answers, and for the server to have loaded.
	awaitAll = "await"
	// regret has it make a call and cancel it, if the server is asleep.
	regret = "regret"
)

// world is a host, its server, and the pipes between them.
type world struct {
	*testing.T
	seed              uint64
	random            *rand.Rand
	modern, stateless bool
	habits            habits
	s                 *Session
	processes         fakeProcesses
	now               time.Duration
	// seen counts the kinds of event that the test is meant to bring about.
	seen map[string]int

	hostIn, hostOut bytes.Buffer
	// script is what the host has yet to send.
	script []string
	// unanswered has the host's requests by ID, and answers their results.
	unanswered, answers map[string]string
	// asked has the IDs of the server's requests, none of which may repeat.
	asked                map[string]bool
	listening, hadBanner bool

	server  *modelServer
	servers int
	// executed counts how often any server has carried out each call.
	executed map[string]int
	// listedAt is when any server last answered the host's request for its prompts.
	listedAt time.Duration
}

// habits are the same for all of a world's servers.
type habits struct {
	// indexTime is how long after its first answer a server has its index, and its
	// last tool. It works all that while, or else only at the end.
	indexTime    time.Duration
	worksAtIndex bool
	banner       bool
}

func newWorld(t *testing.T, seed uint64, seen map[string]int) *world {
	w := &world{
		T: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), modern: seed%3 == 0, stateless: seed%4 != 0, seen: seen,
		unanswered: map[string]string{}, answers: map[string]string{}, asked: map[string]bool{}, executed: map[string]int{},
	}
	w.habits = habits{time.Duration(w.random.IntN(4000)) * time.Millisecond, w.random.IntN(2) == 0, w.random.IntN(2) == 0}
	w.script = []string{hello, awaitAll, ready, awaitAll, `"id":"first","method":"tools/list","params":{}`, awaitAll}
	if w.modern {
		w.script = []string{discovery, awaitAll, listening, newList, awaitAll}
	}
	for id := 100; id < 125; id++ {
		names := []string{"plain", "plain", "asks", "sends to a page", strings.Repeat("long", 400)}
		if id > 120 {
			names = append(names, "batches") // after which it stays awake
		}
		method, params := callTool, `"name":"`+names[w.random.IntN(len(names))]+`"`
		switch kind := w.random.IntN(10); {
		case kind < 3:
			method, params = []string{"tools/list", "prompts/list", "ping"}[kind], `"name":""`
		case kind == 3 && !w.modern:
			method, params = setLevel, fmt.Sprintf(`"level":"%d"`, id)
			w.script = append(w.script, awaitAll) // a call that is tried again must not pass it
		case kind == 4:
			w.script = append(w.script, `"method":"notifications/cancelled","params":{"requestId":0}`, awaitAll)
			continue
		case kind == 5:
			w.script = append(w.script, awaitAll, regret)
			continue
		}
		w.script = append(w.script, w.request(method, params, fmt.Sprint(id)))
		if method == setLevel || method == "tools/list" {
			w.script = append(w.script, awaitAll)
		}
	}
	w.startServer()
	return w
}

func (w *world) request(method, params, id string) string {
	if w.modern {
		params += "," + version
	}
	return fmt.Sprintf(`"method":%q,"params":{%s},"id":%s`, method, params, id)
}

func (w *world) run() {
	for steps := 0; len(w.script) > 0 || len(w.unanswered) > 0; steps++ {
		if steps > 200_000 {
			w.Fatalf("seed %d: %.300q went unanswered", w.seed, w.unanswered)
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
	if len(w.script) == 0 || w.random.IntN(12) > 0 {
		return
	}
	switch next := w.script[0]; {
	case next == awaitAll && (len(w.unanswered) > 0 || !w.quiet() || w.servers == 1 && w.now < w.server.indexedAt):
		return
	case next == regret && w.s != nil && w.s.Phase() == Asleep:
		// The call starts a wake, which cannot end before the cancellation has been carried.
		w.s.FromHost(w.now, message("%s", w.request(callTool, `"name":"plain"`, `"regret"`)))
		w.hostOut.Write(message(`"method":%q,"params":{"requestId":"regret"}`, cancelled))
		w.seen["a cancellation during a wake"]++
	case next != awaitAll && next != regret:
		w.send(next)
	}
	w.script = w.script[1:]
}

func (w *world) send(members string) {
	line := message("%s", members)
	if m := parse(line); m.ID != nil && m.Method != listen {
		w.unanswered[string(m.ID)] = members
	}
	w.hostOut.Write(line)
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
	switch {
	case len(line) == 0:
		return
	case string(line) == banner && !w.hadBanner:
		w.hadBanner = true
		return
	case line[0] == '[':
		line = bytes.Trim(line, "[]\n")
	}
	m := parse(line)
	switch id := string(m.ID); {
	case m.Method == acknowledged && !w.listening:
		w.listening = true
	case m.Method == elicitationComplete:
	case id == `"regret"` && m.Error != nil: // the wake failed before the cancellation came
	case id == `"l"` && m.Error != nil && !w.listening: // it came for a wake that failed
		w.send(listening)
	case m.Method == "" && w.unanswered[id] != "":
		w.hostTakesAnswer(id, m)
	case m.Method != "" && id != "" && !w.asked[id]:
		w.asked[id] = true
		w.hostOut.Write(message(`"result":{"action":"accept","for":"%s %s"},"id":%s`, m.Method, m.Params.Name, id))
	default:
		w.Fatalf("seed %d: the host got %s", w.seed, line)
	}
}

func (w *world) hostTakesAnswer(id string, m received) {
	request := w.unanswered[id]
	delete(w.unanswered, id)
	var page struct {
		Items, NextCursor string
		Milliseconds      *int `json:"ttlMs"`
	}
	_ = json.Unmarshal(m.Result, &page) // the result of a call is no page
	switch {
	case bytes.Contains(m.Error, []byte("could not wake")):
		w.send(request)
	case page.NextCursor != "": // the host reads on, now or much later
		w.answers[id] = page.Items
		next := w.request("tools/list", fmt.Sprintf(`"cursor":%q`, page.NextCursor), `"`+strings.Trim(id, `"`)+`+"`)
		w.script = slices.Insert(w.script, min(len(w.script), 2*w.random.IntN(2)), next, awaitAll)
	case page.Milliseconds != nil:
		lifetime := time.Duration(*page.Milliseconds) * time.Millisecond
		w.answers[id] = page.Items
		if lifetime < promptsLifetime {
			w.seen["an answer from memory with a lifetime"]++
		}
		if w.now+lifetime > w.listedAt+promptsLifetime {
			w.Fatalf("seed %d: at %v the host got %s, which was made at %v", w.seed, w.now, m.Result, w.listedAt)
		}
	default:
		w.answers[id] = string(m.Result) + string(m.Error)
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
		s.FromHost(w.now, some(&w.hostOut))
		if s.Phase() == Stopping && len(s.held) > 0 {
			w.seen["a request during a stop"]++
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
	s, server := w.s, w.server
	switch {
	case server.pageIsOpen && w.random.IntN(40) == 0:
		server.pageIsOpen = false
		server.out.Write(message(`"method":%q,"params":{"elicitationId":"e"}`, elicitationComplete))
	case s == nil || s.Phase() == Awake && s.Due() == Never:
		w.now = max(w.now, server.indexedAt)
	case s.WantsStart():
		w.seen["a wake"]++
		w.startServer()
		s.Started(w.now)
	case s.Phase() == Stopping && !server.closed:
		if server.pageIsOpen {
			w.Fatalf("seed %d: it was stopped while the user was on its page", w.seed)
		}
		server.closed = true
		if w.modern {
			server.out.Write(message(`"id":"l","result":{}`))
		}
	case s.Phase() == Stopping && server.out.Len() == 0 && w.random.IntN(8) == 0, s.Phase() == Waking && server.fails:
		w.server = &modelServer{closed: true}
		s.ServerExited(w.now, "")
	case s.Phase() == Stopping:
	case s.Due() != Never && (w.quiet() || w.mayHurry()):
		w.now = max(w.now, s.Due())
		s.Tick(w.now)
	}
}

// mayHurry lets time pass for a server that is awake, although carrying bytes takes none.
func (w *world) mayHurry() bool {
	return w.s.Phase() == Awake && w.s.loading.due == Never && len(w.s.memory.lists) > 0 && !w.awaitsPrompts()
}

func (w *world) awaitsPrompts() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.unanswered)), func(request string) bool { return strings.Contains(request, "prompts/list") })
}
