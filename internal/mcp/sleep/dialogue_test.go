package sleep

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

const after = time.Minute

// dialogue plays a script against a session. Each line of a script is one of:
//
//	host> LINE    server> LINE     that side writes
//	>host LINE    >server LINE     that side must get this next
//	host>> LINE   server>> LINE    that side writes, and the other must get the same
//	wait DURATION                  time passes, and every look finds nothing
//	sleeps                         it must go to sleep within twice its time
//	awake WHY                      it must not, for a reason with those words
//	exit CAUSE    start    eof     the server exits; is wanted and starts; the host closes
//	asleep    over                 the session must be in that phase
//
// Anything that a side gets and the script does not name fails the test. The braces
// and version of a LINE that starts with a quote are left out.
type dialogue struct {
	*testing.T
	s   *Session
	now time.Duration
}

func play(t *testing.T, stateless bool, script ...string) *dialogue {
	t.Helper()
	d := &dialogue{T: t, s: New(Options{After: after, Stateless: stateless})}
	d.s.host.Limit, d.s.server.Limit = 1000, 1000
	for row := range strings.Lines(strings.Join(script, "\n")) {
		if verb, rest, _ := strings.Cut(strings.TrimSpace(row), " "); verb != "" {
			d.step(verb, rest)
		}
	}
	d.wantNothing("the end")
	return d
}

func (d *dialogue) step(verb, rest string) {
	d.Helper()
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
		if d.feed(s.FromHost, line); verb == "host>>" {
			d.want(&s.ToServer, line)
		}
	case "server>", "server>>":
		if d.feed(s.FromServer, line); verb == "server>>" {
			d.want(&s.ToHost, line)
		}
	default:
		d.event(verb, rest)
	}
}

func (d *dialogue) event(verb, rest string) {
	d.Helper()
	s, holds := d.s, true
	switch verb {
	case "wait":
		span, _ := time.ParseDuration(rest)
		d.wait(span)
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
		if d.now = min(max(d.s.Due(), d.now), end); d.s.Tick(d.now) {
			d.s.Saw("")
		}
	}
}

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
