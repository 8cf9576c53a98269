package sleep

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// startUp is how long after its start, or after a request, a server's
// notifications are put down to that.
const startUp = 5 * time.Second

// idleness is what decides whether the server may sleep.
type idleness struct {
	// forGood says why it never will, and forNow what the latest check found.
	forGood, forNow string
	// lastWork is when the latest real request came or was answered.
	lastWork time.Duration
	// looked says that its processes have been examined since anything happened.
	// It takes two looks to see them use the processor.
	looked bool

	called bool
	// awaitsInput says that the latest call is to be made again, with some input.
	awaitsInput   bool
	subscriptions map[string]bool
}

// subscribe notes whether the host subscribes to the resource that a request names.
func (i *idleness) subscribe(request jsonrpc.Piece, on bool) {
	if uri := params(request).text("uri"); on {
		i.subscriptions[uri] = true
	} else {
		delete(i.subscriptions, uri)
	}
}

// Why returns a clause that says what keeps the server awake, or "" if it is asleep.
func (s *Session) Why() string {
	switch {
	case s.phase == Asleep:
		return ""
	case s.phase == Stopping:
		return "it is being put to sleep"
	case s.idle.forGood != "":
		return s.idle.forGood
	case s.idle.forNow != "":
		return s.idle.forNow
	}
	return "it has not been idle for long enough"
}

// keepAwake rules out any further sleep.
func (s *Session) keepAwake(why string) {
	if s.idle.forGood == "" {
		s.idle.forGood = why
	}
	s.restartClock()
}

func (s *Session) noteCall() {
	if s.idle.called = true; !s.options.Stateless {
		s.keepAwake("it has been called")
	}
}

func (s *Session) noteWork() {
	s.idle.lastWork = s.now
	s.restartClock()
}

// window is the time between the two looks that precede a sleep.
func (s *Session) window() time.Duration { return max(s.options.After/2, 100*time.Millisecond) }

func (s *Session) restartClock() {
	if s.phase != Awake {
		return
	}
	s.idle.looked, s.idle.forNow = false, ""
	if s.due = s.now + max(s.options.After-s.window(), 0); s.idle.forGood != "" {
		s.due = Never
	}
}

// busy reports whether the host is waiting for an answer. A server that took
// initialize may have passed over a discover before it.
func (s *Session) busy() bool {
	for _, request := range s.pending {
		if request.Method != discover || !s.memory.shookHands() {
			return true
		}
	}
	return false
}

// obstacle says what in the protocol keeps the server awake for now.
func (s *Session) obstacle() string {
	switch {
	case s.hostClosed:
		return "the host has closed its stdin"
	case !s.memory.open():
		return "the host has not finished the handshake"
	case s.busy() || s.host.InLongLine() || s.server.InLine() || s.ToServer.Len() > 0 || !s.WantsServer():
		return "a request is pending"
	case len(s.questions.open) > 0 || s.idle.awaitsInput:
		return "it is waiting for the host's answer"
	case len(s.idle.subscriptions) > 0,
		slices.ContainsFunc(s.memory.listens, func(p jsonrpc.Piece) bool { return !listensToLists(p) }):
		return "the host subscribes to a resource"
	}
	return ""
}

func (s *Session) mayLook() bool {
	why := s.obstacle()
	if why != "" {
		s.putOff(why)
	}
	return why == ""
}

func (s *Session) putOff(why string) {
	s.idle.forNow, s.due = why, s.now+max(s.window(), time.Second)
}

// Saw takes what a look found: a clause that says how the server's processes have
// been at work since the look before, or "".
func (s *Session) Saw(work string) {
	switch {
	case !s.idle.looked:
		s.idle.looked, s.due = true, s.now+s.window()
	case work != "":
		s.putOff(work)
	default:
		s.phase, s.due = Stopping, Never
		clear(s.pending)
	}
}
