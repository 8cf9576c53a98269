package sleep

import (
	"slices"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// takeFromHost routes a piece of the host's stream.
func (s *Session) takeFromHost(p jsonrpc.Piece) {
	if p.Method == rootsChanged {
		s.memory.roots = jsonrpc.Piece{}
	}
	switch {
	case s.refusing != "":
		s.refuse(p, s.refusing)
		if p.Last {
			s.refusing = ""
		}
	case s.phase == Over:
	case s.phase == Awake:
		s.forward(p)
	case !p.Whole():
		s.hold(p)
	default:
		s.standIn(p)
	}
}

// standIn deals with a whole line for a server that is not awake.
func (s *Session) standIn(p jsonrpc.Piece) {
	switch {
	case p.Kind == jsonrpc.Response:
		s.passReply(p)
	case s.phase == Waking && s.questions.untracked && isBatchOfAnswers(p):
		s.ToServer.Write(p.Bytes)
	case p.Method == cancelled:
		s.cancelHeld(p)
	case p.Kind != jsonrpc.Request, len(s.held) > 0 && p.Method != ping: // what came first may change the answer
		s.hold(p)
	default:
		answer := s.memory.answerTo(p, s.now)
		s.ToHost.Write(answer)
		if answer == nil {
			s.hold(p)
		}
	}
}

// hold keeps a piece until a server is awake.
func (s *Session) hold(p jsonrpc.Piece) {
	if len(s.held) == 0 && s.phase != Waking {
		s.heldUntil = s.now + wakeDeadline
	}
	s.held, s.heldBytes = append(s.held, p.Clone()), s.heldBytes+len(p.Bytes)
}

// cancelHeld takes a cancellation for a server that is not awake. A request that is
// being held is dropped, so that no server ever sees it.
func (s *Session) cancelHeld(cancellation jsonrpc.Piece) {
	id := cancelledID(cancellation)
	last := slices.IndexFunc(s.held, func(p jsonrpc.Piece) bool { return p.Kind == jsonrpc.Request && p.ID == id })
	if last >= 0 {
		first := last
		for !s.held[first].First {
			first--
		}
		for _, p := range s.held[first : last+1] {
			s.heldBytes -= len(p.Bytes)
		}
		s.held = slices.Delete(s.held, first, last+1)
		return
	}
	// Any request but a listen has finished. A waking server is given the listens that
	// were open at its start, so it needs the cancellation too.
	wasOpen := s.memory.closeListen(id)
	if wasOpen && s.phase == Waking {
		s.hold(cancellation)
	}
}

// refuseHeld answers every request that is waiting for a wake with an error.
func (s *Session) refuseHeld(cause string) {
	s.failure = "could not wake the server: " + cause
	for _, p := range s.held {
		s.refuse(p, s.failure)
	}
	s.held, s.heldBytes = nil, 0
	if s.host.InLongLine() {
		s.refusing = s.failure
	}
}

func (s *Session) refuse(p jsonrpc.Piece, failure string) {
	if p.Kind == jsonrpc.Request {
		s.ToHost.Write(refusal(p.ID, "diewith "+failure))
	}
}

// forward gives a piece to a server that is awake.
func (s *Session) forward(p jsonrpc.Piece) {
	if p.Kind == jsonrpc.Response || !p.Last {
		s.passReply(p)
		return
	}
	// The server's own answer would count as writing, and so put its sleep off.
	if s.awake.aboutToSleep && p.Kind == jsonrpc.Request && p.Whole() && !s.server.InLongLine() {
		if answer := s.memory.answerTo(p, s.now); answer != nil {
			s.ToHost.Write(answer)
			return
		}
	}
	s.ToServer.Write(s.memory.cursors.translate(p))
	switch {
	case p.Kind == jsonrpc.Unparsed:
		s.keepAwake("the host sent a line that is not a JSON-RPC message")
	case s.awake.forGood != "" && familyListed(p.Method) == "": // only cursors still matter
	case !p.Whole() && p.Method != callTool:
		s.keepAwake("the host sent a message that is too long to keep")
	case p.Kind == jsonrpc.Request:
		s.noteRequest(p)
	default:
		s.noteNotification(p)
	}
}

// passReply passes on the host's answer to a question, or a piece of a long line
// that may prove to be one.
func (s *Session) passReply(p jsonrpc.Piece) {
	asked, open := s.questions.open[p.ID]
	if !open {
		// Any other stray answer may be for an earlier server.
		if !p.Whole() || s.questions.untracked || s.servers == 1 && s.phase == Awake {
			s.ToServer.Write(p.Bytes)
		}
		return
	}
	s.ToServer.Write(p.WithID(asked.id))
	if !p.Last {
		return
	}
	delete(s.questions.open, p.ID)
	if asked.method == listRoots && p.Whole() && !p.Failed {
		s.memory.roots = p.Clone()
	}
	if asked.elicitation != "" && isDeclined(p) {
		delete(s.awake.elicitations, asked.elicitation)
	}
	if asked.method == listRoots && s.phase == Waking {
		s.gaveRoots()
	} else if asked.method != ping {
		s.noteWork()
	}
}

func (s *Session) noteRequest(p jsonrpc.Piece) {
	if _, twice := s.pending[p.ID]; twice || len(s.pending) >= mostEntries {
		s.keepAwake("the host's requests cannot be kept track of")
		return
	}
	s.loading.askedAt = min(s.loading.askedAt, s.now)
	if isCall(p.Method) || p.Method != ping && s.memory.answerTo(p, s.now) == nil {
		s.noteWork()
	}
	switch {
	case p.Method == initialize && s.memory.opening.happened():
		s.keepAwake("the host has initialized it twice")
	// Answers may come in any order, so they could not say which came last.
	case p.Method == setLevel && s.awaits(setLevel):
		s.keepAwake("the host has set two log levels at once")
	case p.Method == subscribe || p.Method == unsubscribe:
		s.awake.subscribe(p, p.Method == subscribe)
	case isCall(p.Method):
		if bringsInput(p) {
			s.awake.inputsAwaited = max(s.awake.inputsAwaited-1, 0)
		}
		p.Bytes = nil // only its answer matters
	}
	s.pending[p.ID] = p.Clone()
	if isCall(p.Method) {
		s.noteCall()
	}
}

func (s *Session) awaits(method string) bool {
	for _, request := range s.pending {
		if request.Method == method {
			return true
		}
	}
	return false
}

func (s *Session) noteNotification(p jsonrpc.Piece) {
	switch p.Method {
	case initialized:
		s.memory.initialized, s.memory.openedAt = p.Clone(), s.now
	case cancelled:
		// Some hosts cancel requests that have finished. A request that is cancelled in time may never
		// be answered, so it stops being pending. An initialize or a log level stays pending, as the
		// server may have applied it all the same.
		id := cancelledID(p)
		s.memory.closeListen(id)
		request, pending := s.pending[id]
		if !pending || request.Method == setLevel || request.Method == initialize {
			return
		}
		delete(s.pending, id)
	case rootsChanged, progress:
	default:
		s.noteCall()
	}
	s.noteWork()
}
