// Package proxy is the process of "diewith mcp run --sleep". It carries bytes
// between a host and package sleep's session, and starts the server when asked.
//
//	host ── proxy ── front ── keeper ── server
//
// Each start of the server is an ordinary run whose launcher is the proxy, so it
// ends if the proxy is killed. While the server sleeps, the proxy is alone.
package proxy

import (
	"cmp"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/mcp/sleep"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/terminal"
	"github.com/diewith/diewith/internal/sys/title"
)

type proxy struct {
	// request and environment are for the server's next run, which starts in directory.
	request     plan.Request
	environment []string
	directory   string

	log     *eventlog.Logger
	session *sleep.Session
	// now gives the time since the proxy started.
	now     func() time.Duration
	listing listing
	buffer  []byte

	watches *watch.Set
	// hangup watches the host's end of stdin, even while we do not read.
	hangup *watch.Hangup
	// server is nil while none is running.
	server *serverRun

	// runDeadline is when --timeout runs out.
	runDeadline time.Duration
	// hostDeadline is when we stop waiting for a host that has left, or has asked us to.
	hostDeadline time.Duration
	// leaving, if not "", says why no further server may be started.
	leaving            string
	hostStoppedReading bool
	// exit is how the last server ended, or how it would have had it been awake.
	exit exit
}

// farewellTime is how long a host that is leaving has to read what is left for it.
const farewellTime = 500 * time.Millisecond

// exit is an exit status, and the signal that it stands for, if any.
type exit struct {
	code   int
	signal syscall.Signal
}

// Run serves the host on stdin and stdout, and returns the exit status. The caller must then exit.
func Run(request plan.Request, options sleep.Options, hints watch.HintSource) (code int) {
	title.HideArguments()
	began := time.Now()
	p := &proxy{
		request: request, log: eventlog.New(eventlog.Options{JSON: request.Log.JSON}, unix.Stderr), buffer: make([]byte, 64<<10),
		now:         func() time.Duration { return time.Since(began) },
		runDeadline: cmp.Or(request.Timeout, sleep.Never), hostDeadline: sleep.Never,
	}
	p.directory, _ = os.Getwd() // if it has no name, every run starts in the one that we have
	options.TempDir = os.Getenv("TMPDIR")
	p.session = sleep.New(options, p)
	err := p.prepare(hints)
	if err == nil {
		p.listing.show(p.session, p.log)
		err = p.start()
	}
	if err != nil {
		p.listing.remove()
		return result.Unstarted(p.log, err).Failure.Code
	}
	restore := neverBlock(unix.Stdout)
	p.loop()
	restore()
	p.listing.remove()
	p.log.Flush()
	if sig := p.exit.signal; p.exit.code == 128+int(sig) && sig != 0 && (sig == unix.SIGINT || request.Reraise) && os.Getpid() != 1 {
		signals.Die(sig)
	}
	return p.exit.code
}

func (p *proxy) prepare(hints watch.HintSource) error {
	request := &p.request
	err := cmp.Or(check(request), self.ReserveDescriptors(2*self.RunDescriptors, len(request.Watch.Others)), signals.Catch())
	if err != nil {
		return err
	}
	log, err := eventlog.Open(request.Log)
	if err != nil {
		return err
	}
	p.log = log
	self.SettleRuntime()
	watched, err := watch.Resolve(request.Watch)
	if err == nil {
		p.watches, err = watch.Start(watched, hints)
	}
	if err == nil && request.WatchFd >= 0 {
		p.hangup, err = watch.NewHangup(request.WatchFd)
	}
	p.listing, p.environment = newListing(request, watched.Launcher())

	// Each keeper watches what we watch, and so acts even while we are stopped.
	request.Watch = watch.Options{Launcher: watched.Launcher(), Backend: request.Watch.Backend, PollInterval: request.Watch.PollInterval}
	for _, target := range watched.Targets {
		if target.PID != request.Watch.Launcher && target.PID != os.Getpid() {
			request.Watch.Others = append(request.Watch.Others, target.PID)
		}
	}
	return err
}

// The fixed places in the poll set. The watches follow.
const (
	signalsSlot = iota
	hangupSlot
	fromHostSlot
	toHostSlot
	fromServerSlot
	toServerSlot
	statusSlot
	watchesSlot
)

func (p *proxy) loop() {
	var fds []unix.PollFd
	for p.act(); !p.finished(); p.act() {
		fds = p.watches.AppendFds(p.appendFds(fds[:0]))
		p.watches.Await(fds, p.wait())
		if fds[fromHostSlot].Revents != 0 {
			p.readHost()
		}
		if fds[fromServerSlot].Revents != 0 {
			p.readServer()
		}
		if fds[statusSlot].Revents != 0 {
			p.server.readStatus(p.buffer)
		}
		if fds[hangupSlot].Revents != 0 && p.hangup.Happened() {
			p.hangup, p.hostDeadline = nil, min(p.hostDeadline, p.now()+p.request.Linger)
		}
		p.noteDeath(p.watches.Poll(fds[watchesSlot:]))
		if fds[signalsSlot].Revents != 0 {
			for _, arrival := range signals.Take(nil) {
				p.route(arrival)
			}
		}
	}
}

func (p *proxy) finished() bool {
	s := p.session
	return p.server == nil && s.Phase() == sleep.Over && (s.ToHost.Len() == 0 && !s.WantsHost() || p.hostStoppedReading || p.now() >= p.hostDeadline)
}

