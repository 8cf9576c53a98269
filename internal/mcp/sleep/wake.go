package sleep

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

const (
	// wakeDeadline runs from the request that needs the wake. The SDKs and OpenCode give
	// up on a call after 60 s, which is the soonest of the hosts.
	wakeDeadline = 45 * time.Second
	// lastStepsTime is the part of that which is not spent on waiting for quiet.
	lastStepsTime = 10 * time.Second
	// patience is how much longer than the first server a new one may take to ask for
	// its roots, or to have the same lists. After that it is taken to have changed.
	patience = 2 * time.Second
	// firstOwnID is that of a wake's first request for a list. A server may refuse an ID
	// that it has seen before, or one that is not a small whole number.
	firstOwnID = 1_000_000_001
)

// wake is the progress of a new server. It is sent one request at a time.
type wake struct {
	// current is the step under way, and steps are those after it.
	current step
	steps   []step
	// awaitedID is that of the request whose answer the current step waits for, or "".
	awaitedID jsonrpc.ID
	// due is when the current step stops waiting, or Never.
	due      time.Duration
	hasRoots bool
	// listings counts the requests for lists.
	listings int
	// differs has the families whose lists did not match in the latest round, and
	// compared says that there will be no further round.
	differs  map[family]bool
	compared bool
}

// step is one thing that a wake does.
type step struct {
	action action
	// line is the host's own, for the actions that send one again.
	line jsonrpc.Piece
	// known is the exchange to ask for again, for reopen and listPage.
	known *exchange
}

type action uint8

const (
	reopen     action = iota // send initialize or discover, and check the answer
	repeat                   // send a line, and wait for the answer if it is a request
	awaitRoots               // wait for the server to ask for its roots, and to get them
	beginRound               // forget what the last round of listing found
	listPage                 // ask for a page, and compare it
	awaitLoad                // wait for as long as the first server took to load
	awaitQuiet               // wait for the server's processes to do nothing
	endRound                 // go on if the lists matched, or else try again
	relisten                 // send a listen, and wait for its acknowledgement
)

// script lists the steps that bring a new server to where the last one was.
func (m *memory) script() (steps []step) {
	if m.shookHands() {
		steps = append(steps, step{action: reopen, known: &m.opening}, step{action: repeat, line: m.initialized})
	} else if m.discovery.happened() {
		steps = append(steps, step{action: reopen, known: &m.discovery})
	}
	if m.level.Bytes != nil {
		steps = append(steps, step{action: repeat, line: m.level})
	}
	if m.wantsRoots {
		steps = append(steps, step{action: awaitRoots})
	}
	// Some servers begin to load only when they are first asked for a list.
	steps = slices.Concat(steps, m.listing(), m.comparison())
	for _, open := range m.listens {
		steps = append(steps, step{action: relisten, line: open})
	}
	return steps
}

// listing is one round of asking for every recorded page.
func (m *memory) listing() []step {
	steps := []step{{action: beginRound}}
	for _, page := range m.lists {
		steps = append(steps, step{action: listPage, known: page})
	}
	return steps
}

// comparison waits for the server to load, and then sees whether its lists match.
func (m *memory) comparison() []step {
	return slices.Concat([]step{{action: awaitLoad}, {action: awaitQuiet}}, m.listing(), []step{{action: endRound}})
}

// Started says that a new server has been started, as WantsStart asked.
func (s *Session) Started(now time.Duration) {
	s.now, s.phase, s.loading = now, Waking, newLoading()
	s.servers++
	s.wake = wake{steps: s.memory.script(), differs: map[family]bool{}}
	s.advance()
}

// advance takes steps until one has to be waited for. After the last, the server is
// awake, and gets what the host has sent meanwhile.
func (s *Session) advance() {
	for w := &s.wake; len(w.steps) > 0; {
		w.current, w.steps, w.awaitedID, w.due = w.steps[0], w.steps[1:], "", Never
		s.beginStep()
		if w.awaitedID != "" || w.due != Never {
			return
		}
	}
	for _, f := range families {
		if s.wake.differs[f] {
			s.announce(f)
		}
	}
	held := s.held
	s.phase, s.wake, s.held, s.heldBytes = Awake, wake{}, nil, 0
	s.noteWork()
	for _, p := range held {
		s.forward(p)
	}
}

// beginStep sets awaitedID or due if the step has to be waited for.
func (s *Session) beginStep() {
	w, m := &s.wake, &s.memory
	switch step := w.current; step.action {
	case reopen:
		s.sendAgain(step.known.request)
	case repeat, relisten:
		s.sendAgain(step.line)
	case awaitRoots:
		if !w.hasRoots {
			w.due = s.loadedAt() + patience
		}
	case beginRound:
		m.cursors.forgetServer()
		clear(w.differs)
	case listPage:
		if m.cursors.reaches(step.known.place) {
			w.awaitedID = jsonrpc.ID(strconv.Itoa(firstOwnID + w.listings))
			w.listings++
			s.ToServer.Write(m.cursors.withPresentCursor(step.known.request.Renumbered(w.awaitedID), step.known.place))
		}
	case awaitLoad:
		w.due = s.loadedAt()
	case awaitQuiet:
		s.loading.latest, w.due = s.processes.Sample(s.now), s.now+quietTime
	case endRound:
		s.endRound()
	}
}

