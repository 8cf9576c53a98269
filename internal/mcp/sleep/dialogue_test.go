package sleep

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

const after = time.Minute

// dialogue plays a script against a session. Each line of a script is one of:
//
//	host> LINE    server> LINE     that side writes
//	>host LINE    >server LINE     that side must get this next
//	host>> LINE   server>> LINE    that side writes, and the other must get the same
//	wait DURATION                  time passes
//	works DURATION    stirs        the server uses a processor for that long; for an instant
//	sleeps                         it must go to sleep within twice its time
//	awake WHY                      it must not, for a reason with those words
//	exit CAUSE    start    eof     the server exits; is wanted and starts; the host closes
//	asleep    stopping    over     the session must be in that phase
//
// Anything that a side gets and the script does not name fails the test. The braces
// and version of a LINE that starts with a quote are left out, and #N stands for the
// ID of a wake's Nth request for a list.
type dialogue struct {
	*testing.T
	processes fakeProcesses
	s         *Session
	now       time.Duration
}

func play(t *testing.T, stateless bool, script ...string) *dialogue {
	t.Helper()
	d := &dialogue{T: t}
	d.s = New(Options{After: after, Stateless: stateless, TempDir: "/scratch/"}, &d.processes)
	d.s.host.Limit, d.s.server.Limit = 1000, 1000
	for row := range strings.Lines(strings.Join(script, "\n")) {
		if verb, rest, _ := strings.Cut(strings.TrimSpace(row), " "); verb != "" {
			d.step(verb, rest)
		}
	}
	d.wantNothing("the end")
	return d
}

var ownID = regexp.MustCompile(`#\d+`)

func (d *dialogue) step(verb, rest string) {
	d.Helper()
	rest = ownID.ReplaceAllStringFunc(rest, func(mark string) string {
		n, _ := strconv.Atoi(mark[1:])
		return strconv.Itoa(firstOwnID + n - 1)
	})
	s, line := d.s, []byte(rest+"\n")
	if strings.HasPrefix(rest, `"`) {
		line = message("%s", strings.ReplaceAll(rest, "LONG", strings.Repeat("x", 3000)))
	}
	if verb[0] != '>' {
		d.wantNothing(verb + " " + rest)
	}
	switch verb {
	case ">host":
		d.want(&s.ToHost, line)
	case ">server":
		d.want(&s.ToServer, line)
	case "host>", "host>>":
		d.feed(s.FromHost, line)
		if verb == "host>>" {
			d.want(&s.ToServer, line)
		}
	case "server>", "server>>":
		d.feed(s.FromServer, line)
		if verb == "server>>" {
			d.want(&s.ToHost, line)
		}
	default:
		d.event(verb, rest)
	}
}

func (d *dialogue) event(verb, rest string) {
	d.Helper()
	s, holds := d.s, true
	span, _ := time.ParseDuration(rest)
	switch verb {
	case "wait":
		d.wait(span)
	case "works":
		d.processes.work(d.now, span)
	case "stirs":
		d.processes.work(d.now, 50*time.Microsecond)
	case "stopping":
		holds = s.Phase() == Stopping && s.WantsEOF()
	case "sleeps":
		d.wait(2 * after)
		holds = s.Phase() == Stopping && s.WantsEOF()
	case "awake":
		d.wait(10 * after)
		holds = s.Phase() == Awake && strings.Contains(s.Why(), rest)
	case "exit":
		s.ServerExited(d.now, rest)
	case "start":
		holds = s.WantsStart()
		s.Started(d.now)
	case "asleep":
		holds = s.Phase() == Asleep && !s.WantsStart() && s.Due() == Never && s.Why() == ""
	case "eof":
		s.HostClosed(d.now)
	case "over":
		holds = s.Phase() == Over
	default:
		holds = false
	}
	if !holds {
		d.Fatalf("%s %s: the phase is %d, because %q", verb, rest, s.Phase(), s.Why())
	}
}

func (d *dialogue) feed(to func(time.Duration, []byte), line []byte) {
	for ; len(line) > 0; line = line[min(len(line), 700):] {
		to(d.now, line[:min(len(line), 700)])
	}
}

func (d *dialogue) wait(span time.Duration) {
	for end := d.now + span; d.now < end; {
		d.now = min(max(d.s.Due(), d.now), end)
		d.s.Tick(d.now)
	}
}

// fakeProcesses is a tree of one process, which does only what a test says.
type fakeProcesses struct {
	// spells are when it uses a processor.
	spells   []struct{ from, span time.Duration }
	written  uint64
	listener string
	watches  inspect.Watches
}

func (f *fakeProcesses) work(from, span time.Duration) {
	f.spells = append(f.spells, struct{ from, span time.Duration }{from, span})
}

func (f *fakeProcesses) Sample(at time.Duration) idle.Sample {
	var process idle.Process
	process.Written = f.written
	for _, spell := range f.spells {
		process.CPU += min(max(at-spell.from, 0), spell.span)
	}
	return idle.Sample{At: at, Listener: f.listener, Processes: map[proc.Identity]idle.Process{{PID: 2}: process}}
}

func (f *fakeProcesses) Watches(idle.Sample) (inspect.Watches, error) { return f.watches, nil }

func (d *dialogue) want(queue *bytes.Buffer, line []byte) {
	d.Helper()
	if got, _ := queue.ReadBytes('\n'); !bytes.Equal(got, line) {
		d.Fatalf("got  %.300s\nwant %.300s", got, line)
	}
}

func (d *dialogue) wantNothing(before string) {
	d.Helper()
	if d.s.ToHost.Len()+d.s.ToServer.Len() > 0 {
		d.Fatalf("before %.200s\nthe host got %.300q\nthe server got %.300q", before, &d.s.ToHost, &d.s.ToServer)
	}
}
