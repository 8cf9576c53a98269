package sleep

import (
	"slices"
	"strconv"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

const tooLong = "it sent a message that is too long to keep"

// takeFromServer routes a piece of the server's stream.
func (s *Session) takeFromServer(p jsonrpc.Piece) {
	if p.First {
		// Unless the server is awake, we write to the host ourselves, and could not do
		// so in the middle of a long line.
		s.discarding = !p.Last && s.phase != Awake
	}
	if p.Kind == jsonrpc.Response {
		s.noteFirstAnswer()
	}
	switch {
	case s.discarding:
		if p.Last && s.phase == Waking {
			s.keepAwake(tooLong)
		}
		if s.phase == Waking && s.wake.awaits(p) {
			s.takeAwaitedAnswer(p)
		}
	case s.phase == Stopping:
		// What a stopping server sends, such as the closing of its listens, is not for the host, whose
		// session goes on.
		if changed := familyChanged(p.Method); changed != "" {
			s.memory.lists.markStale(changed)
			s.ToHost.Write(p.Bytes)
		}
	case s.phase == Waking:
		s.takeFromWakingServer(p)
	default:
		s.deliver(p)
	}
}

// deliver gives a piece to the host.
func (s *Session) deliver(p jsonrpc.Piece) {
	line := p.Bytes
	switch {
	case !p.Last:
	case isPlainText(p) && !s.memory.open(): // a banner
	case p.Kind == jsonrpc.Unparsed:
		s.questions.untracked = s.questions.untracked || !isPlainText(p)
		s.keepAwake("it wrote a line that is not a JSON-RPC message")
	case p.Kind == jsonrpc.Response:
		s.noteAnswer(p)
	case p.Kind == jsonrpc.Request:
		s.noteQuestion(p)
		line = p.WithID(s.questions.add(p, s.servers))
	case !p.Whole():
		s.keepAwake(tooLong)
	case p.Method == cancelled:
		line = s.noteCancellation(p)
	default:
		s.noteNews(p)
	}
	s.ToHost.Write(line)
}

// noteCancellation takes the server's ending of a listen, or of a request of its
// own, and returns the line for the host.
func (s *Session) noteCancellation(p jsonrpc.Piece) []byte {
	id := cancelledID(p)
	if s.pending[id].Method == listen {
		delete(s.pending, id)
	}
	wasListen := s.memory.closeListen(id)
	if wasListen {
		return p.Bytes
	}
	known := s.questions.withdraw(id)
	if known == id {
		return p.Bytes
	}
	return withMember(p.Bytes, "params", "requestId", []byte(known))
}

func (s *Session) noteAnswer(p jsonrpc.Piece) {
	request, pending := s.pending[p.ID]
	if !pending {
		s.memory.closeListen(p.ID)
		return
	}
	delete(s.pending, p.ID)
	switch {
	case isCall(request.Method):
		s.noteResult(request, p)
	case !p.Whole():
		s.keepAwake(tooLong)
	case request.Method == ping:
		s.memory.pong = p.Clone()
	case familyListed(request.Method) != "":
		s.noteList(request, p)
	case !p.Failed:
		s.noteSetting(request, p)
	}
	// Once initialize has been tried, a discover proves nothing: the host may have
	// given up waiting for it.
	if m := &s.memory; !p.Failed && !m.open() {
		m.modern = !m.opening.happened() && request.Method != ping || familyListed(request.Method) != "" && meta(request)[versionKey] != nil
	}
}

func (s *Session) noteList(request, answer jsonrpc.Piece) {
	if s.memory.answerTo(request, s.now) == nil {
		s.noteWork()
	}
	fits := s.memory.keepPage(newExchange(request, answer, s.now))
	if !fits {
		s.keepAwake("its lists are too long to keep")
	}
}

// noteSetting records a request that a new server must get too.
func (s *Session) noteSetting(request, answer jsonrpc.Piece) {
	s.noteWork()
	switch request.Method {
	case initialize:
		s.memory.opening, s.memory.modern = newExchange(request, answer, s.now), false
	case discover:
		s.memory.discovery = newExchange(request, answer, s.now)
	case setLevel:
		s.memory.level = request
	}
	s.checkOpening(answer)
}

// checkOpening looks for reasons against sleep in the answer to initialize or discover.
func (s *Session) checkOpening(answer jsonrpc.Piece) {
	if name := unknownCapability(answer); name != "" {
		s.keepAwake("it declares a capability that diewith does not know, " + strconv.Quote(name[:min(len(name), 80)]))
	}
	// The host reads the instructions once, and the server may remove the path as it exits.
	if namesTemporaryPath(result(answer).text("instructions"), s.options.TempDir) {
		s.keepAwake("its instructions name a temporary directory")
	}
}

// noteResult takes the answer to a call.
func (s *Session) noteResult(request, answer jsonrpc.Piece) {
	s.noteWork()
	if request.Method == unsubscribe && answer.Failed {
		s.awake.subscribe(request, true)
	}
	for _, id := range requiredElicitations(answer) {
		s.openElicitation(id)
	}
	task, input := unfinished(answer)
	if input {
		s.awake.inputsAwaited++
	}
	if task {
		s.keepAwake("it has started a task")
	}
}

func (s *Session) openElicitation(id string) {
	if len(s.awake.elicitations) >= mostEntries {
		s.keepAwake("it has sent the user to too many pages")
	} else if id != "" {
		s.awake.elicitations[id] = true
	}
}

// noteQuestion takes a request of the server's.
func (s *Session) noteQuestion(p jsonrpc.Piece) {
	s.openElicitation(elicitationID(p))
	switch m := &s.memory; {
	case p.Method == ping:
	case p.Method != listRoots && !s.busy():
		s.keepAwake("it has made a request of its own, " + strconv.Quote(p.Method))
	case p.Method == listRoots && s.servers == 1 && !m.wantsRoots:
		soon := startUp
		if s.awake.called {
			soon = time.Second // or else the call is why it asks
		}
		m.wantsRoots = m.initialized.Bytes == nil || s.now-m.openedAt < soon
	}
}

// noteNews takes a notification of the server's.
func (s *Session) noteNews(p jsonrpc.Piece) {
	switch p.Method {
	case acknowledged:
		id := jsonrpc.ID(meta(p)[listenKey])
		if request := s.pending[id]; request.Method == listen {
			delete(s.pending, id)
			s.memory.listens, s.memory.modern = append(s.memory.listens, request), true
			return
		}
	case elicitationComplete:
		delete(s.awake.elicitations, elicitationID(p))
		s.noteWork()
		return
	}
	if changed := familyChanged(p.Method); changed != "" {
		s.memory.lists.markStale(changed)
	}
	if s.servers == 1 && !s.awake.called {
		s.memory.keepGreeting(p)
	}
	if s.phase == Awake && s.memory.open() && !s.busy() && s.now-s.awake.lastWork > startUp {
		s.keepAwake("it sends notifications unasked")
	}
	s.restartClock()
}

// isRepeat reports whether a waking server's line is one that the host had from the
// first server, or is about a request that the host did not make.
func (s *Session) isRepeat(p jsonrpc.Piece) bool {
	return isPlainText(p) || p.Kind == jsonrpc.Notification && (p.Method == progress || slices.Contains(s.memory.greetings, string(p.Bytes)))
}
