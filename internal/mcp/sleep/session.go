// Package sleep is the protocol of "diewith mcp run --sleep" as a pure state
// machine. It takes the bytes of an MCP host and its server, and the time, and
// says what each of them gets and when the server is to be stopped or started. It
// makes no system call and reads no clock.
//
//	awake ─ stopping ─ asleep ─ waking ─ awake ...        and from each of them, over
//
// It knows the revisions up to 2025-11-25, which open with initialize, and
// 2026-07-28, which has no handshake. When in doubt it keeps the server awake.
package sleep

import (
	"bytes"
	"math"
	"time"

	"github.com/diewith/diewith/internal/mcp/jsonrpc"
)

// Options say when a server may sleep.
type Options struct {
	// After is how long it must have had no real request.
	After time.Duration
	// Stateless lets it sleep although it has been called.
	Stateless bool
}

// Phase is where a session stands.
type Phase uint8

// The phases.
const (
	Awake    Phase = iota
	Stopping       // the server is being put to sleep
	Asleep
	Waking // a new server is being told what the first one was told
	Over
)

// Never is the time of a tick that is not wanted.
const Never time.Duration = math.MaxInt64

// backlog is how many bytes may wait for a reader before their writer is held up.
const backlog = 256 << 10

// Session stands between one host and the servers that are started for it, one
// after another. Times are counted from the start of the first.
type Session struct {
	// ToHost and ToServer hold what is to be written. The caller drains them.
	ToHost, ToServer bytes.Buffer

	options Options
	phase   Phase
	now     time.Duration
	// due is when Tick is next wanted.
	due time.Duration
	// servers counts those that have been started, and heard says that the latest
	// has written something.
	servers int
	heard   bool

	host, server jsonrpc.Framer
	hostClosed   bool
	// held is what the host has sent for a server that is not awake.
	held      []jsonrpc.Piece
	heldBytes int
	// discarding says that the server's present line is not for the host.
	discarding bool
	// failure says why the session is over, if the host's requests are to be refused.
	failure string

	// pending holds the host's requests, and questions the server's.
	pending   map[jsonrpc.ID]jsonrpc.Piece
	questions questions
	memory    memory
	idle      idleness
	wake      wake
}

// New returns a session whose first server has just been started.
func New(options Options) *Session {
	s := &Session{options: options, servers: 1, pending: map[jsonrpc.ID]jsonrpc.Piece{}, idle: idleness{subscriptions: map[string]bool{}}}
	s.noteWork()
	return s
}

// Phase says where the session stands.
func (s *Session) Phase() Phase { return s.phase }

// Failure says why the server could not be woken, or is "".
func (s *Session) Failure() string { return s.failure }

// WantsHost reports whether there is room for more of the host's bytes.
func (s *Session) WantsHost() bool {
	switch {
	case s.hostClosed:
		return false
	case s.phase == Awake:
		return s.ToServer.Len() < backlog
	case s.phase == Over:
		// A request can only be refused once its ID has come, which may be last.
		return s.failure != "" && s.host.InLine()
	default:
		return s.heldBytes < backlog && s.ToHost.Len() < backlog
	}
}

// WantsServer reports whether there is room for more of the server's bytes.
func (s *Session) WantsServer() bool { return s.ToHost.Len() < backlog }

// WantsStart reports whether a server should be started now.
func (s *Session) WantsStart() bool { return s.phase == Asleep && len(s.held) > 0 }

// WantsEOF reports whether the server's stdin should be closed now.
func (s *Session) WantsEOF() bool {
	return s.phase == Stopping || s.phase == Over || s.phase == Awake && s.hostClosed && s.ToServer.Len() == 0
}

// Due returns when Tick is next wanted.
func (s *Session) Due() time.Duration { return s.due }

// FromHost takes the host's next bytes.
func (s *Session) FromHost(now time.Duration, data []byte) {
	if s.now = now; s.transparent() {
		s.ToServer.Write(data)
		return
	}
	s.host.Feed(data, s.takeFromHost)
	s.stepAside()
}

// FromServer takes the server's next bytes.
func (s *Session) FromServer(now time.Duration, data []byte) {
	if s.now, s.heard = now, true; s.transparent() {
		s.ToHost.Write(data)
		return
	}
	s.server.Feed(data, s.takeFromServer)
	s.stepAside()
}

// transparent reports whether the first server will never sleep. Nothing then
// needs to be read, so a stream that is not MCP at all passes as it comes.
func (s *Session) transparent() bool {
	return s.servers == 1 && s.phase == Awake && s.idle.forGood != ""
}

// stepAside passes on the starts of lines, if no more will be read.
func (s *Session) stepAside() {
	if s.transparent() {
		s.host.Finish(func(p jsonrpc.Piece) { s.ToServer.Write(p.Bytes) })
		s.server.Finish(func(p jsonrpc.Piece) { s.ToHost.Write(p.Bytes) })
	}
}

// HostClosed says that the host's bytes have ended. Those that came are still
// delivered, even if that takes a wake.
func (s *Session) HostClosed(now time.Duration) {
	s.now, s.hostClosed = now, true
	s.host.Finish(s.takeFromHost)
	s.stepAside()
	s.endIfUnwanted()
}

// ServerExited says that the server's tree is gone, and that all its bytes have
// been given. cause is a clause that says how it ended.
func (s *Session) ServerExited(now time.Duration, cause string) {
	s.now = now
	s.server.Finish(s.takeFromServer)
	s.ToServer = bytes.Buffer{}
	if s.phase != Stopping {
		s.End(cause)
		return
	}
	if s.phase = Asleep; s.ToHost.Len() == 0 {
		s.ToHost = bytes.Buffer{}
	}
	s.endIfUnwanted()
}

func (s *Session) endIfUnwanted() {
	if s.phase == Asleep && s.hostClosed && len(s.held) == 0 {
		s.phase = Over
	}
}

// End ends the session. Requests that were waiting for a wake are refused, with
// the cause. Those of a server that was awake go unanswered, as in a direct run.
func (s *Session) End(cause string) {
	if s.phase != Over && (len(s.held) > 0 || s.servers > 1 && !s.heard) {
		s.fail(cause)
	}
	s.phase, s.due = Over, Never
}

// Tick says that the time has reached Due. If look is true, the caller examines
// the server's processes, and tells Saw before anything else.
func (s *Session) Tick(now time.Duration) (look bool) {
	switch s.now = now; {
	case now < s.due:
	case s.phase == Waking:
		s.giveUpWaiting()
	default:
		return s.mayLook()
	}
	return false
}
