package sleep

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

const (
	// wakeDeadline allows for an npx that has a new version to install.
	wakeDeadline = 2 * time.Minute
	// rootsPatience is how long a wake waits for each step in giving the roots.
	rootsPatience = 2 * time.Second
	// settleTime lets a server act on its roots. It says nothing when it has.
	settleTime = 50 * time.Millisecond
	// barrierID is that of the ping which shows that the roots have been read.
	barrierID jsonrpc.ID = `"diewith-ping"`
)

// wake is the progress of a new server. It gets the host's own lines again, IDs
// and all, and one at a time, so that no two IDs can clash.
type wake struct {
	steps []step
	// awaited is the step under way.
	awaited  step
	deadline time.Duration
	hasRoots bool
	// changed has the families that have been listed again, and says which differ.
	changed map[family]bool
}

// step is a line to send, and what to wait for after it.
type step struct {
	line  []byte
	until event
	id    jsonrpc.ID
	// known is the exchange to compare the answer with, if any.
	known *exchange
	// patience, if not 0, is how long to wait before going on regardless.
	patience time.Duration
}

type event uint8

const (
	nothing event = iota
	answer
	acknowledgement
	rootsGiven
	timePassed
)

func replay(known *exchange) step {
	return step{line: known.request.Bytes, until: answer, id: known.request.ID, known: known}
}

// script lists the steps that bring a new server to where the last one was.
func (m *memory) script() (steps []step) {
	if m.shookHands() {
		steps = append(steps, replay(&m.opening), step{line: m.initialized.Bytes})
	} else if m.discovery.key != "" {
		steps = append(steps, replay(&m.discovery))
	}
	if m.level.Bytes != nil {
		steps = append(steps, step{line: m.level.Bytes, until: answer, id: m.level.ID})
	}
	if m.wantsRoots {
		steps = append(steps,
			step{until: rootsGiven, patience: m.rootsDelay + rootsPatience},
			step{line: message(`"id":%s,"method":%q`, barrierID, ping), until: answer, id: barrierID, patience: rootsPatience},
			step{until: timePassed, patience: settleTime})
	}
	// The call waits for these too, as some servers set their tools up when asked to list them.
	for _, list := range m.lists {
		steps = append(steps, replay(list))
	}
	for _, open := range m.listens {
		steps = append(steps, step{line: open.Bytes, until: acknowledgement, id: open.ID})
	}
	return steps
}

// Started says that a new server has been started, as WantsStart asked.
func (s *Session) Started(now time.Duration) {
	s.now, s.phase, s.heard = now, Waking, false
	s.servers++
	s.wake = wake{steps: s.memory.script(), deadline: now + wakeDeadline, changed: map[family]bool{}}
	s.advance()
}

// advance takes steps until one has to be waited for.
func (s *Session) advance() {
	for w := &s.wake; len(w.steps) > 0; {
		w.awaited, w.steps = w.steps[0], w.steps[1:]
		s.ToServer.Write(w.awaited.line)
		if w.awaited.until == nothing || w.awaited.until == rootsGiven && w.hasRoots {
			continue
		}
		if s.due = w.deadline; w.awaited.patience > 0 {
			s.due = s.now + w.awaited.patience
		}
		return
	}
	for _, f := range families {
		if s.wake.changed[f] {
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

// announce tells the host that some lists have changed, in the way of its revision.
func (s *Session) announce(f family) {
	if s.memory.shookHands() {
		s.ToHost.Write(message(`"method":%q`, f.changed()))
	}
	for _, open := range s.memory.listens {
		if string(objectAt(open.Bytes, "params", "notifications")[f.filter()]) == "true" {
			s.ToHost.Write(message(`"method":%q,"params":{"_meta":{%q:%s}}`, f.changed(), listenKey, open.ID))
		}
	}
}

func (s *Session) giveUpWaiting() {
	if s.wake.awaited.patience > 0 {
		s.advance()
	} else {
		s.fail(fmt.Sprintf("it was not ready after %.0f minutes", wakeDeadline.Minutes()))
	}
}

// swallow deals with a line of a waking server that is not for the host, and
// reports whether this was one.
func (s *Session) swallow(p jsonrpc.Piece) bool {
	w := &s.wake
	if changed := familyChanged(p.Method); changed != "" {
		_, listed := w.changed[changed]
		return !listed // the lists have yet to be compared
	}
	switch {
	case p.Kind == jsonrpc.Response:
		return s.answered(p)
	// The host's answer could be stuck behind a call that is too long to hold.
	case p.Kind == jsonrpc.Request && p.Method == listRoots && s.memory.roots.Bytes != nil && !w.hasRoots:
		s.ToServer.Write(s.memory.roots.WithID(p.ID))
		s.gaveRoots()
		return true
	case w.awaited.until == acknowledgement && (p.Method == acknowledged || p.Method == cancelled && cancelledID(p) == w.awaited.id):
		if p.Method == cancelled {
			s.deliver(p)
		}
		s.advance()
		return true
	}
	return p.Kind == jsonrpc.Notification && (p.Method == progress || slices.Contains(s.memory.greetings, string(p.Bytes)))
}

func (s *Session) gaveRoots() {
	if s.wake.hasRoots = true; s.wake.awaited.until == rootsGiven {
		s.advance()
	}
}

// answered takes the answer that the wake is waiting for, and reports whether this was it.
func (s *Session) answered(p jsonrpc.Piece) bool {
	awaited := s.wake.awaited
	switch {
	case s.phase != Waking || p.Kind != jsonrpc.Response || p.ID != awaited.id:
		return false
	case awaited.until == acknowledgement && p.Whole():
		s.deliver(p) // this server will not listen, which the host must know
	case awaited.known == nil:
	case familyListed(awaited.known.request.Method) != "":
		s.compareList(awaited.known, p)
	default:
		s.compareOpening(awaited.known, p)
	}
	if s.phase == Waking {
		s.advance()
	}
	return true
}

func (s *Session) compareList(known *exchange, p jsonrpc.Piece) {
	f := familyListed(known.request.Method)
	// The host has been told of a stale list already.
	s.wake.changed[f] = s.wake.changed[f] || !known.stale && !bytes.Equal(known.answer.Bytes, p.Bytes)
	if !s.memory.keepList(known.request, p) {
		s.keepAwake(tooLong)
	}
}

func (s *Session) compareOpening(known *exchange, p jsonrpc.Piece) {
	was, is := objectAt(known.answer.Bytes, "result").text("protocolVersion"), objectAt(p.Bytes, "result").text("protocolVersion")
	switch {
	case p.Failed:
		s.fail(fmt.Sprintf("it refused %s: %.200s", known.request.Method, objectAt(p.Bytes, "error").text("message")))
	case is != was:
		s.fail(fmt.Sprintf("it now speaks revision %.20q of the protocol, not %.20q; restart it from the host", is, was))
	default:
		known.answer = p.Clone()
		s.checkCapabilities(p)
	}
}

// fail refuses every request that is waiting, and ends the session.
func (s *Session) fail(cause string) {
	s.phase, s.due, s.failure = Over, Never, "could not wake the server: "+cause
	for _, id := range slices.Sorted(maps.Keys(s.pending)) {
		s.refuse(s.pending[id])
	}
	for _, p := range slices.Concat(s.held, s.memory.listens) {
		s.refuse(p)
	}
	s.held = nil
}
