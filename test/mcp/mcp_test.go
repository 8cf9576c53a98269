package mcp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var npx = []string{"npx", "--offline", "--no-update-notifier", "--no", "--", "@modelcontextprotocol/server-everything", "stdio"}

// session is a host whose server has answered one call and is busy with another.
type session struct {
	bed  *testbed.Bed
	host *testbed.Process
	// tree is the host's descendants, parents first. The SDK passes none of the
	// bed's extra descriptors on, so they are known by identity.
	tree   []testbed.Pinned
	server testbed.Pinned
}

func connect(t *testing.T, command []string) *session {
	t.Helper()
	node := testbed.RequireTool(t, "node")
	testbed.RequireTool(t, "npx")
	if _, err := os.Stat("node_modules/.bin/mcp-server-everything"); err != nil {
		testbed.Unavailable(t, "needs its packages: npm ci --prefix test/mcp")
	}
	t.Parallel()
	b := testbed.New(t)
	b.Patience *= 2 // three Node programs start, one after another
	b.Env = append(b.Env, "npm_config_cache="+filepath.Join(b.Dir, "npm"))
	script, err := filepath.Abs("host.js")
	b.Check(err)

	s := &session{bed: b, host: b.Start(append([]string{node, script}, command...)...)}
	t.Cleanup(func() {
		if !s.host.Exited() {
			s.pinTree()
		}
		for _, process := range s.tree {
			process.Signal(syscall.SIGKILL)
		}
	})
	output := s.host.ExpectStdout("ready\n")
	s.pinTree()
	if !strings.Contains(output, "42") {
		t.Fatalf("the tool did not add 19 and 23%s", s.host)
	}
	if len(s.tree) < 2 {
		t.Fatalf("the tree is %v, want npx and a server at least", s.tree)
	}
	s.server = s.tree[len(s.tree)-1]
	if args, _ := proc.Args(s.server.PID); !strings.Contains(strings.Join(args, " "), "mcp-server-everything") {
		t.Fatalf("the tree ends in %q, not in the server", args)
	}
	return s
}

func (s *session) pinTree() {
	table, err := proc.Table()
	s.bed.Check(err)
	for parents := []int{s.host.PID}; len(parents) > 0; parents = parents[1:] {
		for _, info := range table {
			if info.PPID == parents[0] && !info.Gone() {
				s.tree, parents = append(s.tree, s.bed.Pin(info.PID)), append(parents, info.PID)
			}
		}
	}
}

func (s *session) killHost() {
	s.host.Signal(syscall.SIGKILL)
	s.host.Wait()
}

func (s *session) closeClient() {
	s.host.Send("close")
	s.host.ExpectStdout("closed\n")
	s.bed.Check(s.host.Stdin.Close())
}

var endings = map[string]func(*session){
	"host killed":   (*session).killHost,
	"client closed": (*session).closeClient,
}

func TestNothingIsLeft(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			s := connect(t, testbed.Wrap("", npx...))
			if records := s.bed.Records(); len(records) != 1 {
				t.Errorf("the bed's ledger has %v, want one record", records)
			}
			end(s)
			for _, process := range s.tree {
				process.AwaitGone()
			}
			s.host.Finish() // anything started since would hold stderr
			if records := s.bed.Records(); len(records) > 0 {
				t.Errorf("records are left: %v", records)
			}
		})
	}
}

// This is the control: it fails if TestNothingIsLeft would pass without diewith.
func TestServerIsLeftWithoutDiewith(t *testing.T) {
	t.Parallel()
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			s := connect(t, npx)
			if name == "client closed" && !slices.ContainsFunc(s.tree, func(p testbed.Pinned) bool { return p.Name == "sh" }) {
				t.Skip("this system's sh replaces itself with the server, so the SIGTERM that npx passes on reaches it")
			}
			end(s)
			// No event announces that a process is not going to exit.
			time.Sleep(time.Second)
			if s.server.Gone() {
				t.Errorf("the server exited unaided%s", s.host)
			}
		})
	}
}
