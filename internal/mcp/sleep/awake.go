package sleep

import (
	"slices"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/mcp/jsonrpc"
	"github.com/diewith/diewith/internal/sys/inspect"
)

// startUp is how long after a server's start, or after a request, its notifications and timers are
// taken to be the result of that start or request.
const startUp = 5 * time.Second

// wakefulness is what decides whether a server that is awake may sleep.
type wakefulness struct {
	// forGood says why the server will never sleep, and forNow why the latest check kept it awake.
	forGood, forNow string
	// lastWork is when the latest real request came or was answered.
	lastWork time.Duration
	// due is when the next check is.
	due time.Duration
	// earlier is the latest look at its processes, or nil if there has been none since
	// the latest real request. It takes two looks to see them work.
	earlier *look
	// aboutToSleep says that the latest look found no reason to stay awake, so the next look may put
	// the server to sleep.
	aboutToSleep bool

	called bool
	// inputsAwaited counts the calls that the host is to make again, with some input.
	inputsAwaited int
	// subscriptions has the URIs of resources, and elicitations the IDs of the web
	// pages that the user has been sent to and has not finished with.
	subscriptions, elicitations map[string]bool
}

// subscribe notes whether the host subscribes to the resource that a request names.
func (w *wakefulness) subscribe(request jsonrpc.Piece, on bool) {
	if uri := params(request).text("uri"); on {
		w.subscriptions[uri] = true
	} else {
		delete(w.subscriptions, uri)
	}
}

// Why returns a clause that says what keeps the server awake, or "" if it is asleep.
func (s *Session) Why() string {
	switch {
	case s.phase == Asleep:
		return ""
	case s.phase == Stopping:
		return "it is being put to sleep"
	case s.awake.forGood != "":
		return s.awake.forGood
	case s.awake.forNow != "":
		return s.awake.forNow
	}
	return "it has not been idle for long enough"
}

// keepAwake rules out any further sleep.
func (s *Session) keepAwake(why string) {
	if s.awake.forGood == "" {
		s.awake.forGood = why
	}
	s.restartClock()
}

func (s *Session) noteCall() {
	s.awake.called = true
	s.memory.lists.expire(resources) // the call may have made or removed one
	if !s.options.Stateless {
		s.keepAwake("it has been called; --stateless may let it sleep")
	}
}

func (s *Session) noteWork() {
	s.awake.lastWork = s.now
	s.restartClock()
}

// window is the time between the two looks that precede a sleep.
func (s *Session) window() time.Duration { return max(s.options.After/2, 100*time.Millisecond) }

func (s *Session) restartClock() {
	w := &s.awake
	w.earlier, w.aboutToSleep, w.forNow, w.due = nil, false, "", s.now+max(s.options.After-s.window(), 0)
}

// busy reports whether the host is waiting for an answer. An unanswered discover does not count after
// a handshake, as an older server may just have ignored it.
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
	case len(s.questions.open) > 0 || s.awake.inputsAwaited > 0:
		return "it is waiting for the host's answer"
	case len(s.awake.elicitations) > 0:
		return "it is waiting for the user to finish on a web page"
	case len(s.awake.subscriptions) > 0,
		slices.ContainsFunc(s.memory.listens, func(p jsonrpc.Piece) bool { return !listensToLists(p) }):
		return "the host subscribes to a resource"
	case !s.memory.canProbe():
		return "the host has asked nothing that would show a new server to be ready"
	}
	return ""
}

// considerSleep looks at the server, and stops it if two looks in a row allow that.
func (s *Session) considerSleep() {
	w := &s.awake
	if why := s.obstacle(); why != "" {
		w.aboutToSleep = false
		s.putOff(why)
		return
	}
	earlier, now := w.earlier, s.look()
	w.earlier, w.aboutToSleep = &now, now.since(now) == ""
	if earlier == nil {
		w.due = s.now + s.window()
	} else if why := now.since(*earlier); why != "" {
		s.putOff(why)
	} else {
		s.phase = Stopping
		clear(s.pending)
	}
}

func (s *Session) putOff(why string) {
	s.awake.forNow, s.awake.due = why, s.now+max(s.window(), time.Second)
}

// look is a server's processes at one moment.
type look struct {
	idle.Sample
	watches inspect.Watches
}

func (s *Session) look() look {
	sample := s.processes.Sample(s.now)
	watches, err := s.processes.Watches(sample)
	if err != nil {
		sample.Unreadable = err
	}
	return look{sample, watches}
}

// since returns a clause that says why the server must stay awake, or "". Being idle
// is not enough: a server that listens or watches files may be given work at any moment.
func (l look) since(earlier look) string {
	switch {
	case l.Listener != "":
		return l.Listener
	case l.watches.Files:
		return "it watches files"
	}
	why := idle.Between(earlier.Sample, l.Sample).Why()
	if why == "" && l.watches.Messages != earlier.watches.Messages {
		return "it gets messages from the system, and so may be watching files"
	}
	return why
}
