// Package sleep is the protocol of "diewith mcp run --sleep" as a state machine. It
// takes the bytes of an MCP host and its server, and says what each of them gets and
// when the server is to be stopped or started. It is given the time and the server's
// processes as values, and makes no system call.
//
//	awake ─ stopping ─ asleep ─ waking ─ awake ...        and from each of them, over
//
// A wake that fails leads back to stopping or asleep, and the next request tries again.
//
// It knows the revisions up to 2025-11-25, which open with initialize, and
// 2026-07-28, which has no handshake. When in doubt it keeps the server awake.
package sleep

import (
	"bytes"
	"math"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/mcp/jsonrpc"
	"github.com/diewith/diewith/internal/sys/inspect"
)

// Options say when a server may sleep.
type Options struct {
	// After is how long it must have had no real request.
	After time.Duration
	// Stateless lets it sleep although it has been called.
	Stateless bool
	// TempDir is the server's $TMPDIR, or "".
	TempDir string
}

// Processes shows the process tree of the server that is running.
type Processes interface {
	Sample(at time.Duration) idle.Sample
	// Watches adds up the processes of a sample.
	Watches(idle.Sample) (inspect.Watches, error)
}

// Phase is where a session stands.
type Phase uint8

// The phases.
const (
	Awake    Phase = iota
	Stopping       // the server is being put to sleep, or has failed to wake
	Asleep
	Waking // a new server is being told what the first one was told
	Over
)

// Never is the time of a tick that is not wanted.
const Never time.Duration = math.MaxInt64

const (
	// backlog is how many bytes may wait for a reader before their writer is held up.
	backlog = 256 << 10
	// mostHeld is how many of the host's bytes may wait for a wake. It leaves room to
	// read the cancellation that follows a large call.
	mostHeld = 2 * jsonrpc.LongestWhole
)

// Session stands between one host and the servers that are started for it, one
// after another. Times are counted from the start of the first.
type Session struct {
	// ToHost and ToServer hold what is to be written. The caller drains them.
	ToHost, ToServer bytes.Buffer

	options   Options
	processes Processes
	phase     Phase
	now       time.Duration
	// servers counts those that have been started.
	servers int

	host, server jsonrpc.Framer
	hostClosed   bool
	// held is what the host has sent for a server that is not awake. It is refused
	// if no server is ready by heldUntil.
	held      []jsonrpc.Piece
	heldBytes int
	heldUntil time.Duration
	// refusing is the error for a long request that was still arriving when a wake failed.
	refusing string
	// discarding says that the server's present line is not for the host.
	discarding bool
	// failure says why the latest wake failed, until TakeFailure is called.
	failure string

	// pending holds the host's requests, and questions the server's.
	pending   map[jsonrpc.ID]jsonrpc.Piece
	questions questions
	memory    memory
	loading   loading
	awake     wakefulness
	wake      wake
}

// New returns a session whose first server has just been started.
func New(options Options, processes Processes) *Session {
	s := &Session{
		options: options, processes: processes, servers: 1, pending: map[jsonrpc.ID]jsonrpc.Piece{},
		memory: memory{cursors: newCursors()}, loading: newLoading(), awake: wakefulness{subscriptions: map[string]bool{}, elicitations: map[string]bool{}},
	}
	s.noteWork()
	return s
}

// Phase says where the session stands.
func (s *Session) Phase() Phase { return s.phase }

// TakeFailure says, once, why a wake has failed. Otherwise it returns "".
func (s *Session) TakeFailure() string {
	failure := s.failure
	s.failure = ""
	return failure
}

// WantsHost reports whether there is room for more of the host's bytes.
func (s *Session) WantsHost() bool {
	switch {
	case s.hostClosed:
		return false
	case s.phase == Awake:
		return s.ToServer.Len() < backlog && (!s.awake.aboutToSleep || s.ToHost.Len() < backlog)
	case s.phase == Over:
		// A request can only be refused once its ID has come, which may be last.
		return s.refusing != ""
	default:
		return s.heldBytes < mostHeld && s.ToHost.Len() < backlog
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
func (s *Session) Due() time.Duration {
	switch {
	case s.phase == Awake && s.awake.forGood == "":
		return min(s.awake.due, s.loading.due)
	case s.phase == Waking:
		return min(s.wake.due, s.heldUntil)
	case s.phase == Stopping && len(s.held) > 0:
		return s.heldUntil
	}
	return Never
}

// Tick does what has become due, if anything has.
func (s *Session) Tick(now time.Duration) {
	s.now = now
	switch {
	case now < s.Due():
	case s.phase == Awake && now >= s.loading.due:
		s.timeLoading()
	case s.phase == Awake:
		s.considerSleep()
	case s.phase == Stopping:
		s.refuseHeld("its last start has not finished stopping")
	case now >= s.heldUntil:
		s.failWake("it was not ready after " + wakeDeadline.String())
	default:
		s.resumeWake()
	}
}

// FromHost takes the host's next bytes.
func (s *Session) FromHost(now time.Duration, data []byte) {
	s.now = now
	if s.transparent() {
		s.ToServer.Write(data)
		return
	}
	s.host.Feed(data, s.takeFromHost)
	s.flushIfTransparent()
}

// FromServer takes the server's next bytes.
func (s *Session) FromServer(now time.Duration, data []byte) {
	s.now = now
	if s.transparent() {
		s.ToHost.Write(data)
		return
	}
	s.server.Feed(data, s.takeFromServer)
	s.flushIfTransparent()
}

// transparent reports whether the first server will never sleep. Nothing then
// needs to be read, so a stream that is not MCP at all passes as it comes.
func (s *Session) transparent() bool {
	return s.servers == 1 && s.phase == Awake && s.awake.forGood != ""
}

// flushIfTransparent passes on any part of a line that is being held, once the session has stopped
// reading messages.
func (s *Session) flushIfTransparent() {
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
	s.flushIfTransparent()
	s.endIfUnwanted()
}

// ServerExited says that the server's tree is gone, and that all its bytes have
// been given. cause is a clause that says how it ended. The requests of a server
// that was awake go unanswered, as in a direct run.
func (s *Session) ServerExited(now time.Duration, cause string) {
	s.now = now
	if s.phase == Waking {
		s.failWake(cause)
	}
	s.server.Finish(s.takeFromServer)
	s.ToServer = bytes.Buffer{}
	if s.phase == Awake {
		s.phase = Over
		return
	}
	s.phase = Asleep
	if s.ToHost.Len() == 0 {
		s.ToHost = bytes.Buffer{} // gives its memory back
	}
	s.endIfUnwanted()
}

func (s *Session) endIfUnwanted() {
	if s.phase == Asleep && s.hostClosed && len(s.held) == 0 {
		s.phase = Over
	}
}

// End ends a session that has no server. Requests that were waiting for a wake are
// refused, with the cause.
func (s *Session) End(cause string) {
	if len(s.held) > 0 {
		s.refuseHeld(cause)
	}
	s.phase = Over
}
