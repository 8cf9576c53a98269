package mcp

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

// host plays a host, line by line, to test/mcp/server under mcp run --sleep.
type host struct {
	*testbed.Process
	t   *testing.T
	bed *testbed.Bed
	// out is the server's stdout, which is read only when the test says so.
	pipe *os.File
	out  *bufio.Reader
	ids  int
}

// newBed makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	requireSleep(t)
	t.Parallel()
	return testbed.New(t)
}

func requireSleep(t *testing.T) {
	t.Helper()
	testbed.KernelLimit(t, "it does not show what a process does", testbed.OpenBSD)
}

func sleeping(flags string, command ...string) []string {
	return slices.Concat([]string{testbed.Diewith(), "mcp", "run", "--sleep", "100ms"}, strings.Fields(flags), []string{"--"}, command)
}

func server(habits ...string) []string {
	return append([]string{testbed.Program("mcp-server", "test/mcp/server")}, habits...)
}

// open starts the server, and gets as far as a host does before any call.
func open(t *testing.T, b *testbed.Bed, flags string, habits ...string) *host {
	t.Helper()
	return openCommand(t, b, b.Command(sleeping(flags, server(habits...)...)...))
}

func openCommand(t *testing.T, b *testbed.Bed, cmd *exec.Cmd) *host {
	t.Helper()
	return startHost(t, b, cmd).shakeHands()
}

func startHost(t *testing.T, b *testbed.Bed, cmd *exec.Cmd) *host {
	t.Helper()
	ours, theirs, err := os.Pipe()
	b.Check(err)
	defer theirs.Close()
	t.Cleanup(func() { _ = ours.Close() })
	cmd.Stdout = theirs
	return &host{Process: b.StartCommand(cmd), t: t, bed: b, pipe: ours, out: bufio.NewReaderSize(ours, 64<<10)}
}

func (h *host) shakeHands() *host {
	h.t.Helper()
	h.ask("initialize", "2025-11-25")
	h.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	h.ask("tools/list", "tools")
	return h
}

func (h *host) request(method, params string) {
	h.t.Helper()
	h.ids++
	h.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, h.ids, method, params))
}

// expect reads a line, which must have all of the words.
func (h *host) expect(words ...string) {
	h.t.Helper()
	h.bed.Check(h.pipe.SetReadDeadline(time.Now().Add(h.bed.Patience)))
	line, err := h.out.ReadString('\n')
	if err != nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
		h.t.Fatalf("got %.300q (%v), want %q%s", line, err, words, h.Process)
	}
}

func (h *host) ask(method, want string) {
	h.t.Helper()
	h.request(method, "")
	h.expect(want, fmt.Sprintf(`"id":%d`, h.ids))
}

// awaitState waits for the ledger to say why the server is awake, or for "" that it sleeps.
func awaitState(b *testbed.Bed, why string) {
	b.Eventually(fmt.Sprintf("the server's state is %q", why), func() bool {
		entries, _, _ := ledger.Read([]string{b.Ledger})
		return slices.ContainsFunc(entries, func(e ledger.Entry) bool {
			return e.Sleep != nil && e.Sleep.Asleep == (why == "") && strings.HasPrefix(e.Sleep.Why, why)
		})
	})
}

func (h *host) asleep() *host {
	awaitState(h.bed, "")
	return h
}

// called wakes a server that has slept, and returns the new one.
func (h *host) called() testbed.Pinned {
	h.t.Helper()
	h.asleep().ask("tools/call", "got")
	return h.bed.Pin(h.Expect("call").PID)
}

// finish waits for every process to be gone, and checks the exit status and the ledger.
func (h *host) finish(code int) testbed.Result {
	h.t.Helper()
	result := h.Finish()
	if result.Code != code {
		h.t.Errorf("the exit status is %d, want %d%s", result.Code, code, h.Process)
	}
	if result.Signal != 0 {
		h.bed.Run(testbed.Diewith(), "ps") // which clears up after a killed diewith
	}
	if records := h.bed.Records(); len(records) > 0 {
		h.t.Errorf("records are left: %v", records)
	}
	return result
}

func (h *host) hangUp() *host {
	h.bed.Check(h.Stdin.Close())
	return h
}
