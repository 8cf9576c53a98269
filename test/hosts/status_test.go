package hosts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	wrap  = testbed.Wrap
	act   = testbed.Act
	shell = testbed.Shell
)

// newBed also makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

type event struct {
	Event, Reason               string
	PID, Errno                  int
	Code, Signal                *int
	Ended, Killed, Left, Spared []string
}

// watched is a run with --status-fd.
type watched struct {
	*testbed.Process
	t     *testing.T
	pipe  *os.File
	lines *json.Decoder
}

func startWatched(t *testing.T, b *testbed.Bed, flags string, command ...string) watched {
	t.Helper()
	ours, theirs, err := os.Pipe()
	b.Check(err)
	defer theirs.Close()
	t.Cleanup(func() { _ = ours.Close() })
	b.Check(ours.SetReadDeadline(time.Now().Add(b.Patience)))
	cmd := b.Command(wrap("--status-fd 5 "+flags, command...)...)
	cmd.ExtraFiles = []*os.File{theirs}
	return watched{b.StartCommand(cmd), t, ours, json.NewDecoder(ours)}
}

func (w watched) next(name string) (e event) {
	w.t.Helper()
	if err := w.lines.Decode(&e); err != nil || e.Event != name {
		w.t.Fatalf("got %+v, %v; want the event %q%s", e, err, name, w.Process)
	}
	return e
}

// last also waits for the descriptor to close.
func (w watched) last(name string) event {
	w.t.Helper()
	e := w.next(name)
	if err := w.lines.Decode(new(event)); !errors.Is(err, io.EOF) {
		w.t.Errorf("after %s came %v, and not EOF", name, err)
	}
	return e
}

func (e event) ending() string {
	if e.Code != nil && e.Signal == nil {
		return fmt.Sprint("code ", *e.Code, " ", e.Reason)
	} else if e.Code == nil && e.Signal != nil {
		return fmt.Sprint("signal ", *e.Signal, " ", e.Reason)
	}
	return "neither or both of code and signal"
}

