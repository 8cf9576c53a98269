// Package proxy is the process of "diewith mcp run --sleep". It carries bytes
// between a host and package sleep's session, and starts the server when asked.
//
//	host ── proxy ── front ── keeper ── server
//
// Each waking of the server is an ordinary run whose launcher is the proxy, so it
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
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/terminal"
)

type proxy struct {
	// request is that of the next waking.
	request     plan.Request
	environment []string
	log         *eventlog.Logger
	session     *sleep.Session
	began       time.Time
	listing     listing
	buffer      []byte

	watches *watch.Set
	// hangup watches the host's end of stdin, even while we do not read.
	hangup *watch.Hangup
	// waking is nil while there is no server.
	waking *waking

	// timeout is when --timeout runs out, and abandon when the host, which has
	// left or asked us to, is no longer waited for.
	timeout, abandon time.Duration
	// leaving, if not "", says why no further server may be started.
	leaving string
	// deaf says that the host reads no more.
	deaf bool
	// exit is how the last server ended, or how it would have had it been awake.
	exit exit
}

// lastWords is how long a host that is leaving has to read what is left for it.
const lastWords = 500 * time.Millisecond

// exit is an exit status, and the signal that it stands for, if any.
type exit struct {
	code   int
	signal syscall.Signal
}

// Run serves the host on stdin and stdout, and returns the exit status. As with
// any run, the caller must be locked to its thread, and must then exit.
func Run(request plan.Request, options sleep.Options, hints watch.HintSource) (code int) {
	p := &proxy{
		request: request, log: eventlog.New(eventlog.Options{JSON: request.Log.JSON}, unix.Stderr), session: sleep.New(options),
		began: time.Now(), buffer: make([]byte, 64<<10), timeout: cmp.Or(request.Timeout, sleep.Never), abandon: sleep.Never,
	}
	if err := p.prepare(hints); err != nil {
		return result.Unstarted(p.log, err).Failure.Code
	}
	p.listing.show(p.session, p.log)
	if err := p.start(); err != nil {
		p.listing.remove()
		return result.Unstarted(p.log, err).Failure.Code
	}
	restore := neverBlock(unix.Stdout)
	p.loop()
	restore()
	p.listing.remove()
	if failure := p.session.Failure(); failure != "" {
		p.log.Logf(eventlog.Error, "error", os.Getpid(), "%s", failure)
		p.exit.code = cmp.Or(p.exit.code, spawn.ExitFailure)
	}
	p.log.Flush()
	if sig := p.exit.signal; p.exit.code == 128+int(sig) && sig != 0 && (sig == unix.SIGINT || request.Reraise) && os.Getpid() != 1 {
		signals.Die(sig)
	}
	return p.exit.code
}

