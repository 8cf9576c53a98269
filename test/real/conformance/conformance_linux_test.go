package conformance

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// envelope is the part of a JSON-RPC message that says where it belongs.
type envelope struct {
	ID     json.RawMessage
	Method string
}

// session is one stdio server behind the bridge.
type session struct {
	stdin  io.WriteCloser
	stderr *bufio.Scanner
	// answers has a channel for each request's ID. unasked carries all else that the server says.
	answers sync.Map
	unasked chan string
}

// bridge serves a stdio server over HTTP, which is all that the suite speaks.
type bridge struct {
	t       *testing.T
	bed     *testbed.Bed
	command []string
	// sleeps has it wait after each handshake until the server is asleep.
	sleeps bool

	mutex    sync.Mutex
	sessions []*session
}

func (b *bridge) start() *session {
	cmd := b.bed.Command(b.command...)
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		b.t.Error(err)
	}
	b.t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	s := &session{stdin: stdin, stderr: bufio.NewScanner(stderr), unasked: make(chan string, 100)}
	go func() {
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			var message envelope
			_ = json.Unmarshal(lines.Bytes(), &message)
			if answer, found := s.answers.Load(string(message.ID)); found && message.Method == "" {
				answer.(chan string) <- lines.Text()
			} else {
				s.unasked <- lines.Text()
			}
		}
	}()
	return s
}

func (b *bridge) sessionOf(w http.ResponseWriter, r *http.Request) *session {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	number, err := strconv.Atoi(r.Header.Get("Mcp-Session-Id"))
	if err != nil {
		number, b.sessions = len(b.sessions), append(b.sessions, b.start())
	}
	w.Header().Set("Mcp-Session-Id", strconv.Itoa(number))
	return b.sessions[number]
}

// ask sends a request, and hands on all that the server says up to its answer.
func (s *session) ask(id, request string, handOn func(line string)) {
	answer := make(chan string, 1)
	s.answers.Store(id, answer)
	fmt.Fprintln(s.stdin, request)
	for {
		select {
		case line := <-s.unasked:
			handOn(line)
		case line := <-answer:
			for len(s.unasked) > 0 {
				handOn(<-s.unasked)
			}
			handOn(line)
			return
		}
	}
}

func (b *bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var message envelope
	if json.Unmarshal(body, &message) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	s := b.sessionOf(w, r)
	if message.ID != nil && message.Method != "" {
		w.Header().Set("Content-Type", "text/event-stream")
		s.ask(string(message.ID), string(body), func(line string) {
			fmt.Fprintf(w, "data: %s\n\n", line)
			w.(http.Flusher).Flush()
		})
		return
	}
	fmt.Fprintf(s.stdin, "%s\n", body)
	if message.Method == "notifications/initialized" && b.sleeps {
		s.ask(`"first"`, `{"jsonrpc":"2.0","id":"first","method":"tools/list"}`, func(string) {})
		for asleep := false; !asleep && s.stderr.Scan(); {
			asleep = strings.Contains(s.stderr.Text(), "the server is asleep")
		}
	}
	w.WriteHeader(http.StatusAccepted)
}

// Each scenario begins with a sleeping server, so its request is answered from memory or wakes it.
func TestTheSuiteGivesTheResultsOfADirectRun(t *testing.T) {
	node := testbed.RequireTool(t, "node")
	suite, _ := filepath.Abs("node_modules/.bin/conformance")
	if _, err := os.Stat(suite); err != nil {
		testbed.Unavailable(t, "needs its packages: npm ci --prefix test/real/conformance")
	}
	b := testbed.New(t)
	b.Patience *= 6
	server := filepath.Join(b.Dir, "server")
	build := exec.Command("go", "build", "-C", "../../../examples/mcphost", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	passed := func(sleeps bool, command ...string) []string {
		site := httptest.NewServer(&bridge{t: t, bed: b, command: command, sleeps: sleeps})
		defer site.Close()
		report := b.Run(node, suite, "server", "--url", site.URL).Stdout
		return regexp.MustCompile(`✓ [\w-]+: \d+ passed`).FindAllString(report, -1)
	}
	direct := passed(false, server)
	slept := passed(true, testbed.Diewith(), "mcp", "run", "-v", "--sleep", "100ms", "--", server)
	if len(direct) < 25 || !slices.Equal(slept, direct) {
		t.Errorf("directly, these passed:\n%q\nand through the proxy:\n%q", direct, slept)
	}
}