func TestStatusTellsAnExitFromASignal(t *testing.T) {
	for script, want := range map[string]string{"exit 139": "code 139 command", "exit 127": "code 127 command", "kill -SEGV $$": "signal 11 command"} {
		t.Run(script, func(t *testing.T) {
			// The command must not have the descriptor.
			w := startWatched(t, newBed(t), "", shell(`ulimit -c 0; echo ready $$ >&3; (: >&5) 2>/dev/null && exit 9; `+script)...)
			if start := w.next("start"); start.PID != w.Expect("ready").PID {
				t.Errorf("start is %+v%s", start, w.Process)
			}
			if got := w.last("done").ending(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestStatusHasOneErrorIfNothingStarts(t *testing.T) {
	for name, c := range map[string]struct {
		flags, command string
		errno          syscall.Errno
		code           int
	}{
		"not found": {"", "/no/such", syscall.ENOENT, 127}, "not executable": {"", "/etc/passwd", syscall.EACCES, 126},
		"bad log": {"--log /no/such/log", "true", syscall.ENOENT, 125}, "bad flags": {"--replace", "true", 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			w := startWatched(t, b, c.flags, c.command)
			if got := w.last("error"); got.Errno != int(c.errno) || *got.Code != c.code {
				t.Errorf("got %+v", got)
			}
			b.WantExit(w.Finish(), c.code)
		})
	}
}

func TestStatusClosesOnlyWhenTheTreeIsGoneWhicheverHalfIsKilled(t *testing.T) {
	for _, reason := range []string{"front", "keeper"} {
		t.Run(reason, func(t *testing.T) {
			b := newBed(t)
			w := startWatched(t, b, "--grace 0 --spare ^sleep", shell(`sleep 30 3>&- >/dev/null 2>&1 & echo spared $! >&3; exec "$@"`, act("report TERM say ready hold")...)...)
			spared := b.Pin(w.Expect("spared").PID)
			defer spared.Signal(syscall.SIGKILL)
			b.Eventually("the shell's fork has become sleep", func() bool {
				args, _ := proc.Args(spared.PID)
				return len(args) > 0 && args[0] == "sleep"
			})
			command, victim := b.Pin(w.Expect("ready").PID), b.Pin(w.PID)
			w.next("start")
			if reason == "keeper" {
				victim = victim.Keeper()
			}
			victim.Signal(syscall.SIGKILL)
			done, name := w.last("done"), []string{fmt.Sprintf("actor (%d)", command.PID)}
			if !command.Gone() || done.Reason != reason || !slices.Equal(done.Killed, name) || !slices.Equal(done.Ended, name) || len(done.Spared) != 1 {
				t.Errorf("done is %+v%s", done, w.Process)
			}
		})
	}
}

func TestStatusReaderThatLeavesOrStallsDelaysNothing(t *testing.T) {
	b := newBed(t)
	w := startWatched(t, b, "", act("line exit 4")...)
	b.Check(w.pipe.Close())
	w.Send("")
	b.WantSilentExit(w.Finish(), 4)
	// The shell fills a pipe that nobody reads.
	const stall = `mkfifo full; exec 5<>full; dd if=/dev/zero of=full bs=4096 count=1000 oflag=nonblock 2>/dev/null; exec "$@"`
	testbed.OnlyLinux(t)
	b.WantSilentExit(b.Run(shell(stall, wrap("--status-fd 5", act("exit 4")...)...)...), 4)
}

func TestStatusGoesToAFileAndABadDescriptorIsRefused(t *testing.T) {
	b := newBed(t)
	b.WantSilentExit(b.Run(shell(`exec "$@" 7>status`, wrap("--status-fd 7", "true")...)...), 0)
	if lines, _ := os.ReadFile(b.Dir + "/status"); bytes.Count(lines, []byte("\n")) != 2 || !bytes.Contains(lines, []byte(`"event":"done"`)) {
		t.Errorf("the file has:\n%s", lines)
	}
	for _, fd := range []string{"1", "4", "9"} { // the command's stdout; read-only; closed
		result := b.Run(wrap("--status-fd "+fd, "echo", "started")...)
		b.WantExit(result, 2, "--status-fd")
		if result.Stdout != "" {
			t.Errorf("descriptor %s: stdout has %q", fd, result.Stdout)
		}
	}
}

func TestStatusGivesThePIDThatTheHostSees(t *testing.T) {
	testbed.OnlyNative(t)
	testbed.RequireRoot(t)
	b := newBed(t)
	w := startWatched(t, b, "--contain pidns", act("say ready line")...)
	w.Expect("ready")
	if command := b.Pin(w.next("start").PID); command.Name != "actor" || command.PPID != b.Pin(w.PID).Keeper().PID {
		t.Errorf("start names %+v", command.Info)
	}
}

func TestExamplesForHostAuthorsRun(t *testing.T) {
	page, err := os.ReadFile("../../docs/hosts.md")
	if err != nil {
		t.Fatal(err)
	}
	for language, tool := range map[string]string{"python": "python3", "js": "node", "go": "go"} {
		t.Run(language, func(t *testing.T) {
			path := testbed.RequireTool(t, tool)
			b := newBed(t)
			_, example, _ := strings.Cut(string(page), "```"+language+"\n")
			example, _, _ = strings.Cut(example, "```")
			host := []string{path, b.WriteFile("host."+language, example, 0o644)}
			if language == "go" {
				b.WantSilentExit(b.Run(path, "build", "-o", "host", host[1]), 0)
				host = []string{b.Dir + "/host"}
			}
			b.Env = append(b.Env, "PATH="+filepath.Dir(testbed.Diewith())+":"+os.Getenv("PATH"))
			for command, want := range map[string]string{"sleep": `^started \d+\nsignal 15\n$`, "no-such": "^errno 2\n$"} {
				if got := b.Run(append(host, command, "30")...); !regexp.MustCompile(want).MatchString(got.Stdout) {
					t.Errorf("%s gave %+v", command, got)
				}
			}
		})
	}
}
