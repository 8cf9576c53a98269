package run

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

type logLine struct {
	Time                                      time.Time
	Event, Message, Reason, Comm, Path, Cause string
	PID                                       *int
	PPID, Signal, Processes                   int
	Code                                      *int
	Lifetime                                  float64
	SenderPID                                 int    `json:"sender_pid"`
	SenderComm                                string `json:"sender_comm"`
	Forks, Execs, Exits, Failed, Lost         int
	Killed, Branches                          []string
}

// parseLog returns the lines of a JSON log by event.
func parseLog(t *testing.T, log string) map[string][]logLine {
	t.Helper()
	events := map[string][]logLine{}
	for text := range strings.Lines(log) {
		var line logLine
		if err := json.Unmarshal([]byte(text), &line); err != nil || line.Time.IsZero() || line.Event == "" || line.PID == nil {
			t.Fatalf("bad log line %q: %v", text, err)
		}
		events[line.Event] = append(events[line.Event], line)
	}
	return events
}

func readLog(b *testbed.Bed) string {
	log, err := os.ReadFile(filepath.Join(b.Dir, "log"))
	b.Check(err)
	return string(log)
}

func killLauncherOf(b *testbed.Bed, flags, script string) *testbed.Process {
	p := b.Start(act("launch hold", wrap(flags, act(script)...)...)...)
	p.Expect("ready")
	p.Signal(syscall.SIGKILL)
	return p
}

func TestJSONLogGoesToTheFileAlone(t *testing.T) {
	b := newBed(t)
	b.WriteFile("log", "", 0o644)
	p := killLauncherOf(b, "-v --log log --log-format json --grace 0", "ignore TERM say ready hold")
	if result := p.Finish(); result.Stderr+result.Stdout != "" {
		t.Errorf("output: %+v", result)
	}
	events := parseLog(t, readLog(b))
	if len(events["start"]) != 1 || len(events["stop"]) != 1 || len(events["ended"]) != 1 {
		t.Fatalf("log:\n%s", readLog(b))
	}
	if ended := events["ended"][0]; ended.Reason != "launcher" || *ended.PID != p.PID || len(ended.Killed) != 1 {
		t.Errorf("ended: %+v", ended)
	}
}

func TestQuietSaysOnlyWhyNothingStarted(t *testing.T) {
	b := newBed(t)
	if stderr := killLauncherOf(b, "-q", "say ready hold").Finish().Stderr; stderr != "" {
		t.Errorf("stderr: %s", stderr)
	}
	wantExit(t, b.Run(wrap("-q --log log", "no-such-command")...), 127, "not found")
	wantPhrases(t, readLog(b), "not found")
}

func TestProcessNamesStayText(t *testing.T) {
	testbed.OnlyLinux(t)
	const script = "name %1B%5B2J%0A%22%29+R+%FF ignore TERM say ready hold"
	b := newBed(t)
	stderr := killLauncherOf(b, "--grace 0", script).Finish().Stderr
	if strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, `\x1b[2J\n") R \xff`) {
		t.Errorf("stderr: %q", stderr)
	}
	ended := parseLog(t, killLauncherOf(b, "--grace 0 --log-format json", script).Finish().Stderr)["ended"]
	if len(ended) != 1 || !strings.HasPrefix(ended[0].Killed[0], "\x1b[2J\n\") R \ufffd") {
		t.Errorf("ended: %+v", ended)
	}
}

func TestBlockedOrBrokenStderrNeverHoldsUpAStop(t *testing.T) {
	for _, state := range []string{"full", "broken"} {
		t.Run(state, func(t *testing.T) {
			b := newBed(t)
			r, w, err := os.Pipe()
			b.Check(err)
			defer r.Close()
			defer w.Close()
			if state == "broken" {
				b.Check(r.Close())
			} else {
				fillPipe(w)
			}
			cmd := b.Command(wrap("-v --grace 100ms", act("report PIPE ignore TERM detach [ say ready hold ] hold")...)...)
			cmd.Stderr = w
			p := b.StartCommand(cmd)
			p.Expect("ready")
			p.Signal(syscall.SIGTERM)
			wantExit(t, p.Finish(), 137)
			wantCount(t, p, "got-PIPE", 0)
		})
	}
}

