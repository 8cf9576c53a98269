package trace

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/format/text"
)

func fork(pid, ppid int) Event { return Event{Kind: Fork, PID: pid, PPID: ppid, Comm: "sh"} }

func exit(pid, ppid, code int) Event {
	return Event{Kind: Exit, PID: pid, PPID: ppid, Comm: "sh", Code: code}
}

func summarise(events ...Event) *Summary {
	var s Summary
	for _, event := range events {
		s.Add(event)
	}
	return &s
}

func wantLines(t *testing.T, s *Summary, want ...string) {
	t.Helper()
	if got := s.Lines(); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSummaryDrawsOnlyFailedBranches(t *testing.T) {
	s := summarise(
		fork(2, 1), fork(3, 2), fork(4, 3), fork(5, 2), fork(6, 2),
		Event{Kind: Exec, PID: 4, PPID: 3, Comm: "node"},
		exit(5, 2, 0),
		exit(3, 2, 0),
		Event{Kind: Exit, PID: 4, PPID: 1, Comm: "node", Signal: syscall.SIGKILL, Cause: CauseOOM, Lifetime: time.Second},
		exit(6, 2, 7),
		exit(2, 1, 1),
	)
	if s.Forks != 5 || s.Execs != 1 || s.Exits != 5 || s.Failed != 3 {
		t.Errorf("got the counts %+v", s)
	}
	wantLines(t, s,
		"sh[2] exited with code 1",
		"├─ sh[3]",
		"│  └─ node[4] killed by "+SignalName(syscall.SIGKILL)+" from the kernel (the OOM killer) after 1s",
		"└─ sh[6] exited with code 7",
	)
	wantLines(t, summarise(fork(2, 1), exit(2, 1, 0)))
}

func TestSummaryNamesTheKiller(t *testing.T) {
	for want, event := range map[string]Event{
		``:                {},
		` from "a\nb"[9]`: {Cause: CauseProcess, SenderPID: 9, SenderComm: "a\nb"},
		` from itself`:    {Cause: CauseProcess, SenderPID: 2},
		` from runc (outside this PID namespace)`: {Cause: CauseProcess, SenderComm: "runc"},
		` from the kernel (a fault)`:              {Cause: CauseFault},
		` from the kernel`:                        {Cause: CauseKernel},
	} {
		event.Kind, event.PID, event.PPID, event.Signal = Exit, 2, 1, 100
		wantLines(t, summarise(event), "[2] killed by 100"+want)
	}
}

func TestSummaryLinksProcessesWhoseForkItMissed(t *testing.T) {
	wantLines(t, summarise(exit(4, 3, 1), exit(3, 2, 0), exit(2, 1, 0)),
		"sh[2]", "└─ sh[3]", "   └─ sh[4] exited with code 1")
}

func TestSummaryKeepsReusedPIDsApart(t *testing.T) {
	wantLines(t, summarise(fork(2, 1), fork(3, 2), fork(3, 1), exit(3, 1, 1)), "sh[3] exited with code 1")
}

func TestSummaryKeepsTheLatestFailures(t *testing.T) {
	var s Summary
	for pid := 2; pid < 1002; pid++ {
		s.Add(exit(pid, 1, 1))
	}
	lines := s.Lines()
	if len(lines) != maxFailures+1 || lines[maxFailures-1] != "sh[1001] exited with code 1" || lines[maxFailures] != "(980 earlier failures left out)" {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}

func TestSummaryShortensLongChains(t *testing.T) {
	s := summarise(fork(2, 1))
	for pid := 3; pid <= 1001; pid++ {
		s.Add(fork(pid, pid-1))
		s.Add(exit(pid-1, 1, 0))
	}
	s.Add(exit(1001, 1, 1))
	lines := s.Lines()
	if len(lines) != maxDepth || !strings.HasSuffix(lines[maxDepth-1], "(984 generations left out) sh[1001] exited with code 1") {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}

func TestSummaryIsBoundedWhenExitsAreLost(t *testing.T) {
	var s Summary
	for pid := 2; pid < 3*maxLive; pid++ {
		s.Add(fork(pid, 1))
	}
	if len(s.live) > maxLive {
		t.Errorf("it remembers %d processes", len(s.live))
	}
	s.Add(exit(3*maxLive, 2, 1))
	wantLines(t, &s, "sh[2]", "└─ sh[98304] exited with code 1")
}

// However scrambled the events, every failure is drawn or counted as left out.
func FuzzSummary(f *testing.F) {
	f.Add([]byte{0, 2, 3, 0, 3, 2, 2, 2, 3, 2, 3, 3})
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Summary
		for ; len(data) >= 3; data = data[3:] {
			s.Add(Event{Kind: Kind(data[0]%3 + 1), PID: int(data[1]), PPID: int(data[2]), Code: 1})
		}
		drawing := strings.Join(s.Lines(), "\n")
		drawn := strings.Count(drawing, "exited")
		if drawn < min(s.Failed, maxFailures) || drawn < s.Failed && !strings.Contains(drawing, "("+text.Count(s.Failed-drawn, "earlier failure")) {
			t.Errorf("%d failed:\n%s", s.Failed, drawing)
		}
	})
}
