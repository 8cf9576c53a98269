package orphans

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	act   = testbed.Act
	shell = testbed.Shell
	itoa  = strconv.Itoa
)

const (
	obedient = "say ready hold"
	stubborn = "report TERM say ready hold"
	// busyThenReady is a shell script that uses a tick of CPU time, and then
	// becomes the actor in $1.
	busyThenReady = `actor=$1; until read -r stat </proc/self/stat; set -- $stat; [ ${14} -gt 0 ]; do :; done; exec "$actor" 'say ready hold'`
)

// onMacOS is true under the models, of which only those of macOS can run these tests.
func onMacOS() bool { return testbed.ChosenModel() != testbed.NoModel }

// bed adds this package's verbs to a testbed.Bed.
type bed struct {
	*testbed.Bed
	t *testing.T
}

// isolated runs a test as an ordinary user, in a PID namespace of its own.
func isolated(t *testing.T, test func(b bed)) {
	t.Helper()
	t.Parallel()
	if testbed.InOwnNamespace(t) {
		test(bed{testbed.New(t).AsOrdinaryUser(), t})
	}
}

// link is a stream for a server. The test plays the host, and holds the far end.
type link struct{ near, far *os.File }

// broken is the link once its host has died.
func (l link) broken() link {
	_ = l.far.Close()
	return l
}

func (b bed) keep(near, far *os.File) link {
	b.t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return link{near, far}
}

// pipe is owned by the bed's user, as if a host of that user had made it.
func (b bed) pipe() (r, w *os.File) {
	b.t.Helper()
	r, w, err := os.Pipe()
	b.Check(err)
	dir, err := os.Stat(b.Dir)
	b.Check(err)
	b.Check(r.Chown(int(dir.Sys().(*syscall.Stat_t).Uid), -1))
	return r, w
}

func (b bed) input() link { return b.keep(b.pipe()) }

func (b bed) output() link {
	r, w := b.pipe()
	return b.keep(w, r)
}

