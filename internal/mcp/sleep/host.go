package sleep

import "github.com/diewith/diewith/internal/mcp/jsonrpc"

// takeFromHost routes a piece of the host's stream.
func (s *Session) takeFromHost(p jsonrpc.Piece) {
	if p.Method == rootsChanged {
		s.memory.roots = jsonrpc.Piece{}
	}
	switch {
	case s.phase == Awake:
		s.forward(p)
	case s.phase == Over:
		s.refuse(p)
	case !p.Whole() || !s.standIn(p):
		s.held, s.heldBytes = append(s.held, p.Clone()), s.heldBytes+len(p.Bytes)
	}
}

// standIn deals with a line that need not wait for a server to be awake, and
// reports whether this was one.
func (s *Session) standIn(p jsonrpc.Piece) bool {
	switch {
	case p.Kind == jsonrpc.Response:
		s.passReply(p)
		return true
	case len(s.held) > 0 && p.Method != ping:
		return false // what came first may change the answer
	case p.Kind == jsonrpc.Request:
		answer := s.memory.answerTo(p)
		s.ToHost.Write(answer)
		return answer != nil
	case p.Method == cancelled:
		s.memory.closeListen(cancelledID(p)) // any other request has finished
		return true
	}
	return false
}

// forward gives a piece to a server that is awake.
func (s *Session) forward(p jsonrpc.Piece) {
	if p.Kind == jsonrpc.Response || !p.Last {
		s.passReply(p)
		return
	}
	s.ToServer.Write(p.Bytes)
	switch {
	case p.Kind == jsonrpc.Unparsed:
		s.keepAwake("the host sent a line that is not a JSON-RPC message")
	case s.idle.forGood != "" && s.heard: // there is nothing more to learn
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
		// A stray answer may be for an earlier server.
		if !p.Whole() || s.servers == 1 && s.phase == Awake {
			s.ToServer.Write(p.Bytes)
		}
		return
	}
	if s.ToServer.Write(p.WithID(asked.id)); !p.Last {
		return
	}
	delete(s.questions.open, p.ID)
	if asked.method == listRoots && p.Whole() && !p.Failed {
		s.memory.roots = p.Clone()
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
	if isCall(p.Method) || p.Method != ping && s.memory.answerTo(p) == nil {
		s.noteWork()
	}
	switch {
	case p.Method == initialize && s.memory.opening.key != "":
		s.keepAwake("the host has initialized it twice")
	// Answers may come in any order, so they could not say which came last.
	case p.Method == setLevel && s.awaits(setLevel):
		s.keepAwake("the host has set two log levels at once")
	case p.Method == subscribe || p.Method == unsubscribe:
		s.idle.subscribe(p, p.Method == subscribe)
	case isCall(p.Method):
		p.Bytes = nil // only its answer matters
	}
	if s.pending[p.ID] = p.Clone(); isCall(p.Method) {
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
		// Some hosts cancel requests that have finished. One that is cancelled in time
		// may never be answered, but a setting may have been taken all the same.
		id := cancelledID(p)
		request, pending := s.pending[id]
		if s.memory.closeListen(id); !pending || request.Method == setLevel || request.Method == initialize {
			return
		}
		delete(s.pending, id)
	case rootsChanged, progress:
	default:
		s.noteCall()
	}
	s.noteWork()
}

// refuse answers a request with the reason why the server could not be woken.
func (s *Session) refuse(p jsonrpc.Piece) {
	if p.Kind == jsonrpc.Request && s.failure != "" {
		s.ToHost.Write(refusal(p.ID, "diewith "+s.failure))
	}
}