func (s *Session) sendAgain(line jsonrpc.Piece) {
	s.ToServer.Write(line.Bytes)
	s.wake.awaitedID = line.ID
}

// resumeWake goes on from a step whose time has come. A server that never goes
// quiet gets the call in the end, as it would have in a direct run.
func (s *Session) resumeWake() {
	if s.wake.current.action == awaitQuiet && s.hasTimeToWait() {
		active := s.stillLoading()
		if active {
			s.wake.due = s.now + quietTime
			return
		}
	}
	s.advance()
}

func (s *Session) hasTimeToWait() bool { return s.now < s.heldUntil-lastStepsTime }

func (s *Session) endRound() {
	w, m := &s.wake, &s.memory
	if len(w.differs) > 0 && s.now < s.loadedAt()+patience && s.hasTimeToWait() {
		w.steps = append(m.comparison(), w.steps...)
		return
	}
	w.compared = true
}

// announce tells the host that some lists have changed, in the way of its revision.
func (s *Session) announce(f family) {
	s.memory.lists.markStale(f)
	if !s.memory.mayAnnounce(f) {
		return
	}
	if s.memory.shookHands() {
		s.ToHost.Write(message(`"method":%q`, f.changed()))
	}
	for _, open := range s.memory.listens {
		if objectAt(open.Bytes, "params", "notifications").isTrue(f.filter()) {
			s.ToHost.Write(message(`"method":%q,"params":{"_meta":{%q:%s}}`, f.changed(), listenKey, open.ID))
		}
	}
}

// takeFromWakingServer routes a whole line.
func (s *Session) takeFromWakingServer(p jsonrpc.Piece) {
	w := &s.wake
	switch changed := familyChanged(p.Method); {
	case w.awaits(p):
		s.takeAwaitedAnswer(p)
	case changed != "" && !w.compared:
		w.differs[changed] = true // the next round shows whether it matters
	case changed != "":
		s.deliver(p)
	// The host's answer could be stuck behind a call that is too long to hold.
	case p.Kind == jsonrpc.Request && p.Method == listRoots && s.memory.roots.Bytes != nil && !w.hasRoots:
		s.ToServer.Write(s.memory.roots.WithID(p.ID))
		s.gaveRoots()
	case w.current.action == relisten && p.Method == acknowledged:
		s.advance()
	case w.current.action == relisten && p.Method == cancelled && cancelledID(p) == w.awaitedID:
		s.deliver(p)
		s.advance()
	case !s.isRepeat(p):
		s.deliver(p)
	}
}

func (s *Session) gaveRoots() {
	s.wake.hasRoots = true
	if s.wake.current.action == awaitRoots {
		s.advance()
	}
}

// awaits reports whether a piece ends the answer that the current step is waiting for.
func (w *wake) awaits(p jsonrpc.Piece) bool { return p.Kind == jsonrpc.Response && p.ID == w.awaitedID }

func (s *Session) takeAwaitedAnswer(p jsonrpc.Piece) {
	switch step := s.wake.current; {
	case step.action == relisten && p.Whole():
		s.deliver(p) // this server will not listen, which the host must know
	case step.action == reopen:
		if failure := compareOpening(step.known, p); failure != "" {
			s.failWake(failure)
			return
		}
		step.known.stale = step.known.stale || !samePage(step.known.answer, p)
		s.checkOpening(p)
	case step.action == listPage:
		s.memory.cursors.learn(step.known.place, p)
		// The host has been told of a stale list already.
		if !step.known.stale && !samePage(step.known.answer, p) {
			s.wake.differs[familyListed(step.known.request.Method)] = true
		}
	}
	s.advance()
}

// compareOpening says why the host cannot go on with a new server, or returns "".
func compareOpening(known *exchange, answer jsonrpc.Piece) string {
	was, is := result(known.answer).text("protocolVersion"), result(answer).text("protocolVersion")
	switch {
	case answer.Failed:
		return fmt.Sprintf("it refused %s: %.200s", known.request.Method, objectAt(answer.Bytes, "error").text("message"))
	case is != was:
		return fmt.Sprintf("it now speaks revision %.20q of the protocol, not %.20q; restart it from the host", is, was)
	}
	return ""
}

// failWake refuses every request that is waiting, and has the server stopped.
func (s *Session) failWake(cause string) {
	s.refuseHeld(cause)
	s.phase, s.wake = Stopping, wake{}
	s.questions.forgetServer()
}
