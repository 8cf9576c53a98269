package sleep

import (
	"strconv"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// takeFromServer routes a piece of the server's stream.
func (s *Session) takeFromServer(p jsonrpc.Piece) {
	if p.First {
		// Unless the server is awake, we write to the host ourselves, and could not do
		// so in the middle of a long line.
		s.discarding = s.failure != "" || !p.Last && (s.phase == Stopping || s.phase == Waking)
	}
	switch {
	case p.Kind == jsonrpc.Response && p.ID == barrierID:
		s.answered(p)
	case s.discarding:
		if p.Last && s.phase == Waking {
			s.keepAwake(tooLong)
			s.answered(p)
		}
	case s.phase == Stopping:
		// Its farewells, such as the closing of listens, are not for a host that stays.
		if changed := familyChanged(p.Method); changed != "" {
			s.memory.markStale(changed)
			s.ToHost.Write(p.Bytes)
		}
	case s.phase != Waking || !s.swallow(p):
		s.deliver(p)
	}
}

const tooLong = "it sent a message that is too long to keep"

// deliver gives a piece to the host.
func (s *Session) deliver(p jsonrpc.Piece) {
	line := p.Bytes
	switch {
	case !p.Last:
	case p.Kind == jsonrpc.Unparsed:
		s.keepAwake("it wrote a line that is not a JSON-RPC message")
	case p.Kind == jsonrpc.Response:
		s.noteAnswer(p)
	case p.Kind == jsonrpc.Request:
		s.noteQuestion(p)
		line = p.WithID(s.questions.add(p, s.servers))
	case !p.Whole():
		s.keepAwake(tooLong)
	case p.Method == cancelled:
		id := cancelledID(p)
		if s.pending[id].Method == listen {
			delete(s.pending, id)
		}
		if s.memory.closeListen(id) {
			break
		}
		if known := s.questions.withdraw(id); known != id {
			line = withCancelledID(p, known)
		}
	default:
		s.noteNews(p)
	}
	s.ToHost.Write(line)
}

func (s *Session) noteAnswer(p jsonrpc.Piece) {
	request, pending := s.pending[p.ID]
	if delete(s.pending, p.ID); !pending {
		s.memory.closeListen(p.ID)
		return
	}
	switch {
	case isCall(request.Method):
		s.noteResult(request, p)
	case !p.Whole():
		s.keepAwake(tooLong)
	case request.Method == ping:
		s.memory.pong = p.Clone()
	case familyListed(request.Method) != "":
		if s.memory.answerTo(request) == nil {
			s.noteWork()
		}
		if !s.memory.keepList(request, p) {
			s.keepAwake("its lists are too long to keep")
		}
	case !p.Failed:
		s.noteSetting(request, p)
	}
	// Once initialize has been tried, a discover proves nothing: the host may have
	// given up waiting for it.
	if m := &s.memory; !p.Failed && !m.open() {
		m.modern = m.opening.key == "" && request.Method != ping || familyListed(request.Method) != "" && meta(request)[versionKey] != nil
	}
}

// noteSetting records a request that a new server must get too.
func (s *Session) noteSetting(request, answer jsonrpc.Piece) {
	s.noteWork()
	switch request.Method {
	case initialize:
		s.memory.opening, s.memory.modern = newExchange(request, answer), false
	case discover:
		s.memory.discovery = newExchange(request, answer)
	case setLevel:
		s.memory.level = request
	}
	s.checkCapabilities(answer)
}

func (s *Session) checkCapabilities(answer jsonrpc.Piece) {
	if name := unknownCapability(answer); name != "" {
		s.keepAwake("it declares a capability that diewith does not know, " + strconv.Quote(name[:min(len(name), 80)]))
	}
}

// noteResult takes the answer to a call.
func (s *Session) noteResult(request, answer jsonrpc.Piece) {
	s.noteWork()
	if s.idle.forGood != "" {
		return
	}
	if request.Method == unsubscribe && answer.Failed {
		s.idle.subscribe(request, true)
	}
	task, input := unfinished(answer)
	if s.idle.awaitsInput = input; task {
		s.keepAwake("it has started a task")
	}
}

// noteQuestion takes a request of the server's.
func (s *Session) noteQuestion(p jsonrpc.Piece) {
	switch m := &s.memory; {
	case p.Method == ping:
	case p.Method != listRoots && !s.busy():
		s.keepAwake("it has made a request of its own, " + strconv.Quote(p.Method))
	case p.Method == listRoots && s.servers == 1 && !m.wantsRoots:
		delay, soon := s.now-m.openedAt, startUp
		if m.initialized.Bytes == nil {
			delay = 0
		}
		if s.idle.called {
			soon = time.Second // or else the call is why it asks
		}
		m.wantsRoots, m.rootsDelay = delay < soon, delay
	}
}

// noteNews takes a notification of the server's.
func (s *Session) noteNews(p jsonrpc.Piece) {
	if p.Method == acknowledged {
		id := jsonrpc.ID(meta(p)[listenKey])
		if request := s.pending[id]; request.Method == listen {
			delete(s.pending, id)
			s.memory.listens, s.memory.modern = append(s.memory.listens, request), true
			return
		}
	}
	if changed := familyChanged(p.Method); changed != "" {
		s.memory.markStale(changed)
	}
	if s.servers == 1 && !s.idle.called {
		s.memory.keepGreeting(p)
	}
	if s.phase == Awake && s.memory.open() && !s.busy() && s.now-s.idle.lastWork > startUp {
		s.keepAwake("it sends notifications unasked")
	}
	s.restartClock()
}