func (p *proxy) wait() time.Duration {
	due := p.session.Due()
	switch {
	case p.server == nil:
		due = min(p.runDeadline, p.hostDeadline)
	case p.leaving != "":
		due = sleep.Never
	case p.server.input >= 0:
		due = min(due, p.hostDeadline)
	}
	if due == sleep.Never {
		return due
	}
	return due - p.now()
}

// act does what the session and the time call for.
func (p *proxy) act() {
	s, now := p.session, p.now()
	// A server that does not read would never come to the EOF that starts its stop.
	if now >= p.hostDeadline && p.leaving == "" && (p.server == nil || p.server.input >= 0) {
		p.leave("the host has closed its stdin")
		p.server.signal(unix.SIGTERM)
	}
	if p.server == nil && now >= p.runDeadline {
		if p.session.Phase() == sleep.Asleep { // or else the server's run has said so
			p.log.Logf(eventlog.Notice, "ended", os.Getpid(), "timed out after %s, with the server asleep", p.runDeadline)
			p.exit = exit{code: result.ExitTimeout}
		}
		p.runDeadline = sleep.Never
		p.leave("its time has run out")
	}
	if p.server == nil && p.leaving != "" {
		s.End(p.leaving)
	}
	if s.WantsStart() {
		p.wake()
	}
	if p.leaving == "" {
		s.Tick(p.now())
	}
	if failure := s.TakeFailure(); failure != "" {
		p.log.Logf(eventlog.Error, "error", os.Getpid(), "%s", failure)
	} else if s.Phase() == sleep.Stopping && p.server.input >= 0 { // it has yet to get its EOF
		p.listing.serverMemory = p.server.memory()
	}
	p.flush()
	if p.leaving != "" {
		return
	}
	changed := p.listing.show(s, p.log)
	if changed && s.Phase() == sleep.Asleep {
		shrink()
	}
}

func (p *proxy) start() (err error) {
	p.server, err = startServer(p.request, p.environment)
	p.request.Replace = false
	return err
}

func (p *proxy) wake() {
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(1 << 62)
	if p.runDeadline != sleep.Never {
		const step = 10 * time.Millisecond // its log gives this figure
		p.request.Timeout = max(p.runDeadline-p.now(), 0).Truncate(step) + step
	}
	// The directory may have been removed and made again, as by a fresh checkout.
	_ = os.Chdir(p.directory) // if it is gone, the server starts in the one that we have
	err := p.start()
	p.session.Started(p.now())
	if err != nil {
		p.session.ServerExited(p.now(), err.Error())
	}
}

// shrink gives memory back, and turns off the collection that the runtime would
// otherwise wake for every two minutes.
func shrink() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(12 << 20)
	debug.FreeOSMemory()
}

// leave rules out another start of the server. Its present run has a record of its own, so ours
// goes now, before a host that is in a hurry follows up with SIGKILL.
func (p *proxy) leave(why string) {
	p.leaving, p.hostDeadline = cmp.Or(p.leaving, why), min(p.hostDeadline, p.now()+farewellTime)
	p.listing.remove()
}

func (p *proxy) noteDeath(dead watch.Target, found bool) {
	if found {
		p.leave(dead.Cause().Text)
	}
}

// route passes a signal on to the server's run, or does what an idle server would have.
func (p *proxy) route(arrival signals.Arrival) {
	sig, forward := arrival.Signal, p.request.Forward
	ends := !slices.Contains(forward.Passed, sig) && forward.Rewrites.Apply(sig) != 0
	switch absent := p.server == nil || p.session.Phase() == sleep.Stopping; {
	case sig == unix.SIGCHLD:
		p.noteDeath(p.watches.Check()) // it may be the parent-death signal
		p.reap()
	case sig == unix.SIGPIPE || sig == unix.SIGXFSZ || sig == unix.SIGXCPU || signals.Suspends(sig): // these are about us
	case absent && ends && (sig == unix.SIGTERM || sig == unix.SIGINT || sig == unix.SIGHUP || sig == unix.SIGQUIT):
		p.leave("diewith got " + signals.Name(sig))
		p.exit = exit{128 + int(sig), sig}
		if slices.Contains(p.request.OKExits, p.exit.code) {
			p.exit = exit{}
		}
		p.server.signal(unix.SIGTERM)
	case absent, p.server.inOurGroup && terminal.SentToGroup(arrival):
	default:
		if ends && (sig == unix.SIGTERM || sig == unix.SIGINT) {
			p.leave("diewith got " + signals.Name(sig))
		}
		p.server.signal(sig)
	}
}

// reap also collects the orphans that come to a PID 1.
func (p *proxy) reap() {
	for change, _ := tree.Reap(); change.PID != 0; change, _ = tree.Reap() {
		continue
	}
	server := p.server
	if server == nil || !server.front.Exited() {
		return
	}
	// A process that was spared may hold the pipe, so there may be no EOF to wait for.
	for reads := 0; reads < 32 && p.readServer(); reads++ {
		continue
	}
	ending, cause := server.finish(p.buffer)
	killed, phase := server.front.Status().Signal() == unix.SIGKILL, p.session.Phase()
	if killed { // its tree may not be gone yet, so no other server may be started
		p.leave(cause)
	}
	// A server that was put to sleep, or that failed to wake, does not end the session.
	if killed || phase == sleep.Awake || phase == sleep.Waking && p.leaving != "" {
		p.exit = ending
	}
	p.server, p.hostDeadline = nil, max(p.hostDeadline, p.now()+farewellTime)
	p.session.ServerExited(p.now(), cause)
}