// socketPair is what Node gives a child in place of a pipe.
func (b bed) socketPair() link {
	b.t.Helper()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	b.Check(err)
	return b.keep(os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far"))
}

func (b bed) file(path string) link {
	b.t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	b.Check(err)
	return b.keep(file, nil)
}

func (b bed) null() link { return b.file(os.DevNull) }
func (b bed) log() link  { return b.file(filepath.Join(b.Dir, "log")) }

func (b bed) terminal() link {
	master, slave := b.OpenTerminal()
	return b.keep(slave, master)
}

// listener is a listening socket to hand to a server.
type listener struct {
	net.Listener
	file *os.File
	port int
}

type hasFile interface{ File() (*os.File, error) }

func (b bed) fileOf(socket any) *os.File {
	b.t.Helper()
	file, err := socket.(hasFile).File()
	b.Check(err)
	return b.keep(file, nil).near
}

// toFile is fileOf for a socket that is needed in no other form.
func (b bed) toFile(socket io.Closer) *os.File {
	b.t.Helper()
	file := b.fileOf(socket)
	b.Check(socket.Close())
	return file
}

func (b bed) listen(network, address string) listener {
	b.t.Helper()
	socket, err := net.Listen(network, address)
	b.Check(err)
	b.t.Cleanup(func() { _ = socket.Close() })
	l := listener{Listener: socket, file: b.fileOf(socket)}
	if address, ok := socket.Addr().(*net.TCPAddr); ok {
		l.port = address.Port
	}
	return l
}

func (b bed) listenTCP() listener { return b.listen("tcp", "127.0.0.1:0") }

// handOver closes our copies, once a server has the socket.
func (l listener) handOver() { _, _ = l.Close(), l.file.Close() }

func (b bed) dial(l listener) *os.File {
	b.t.Helper()
	conn, err := net.Dial(l.Addr().Network(), l.Addr().String())
	b.Check(err)
	return b.toFile(conn)
}

// connect has the accepted end near, and the client's far.
func (b bed) connect(l listener) link {
	b.t.Helper()
	client := b.dial(l)
	accepted, err := l.Accept()
	b.Check(err)
	return link{b.toFile(accepted), client}
}

// server is how a process is to be started.
type server struct {
	in, out link
	// holds are more descriptors for it.
	holds []*os.File
	// launcher is the script of the actor that starts it. By default that exits.
	launcher string
	// program is an obedient actor by default.
	program []string
}

// started is a server that is ready.
type started struct {
	testbed.Pinned
	launcher *testbed.Process
	// ready are the processes that reported "ready".
	ready []testbed.Pinned
	bed   bed
}

// reported waits for one of its processes to report a word.
func (s started) reported(word string) testbed.Pinned {
	s.bed.t.Helper()
	return s.bed.Pin(s.launcher.Expect(word).PID)
}

func (b bed) start(s server) started {
	b.t.Helper()
	if s.program == nil {
		s.program = act(obedient)
	}
	exits := s.launcher == ""
	if exits {
		s.launcher = "launch"
		// As Python's MCP SDK does. Otherwise the order of the pipes' numbers would count,
		// which the threads of a test cannot promise.
		if b.isPipe(s.in) && b.isPipe(s.out) {
			s.launcher = "launch-detached"
		}
	}
	// The streams go round the launcher, which must not share them.
	cmd := b.Command(act(s.launcher, shell(`exec "$@" <&5 >&6 5<&- 6>&-`, s.program...)...)...)
	cmd.ExtraFiles = append([]*os.File{s.in.near, s.out.near}, s.holds...)
	p := b.StartCommand(cmd)
	launched := p.Expect("launched")
	reports := p.ExpectN("ready", strings.Count(strings.Join(s.program, " "), "say ready"))
	if exits {
		p.Wait()
	}
	result := started{Pinned: b.Pin(launched.PID), launcher: p, bed: b}
	for _, report := range reports {
		result.ready = append(result.ready, b.Pin(report.PID))
	}
	return result
}

func (b bed) isPipe(l link) bool {
	info, err := l.near.Stat()
	b.Check(err)
	return info.Mode()&os.ModeNamedPipe != 0
}

// actAs runs the actor under another program's name.
func (b bed) actAs(name, script string) []string {
	path := filepath.Join(b.Dir, name)
	b.Check(os.Symlink(testbed.Actor(), path))
	return []string{path, script}
}

// abandon starts a server whose host has died.
func (b bed) abandon(program ...string) started {
	b.t.Helper()
	if onMacOS() { // where broken pipes prove less
		return b.start(server{in: b.socketPair().broken(), out: b.socketPair().broken(), program: program})
	}
	streams, closeFarEnds := b.LauncherPipes()
	closeFarEnds()
	return b.start(server{in: link{near: streams[0]}, out: link{near: streams[1]}, program: program})
}

// serve starts a server with a port.
func (b bed) serve(s server) (_ started, port string) {
	b.t.Helper()
	l := b.listenTCP()
	defer l.handOver()
	s.holds = append(s.holds, l.file)
	return b.start(s), itoa(l.port)
}

func (b bed) awaitParent(s started, parent int) {
	b.t.Helper()
	b.Eventually("the server is adopted", func() bool {
		info, _ := proc.Read(s.PID)
		return info.PPID == parent
	})
}

func command(args string) []string {
	return append([]string{testbed.Diewith(), "orphans"}, strings.Fields(args)...)
}

func (b bed) orphans(args string) testbed.Result {
	b.t.Helper()
	return b.Run(command(args)...)
}

type row struct {
	PID, Processes        int
	State, Cwd, Command   string
	Reasons, Killed, Left []string
	Ports                 []int
	Ended                 bool
	ParentPID             int     `json:"parent_pid"`
	RunID                 string  `json:"run_id"`
	Memory                uint64  `json:"memory_bytes"`
	CPU                   float64 `json:"cpu_seconds"`
	Age                   float64 `json:"age_seconds"`
}

// rows runs a command that must succeed silently.
func (b bed) rows(args string) []row {
	b.t.Helper()
	result := b.orphans("--json " + args)
	if result.Code != 0 || result.Stderr != "" {
		b.t.Errorf("orphans %s exited %d:\n%s", args, result.Code, result.Stderr)
	}
	return b.parse(result.Stdout)
}

func (b bed) parse(output string) (rows []row) {
	b.t.Helper()
	if err := json.Unmarshal([]byte(output), &rows); err != nil || rows == nil {
		b.t.Fatalf("not a JSON array (%v):\n%s", err, output)
	}
	return rows
}

// wantRow wants one row, with each phrase among its reasons.
func (b bed) wantRow(args string, pid int, state string, reasons ...string) row {
	b.t.Helper()
	rows := b.rows(args)
	if len(rows) != 1 || rows[0].PID != pid || rows[0].State != state {
		b.t.Fatalf("orphans %s gave %+v, want only %d, %s", args, rows, pid, state)
	}
	b.wantPhrases(strings.Join(rows[0].Reasons, "\n"), reasons...)
	return rows[0]
}

func (b bed) wantListed(want ...started) {
	b.t.Helper()
	var got, pids []int
	rows := b.rows("")
	for _, row := range rows {
		got = append(got, row.PID)
	}
	for _, s := range want {
		pids = append(pids, s.PID)
	}
	if !slices.Equal(got, pids) {
		b.t.Errorf("the list is %+v, want %v", rows, pids)
	}
}

func (b bed) wantExit(result testbed.Result, code int, phrases ...string) {
	b.t.Helper()
	if result.Code != code {
		b.t.Errorf("exit status %d, want %d; output:\n%s%s", result.Code, code, result.Stdout, result.Stderr)
	}
	b.wantPhrases(result.Stdout+result.Stderr, phrases...)
}

func (b bed) wantPhrases(text string, phrases ...string) {
	b.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// wantAlive needs no wait, as orphans outlives whatever it signals.
func (b bed) wantAlive(servers ...started) { b.t.Helper(); b.wantGoneIf(false, servers) }
func (b bed) wantGone(servers ...started)  { b.t.Helper(); b.wantGoneIf(true, servers) }

func (b bed) wantGoneIf(gone bool, servers []started) {
	b.t.Helper()
	for _, s := range servers {
		for _, process := range append(s.ready, s.Pinned) {
			if process.Gone() != gone {
				b.t.Errorf("process %d: gone is %t, want %t", process.PID, !gone, gone)
			}
		}
	}
}

func named(s started) string { return fmt.Sprintf("%s (%d)", s.Name, s.PID) }
