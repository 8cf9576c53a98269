package idle_test

import (
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// subject is a real process that runs each line of Python that it is sent. It talks
// over a socket, by send(2), which the kernel does not count as writing.
type subject struct {
	bed   *testbed.Bed
	info  proc.Info
	lines net.Conn
}

const interpreter = `
import fcntl, os, socket, subprocess, time
lines = socket.socket(fileno=0)
while line := lines.recv(4096):
    exec(line)
    lines.send(b".")`

func startSubject(t *testing.T) *subject {
	t.Helper()
	t.Parallel()
	b := testbed.New(t)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: b.Dir + "/lines"})
	b.Check(err)
	defer listener.Close() //nolint:errcheck // it has served
	theirs, err := net.DialUnix("unix", nil, listener.Addr().(*net.UnixAddr))
	b.Check(err)
	defer theirs.Close() //nolint:errcheck // nothing was written
	stdin, err := theirs.File()
	b.Check(err)
	defer stdin.Close()
	s := &subject{bed: b}
	s.lines, err = listener.Accept()
	b.Check(err)
	cmd := b.Command(testbed.Python(t, interpreter)...)
	cmd.Stdin = stdin
	process := b.StartCommand(cmd)
	t.Cleanup(func() { _ = s.lines.Close() })
	s.do("os.set_blocking(0, True)")
	s.info, err = proc.Read(process.PID)
	b.Check(err)
	return s
}

func (s *subject) do(line string) {
	_, err := io.WriteString(s.lines, line)
	s.bed.Check(err)
	_, err = s.lines.Read(make([]byte, 1))
	s.bed.Check(err)
}

func (s *subject) sample(at time.Duration) (taken idle.Sample) {
	s.bed.Eventually("it waits", func() bool {
		taken = idle.Take(at, []proc.Info{s.info}, &inspect.Inspector{})
		return !taken.Processes[s.info.Identity].Running
	})
	return taken
}

func TestWhatARealProcessDidBetweenTwoSamples(t *testing.T) {
	for name, c := range map[string]struct {
		before, between, why string
		onlyLinux            bool
	}{
		"nothing":          {"pass", "pass", "", false},
		"a broken pipe":    {"r, w = os.pipe(); os.close(r)", "try: os.write(w, b'x')\nexcept OSError: pass", "", false},
		"a wake-up":        {"e = os.eventfd(0)", "os.eventfd_write(e, 1)", "", false},
		"a listener":       {"s = socket.create_server(('127.0.0.1', 0))", "pass", "", false},
		"a closed file":    {"pass", "with open('log', 'a') as f: f.write('x')", "it keeps writing", true},
		"a brief child":    {"pass", "subprocess.run(['true'])", "it keeps starting processes", false},
		"flock":            {"f = open('/etc/passwd'); fcntl.flock(f, fcntl.LOCK_SH)", "pass", "it holds a lock", false},
		"a lock by fcntl":  {"f = open('lock', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)", "pass", "it holds a lock", false},
		"a file left open": {"f = open('/etc/passwd')", "pass", "", false},
		"a visit": {
			"s = socket.create_server(('127.0.0.1', 0))",
			"c = socket.create_connection(s.getsockname()); a = s.accept()[0]; c.close(); a.close()", "it has had a connection", true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.onlyLinux && kernel.System != "linux" {
				t.Skip("only Linux counts this")
			}
			s := startSubject(t)
			s.do(c.before)
			earlier := s.sample(0)
			s.do(c.between)
			got := idle.Between(earlier, s.sample(time.Hour)).Why()
			if !strings.HasPrefix(got, c.why) || (got == "") != (c.why == "") {
				t.Errorf("got %q, want %q", got, c.why)
			}
		})
	}
}

func TestAProcessInASleepCallIsNotIdle(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	commands := [][]string{{"sleep", "100"}}
	if kernel.System == "linux" {
		commands = append(commands, []string{testbed.RequireTool(t, "perl"), "-e", "sleep 100"})
	}
	for _, command := range commands {
		process := b.Start(command...)
		b.Eventually(command[0]+" is seen to wait", func() bool {
			info, err := proc.Read(process.PID)
			b.Check(err)
			sample := idle.Take(0, []proc.Info{info}, &inspect.Inspector{})
			return idle.Between(sample, sample).Waiting
		})
		process.Signal(syscall.SIGKILL)
		process.Finish()
	}
}