func (p *proxy) prepare(hints watch.HintSource) error {
	request := &p.request
	if err := cmp.Or(check(request), self.ReserveDescriptors(2*self.RunDescriptors, len(request.Watch.Others)), signals.Catch()); err != nil {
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

func (p *proxy) now() time.Duration { return time.Since(p.began) }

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
			p.waking.readStatus(p.buffer)
		}
		if fds[hangupSlot].Revents != 0 && p.hangup.Happened() {
			p.hangup, p.abandon = nil, min(p.abandon, p.now()+p.request.Linger)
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
	return p.waking == nil && s.Phase() == sleep.Over && (s.ToHost.Len() == 0 && !s.WantsHost() || p.deaf || p.now() >= p.abandon)
}

func (p *proxy) wait() time.Duration {
	due := p.session.Due()
	switch {
	case p.waking == nil:
		due = min(p.timeout, p.abandon)
	case p.leaving != "":
		due = sleep.Never
	case p.waking.input >= 0:
		due = min(due, p.abandon)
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
	if now >= p.abandon && p.leaving == "" && (p.waking == nil || p.waking.input >= 0) {
		p.leave("the host has closed its stdin")
		p.waking.signal(unix.SIGTERM)
	}
	if p.waking == nil && now >= p.timeout {
		if p.session.Phase() == sleep.Asleep { // or else the waking has said so
			p.log.Logf(eventlog.Notice, "ended", os.Getpid(), "timed out after %s, with the server asleep", p.timeout)
			p.exit = exit{code: result.ExitTimeout}
		}
		p.timeout = sleep.Never
		p.leave("its time has run out")
	}
	if p.waking == nil && p.leaving != "" {
		s.End(p.leaving)
	}
	if s.WantsStart() {
		p.wake()
	}
	if p.leaving == "" && s.Tick(now) {
		s.Saw(p.waking.look(now))
	}
	p.flush()
	if p.leaving == "" && p.listing.show(s, p.log) && s.Phase() == sleep.Asleep {
		shrink()
	}
}

func (p *proxy) start() (err error) {
	p.waking, err = startWaking(p.request, p.environment)
	p.request.Replace = false
	return err
}

func (p *proxy) wake() {
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(1 << 62)
	if p.timeout != sleep.Never {
		const step = 10 * time.Millisecond // its log gives this figure
		p.request.Timeout = max(p.timeout-p.now(), 0).Truncate(step) + step
	}
	if err := p.start(); err != nil {
		p.session.End(err.Error())
	} else {
		p.session.Started(p.now())
	}
}

// shrink gives memory back, and turns off the collection that the runtime would
// otherwise wake for every two minutes.
func shrink() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(12 << 20)
	debug.FreeOSMemory()
}

// leave rules out another waking. The present one has a record of its own, so ours
// goes now, before a host that is in a hurry follows up with SIGKILL.
func (p *proxy) leave(why string) {
	p.leaving, p.abandon = cmp.Or(p.leaving, why), min(p.abandon, p.now()+lastWords)
	p.listing.remove()
}

func (p *proxy) noteDeath(dead watch.Target, found bool) {
	if found {
		p.leave(dead.Cause().Text)
	}
}

// route passes a signal on to the waking, or does what an idle server would have.
func (p *proxy) route(arrival signals.Arrival) {
	sig, forward := arrival.Signal, p.request.Forward
	ends := !slices.Contains(forward.Passed, sig) && forward.Rewrites.Apply(sig) != 0
	switch absent := p.waking == nil || p.session.Phase() == sleep.Stopping; {
	case sig == unix.SIGCHLD:
		p.noteDeath(p.watches.Check()) // it may be the parent-death signal
		p.reap()
	case sig == unix.SIGPIPE || sig == unix.SIGXFSZ || sig == unix.SIGXCPU || signals.Suspends(sig): // these are about us
	case absent && ends && (sig == unix.SIGTERM || sig == unix.SIGINT || sig == unix.SIGHUP || sig == unix.SIGQUIT):
		p.leave("diewith got " + signals.Name(sig))
		if p.exit = (exit{128 + int(sig), sig}); slices.Contains(p.request.OKExits, p.exit.code) {
			p.exit = exit{}
		}
		p.waking.signal(unix.SIGTERM)
	case absent, p.waking.inOurGroup && terminal.SentToGroup(arrival):
	default:
		if ends && (sig == unix.SIGTERM || sig == unix.SIGINT) {
			p.leave("diewith got " + signals.Name(sig))
		}
		p.waking.signal(sig)
	}
}

// reap also collects the orphans that come to a PID 1.
func (p *proxy) reap() {
	for change, _ := tree.Reap(); change.PID != 0; change, _ = tree.Reap() {
		continue
	}
	w := p.waking
	if w == nil || !w.front.Exited() {
		return
	}
	// A process that was spared may hold the pipe, so there may be no EOF to wait for.
	for reads := 0; reads < 32 && p.readServer(); reads++ {
		continue
	}
	ending, cause := w.finish(p.buffer)
	// The tree of a front that was killed may not be gone yet.
	if killed := w.front.Status().Signal() == unix.SIGKILL; killed || p.session.Phase() != sleep.Stopping {
		if p.exit = ending; killed {
			p.leave(cause)
		}
	}
	p.waking, p.abandon = nil, max(p.abandon, p.now()+lastWords)
	p.session.ServerExited(p.now(), cause)
}