// fillPipe leaves the pipe blocking, as a child would find it.
func fillPipe(w *os.File) {
	fd := int(w.Fd())
	_ = syscall.SetNonblock(fd, true)
	for _, size := range []int{4096, 1} {
		for err := error(nil); err == nil; {
			_, err = syscall.Write(fd, make([]byte, size))
		}
	}
	_ = syscall.SetNonblock(fd, false)
}

func TestUnusableLogStartsNothing(t *testing.T) {
	b := newBed(t)
	b.Check(syscall.Mkfifo(filepath.Join(b.Dir, "fifo"), 0o600))
	for _, log := range []string{"no/such/dir", "fifo", "/dev/stdout"} {
		p := b.Start(wrap("--log "+log, act("say started")...)...)
		wantExit(t, p.Finish(), 125, log, "give --log")
		wantCount(t, p, "started", 0)
	}
}

func TestPolicyComesFromTheEnvironmentButProcessesDoNot(t *testing.T) {
	b := newBed(t)
	b.Env = append(b.Env, "DIEWITH_GRACE=0", "DIEWITH_OK_EXIT=3,137", "DIEWITH_LOG_FORMAT=json", "DIEWITH_PPID=1234567", "DIEWITH_WATCH_FD=99")
	for flags, code := range map[string]int{"": 0, "--ok-exit 1": 137} {
		p := b.Start(wrap(flags, act("ignore TERM say ready hold")...)...)
		p.Expect("ready")
		p.Signal(syscall.SIGTERM)
		wantExit(t, p.Finish(), code, `"event":"ended"`)
	}
	b.Env = append(b.Env, "DIEWITH_GRACE=soon")
	wantExit(t, b.Run(wrap("", "true")...), 2, "DIEWITH_GRACE", `"soon"`)
	wantExit(t, b.Run(wrap("--grace 1", "true")...), 0)
}

func TestBadUsageNamesTheRemedyAndStartsNothing(t *testing.T) {
	b := newBed(t)
	for line, phrase := range map[string]string{
		"":                                  "diewith [flags] -- COMMAND",
		"--":                                "no command",
		"--grace 1 ps it's":                 `write: diewith --grace 1 -- ps 'it'\''s'`,
		"ps aux":                            "diewith -- ps aux",
		"--grace -- touch x":                "--grace needs a value",
		"--grace -1 -- touch x":             "500ms",
		"--grac 1 -- touch x":               "did you mean --grace",
		"--stop-signal NOPE -- touch x":     "such as TERM",
		"--stop-signal 0 -- touch x":        "such as TERM",
		"--ppid 0 -- touch x":               "not a process ID",
		"--pid -1 -- touch x":               "not a process ID",
		"--create-time 5 -- touch x":        "with --ppid",
		"--create-time NaN -- touch x":      "since the epoch",
		"--spare ( -- touch x":              "regular expression",
		"--log-format xml -- touch x":       "text, json",
		"--rewrite TERM -- touch x":         "FROM:TO",
		"--rewrite KILL:TERM -- touch x":    "never forwarded",
		"--ok-exit 256 -- touch x":          "0 to 255",
		"--poll-interval 0 -- touch x":      "1ms or more",
		"--contain pidns --spare a -- true": "cannot spare",
	} {
		result := b.Run(append([]string{testbed.Diewith()}, strings.Fields(line)...)...)
		wantExit(t, result, 2, phrase)
		if result.Stdout != "" {
			t.Errorf("%q wrote to stdout: %s", line, result.Stdout)
		}
	}
	if made, _ := os.ReadDir(b.Dir); len(made) > 0 {
		t.Errorf("something ran: %v", made)
	}
}

func TestHelpAndVersion(t *testing.T) {
	b := newBed(t)
	for flag, phrase := range map[string]string{"-h": "--watch-fd FD", "--help": "diewith sweep", "--version": "diewith "} {
		result := b.Run(testbed.Diewith(), flag)
		wantSilentExit(t, result, 0)
		wantPhrases(t, result.Stdout, phrase)
	}
	wantPhrases(t, b.Run(wrap("", "echo", "--", "-h")...).Stdout, fmt.Sprintln("-- -h"))
}
