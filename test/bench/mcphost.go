//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// mcpPackages is where the servers are installed.
const mcpPackages = "test/mcp"

// mcpHost is the least of an MCP host: it has roots, and asks one thing at a time.
type mcpHost struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	answers chan error
	ids     int
}

// connect starts a server through npx, and returns once it has listed its tools.
func (b *bench) connect(w wrapper, server string) (*mcpHost, error) {
	if _, err := os.Stat(mcpPackages + "/node_modules/" + server); err != nil {
		return nil, fmt.Errorf("%w; run: npm ci --prefix %s", err, mcpPackages)
	}
	args := w.wrap("npx", "--offline", "--no-update-notifier", "--no", "--", server)
	h := &mcpHost{cmd: exec.Command(args[0], args[1:]...), answers: make(chan error, 2)}
	h.cmd.Dir, h.cmd.Env = mcpPackages, append(os.Environ(), "HOME="+b.dir)
	in, inErr := h.cmd.StdinPipe()
	out, outErr := h.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, h.cmd.Start()); err != nil {
		return nil, err
	}
	h.in = in
	go h.listen(json.NewDecoder(out), b.dir)
	err := h.ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{"roots":{}},"clientInfo":{"name":"bench","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	if err = errors.Join(err, h.ask("tools/list", "{}")); err != nil {
		h.close()
		return nil, fmt.Errorf("%s: %w", server, err)
	}
	return h, nil
}

func (h *mcpHost) listen(lines *json.Decoder, root string) {
	for {
		var m struct {
			ID, Error json.RawMessage
			Method    string
			Result    struct{ IsError bool }
		}
		switch err := lines.Decode(&m); {
		case err != nil:
			h.answers <- err
			return
		case m.Method == "roots/list":
			fmt.Fprintf(h.in, `{"jsonrpc":"2.0","id":%s,"result":{"roots":[{"uri":"file://%s"}]}}`+"\n", m.ID, root)
		case m.Error != nil || m.Result.IsError:
			h.answers <- fmt.Errorf("the request failed: %s", m.Error)
		case m.Method == "":
			h.answers <- nil
		}
	}
}

func (h *mcpHost) ask(method, params string) error {
	h.ids++
	fmt.Fprintf(h.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", h.ids, method, params)
	select {
	case err := <-h.answers:
		return err
	case <-time.After(patience):
		return fmt.Errorf("no answer to %s", method)
	}
}

// tree lists the process that was started, and its descendants.
func (h *mcpHost) tree() []int {
	pids := []int{h.cmd.Process.Pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, proc.ChildrenAnyhow(pids[i])...)
	}
	return pids
}

func (h *mcpHost) awaitSleep() error {
	for deadline := time.Now().Add(patience); len(h.tree()) > 1; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%q did not go to sleep", h.cmd.Args)
		}
	}
	return nil
}

// close signals the server, which would otherwise wait a minute for its roots.
func (h *mcpHost) close() {
	for _, pid := range h.tree() {
		_ = syscall.Kill(pid, syscall.SIGTERM) // it may have exited
	}
	_ = h.in.Close()
	giveUp := time.AfterFunc(patience, func() { _ = h.cmd.Process.Kill() })
	defer giveUp.Stop()
	_ = h.cmd.Wait() // its status is not what is measured
}
