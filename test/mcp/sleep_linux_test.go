package mcp

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestAnUncalledServerSleepsUntilItIsCalled(t *testing.T) {
	b := newBed(t)
	h := open(t, b, "", "helper", "inotify").asleep()
	if children := proc.ChildrenAnyhow(h.PID); len(children) > 0 || h.Count("eof") != 1 {
		t.Errorf("asleep, diewith has the children %v%s", children, h.Process)
	}
	h.ask("ping", `"result":{}`)
	h.ask("tools/list", "tools")
	if starts := h.Count("start"); starts != 1 {
		t.Errorf("it was started %d times before any call", starts)
	}
	h.called()
	awaitState(b, "it has been called")
	h.hangUp().finish(0)
	if got := strings.Join(h.Reports(), " "); got != "start eof start call eof" {
		t.Errorf("the servers did: %s", got)
	}
}

func TestAStatelessServerSleepsAgain(t *testing.T) {
	h := open(t, newBed(t), "--stateless")
	h.called()
	h.ExpectN("eof", 2)
	h.called()
	h.ExpectN("start", 3)
	h.hangUp().finish(0)
}

func TestTheHostIsToldOfAListThatChangedDuringTheSleep(t *testing.T) {
	b := newBed(t)
	h := open(t, b, "").asleep()
	b.WriteFile("tools", "upgraded", 0o600)
	h.request("tools/call", "")
	h.expect("notifications/tools/list_changed")
	h.expect("got")
	h.ask("tools/list", "upgraded")
}

func TestAFailedWakeNamesItsCause(t *testing.T) {
	for cause, code := range map[string]int{"it exited with status 3": 3, "command not found": 127} {
		t.Run(cause, func(t *testing.T) {
			b := newBed(t)
			link := filepath.Join(b.Dir, "server")
			b.Check(os.Symlink(server()[0], link))
			h := openCommand(t, b, b.Command(sleeping("", link)...)).asleep()
			if b.WriteFile("broken", "", 0o600); code == 127 {
				b.Check(os.Remove(link))
			}
			h.request("tools/call", "")
			h.expect(`"id":3,"error"`, "could not wake the server", cause)
			if result := h.finish(code); !strings.Contains(result.Stderr, cause) {
				t.Errorf("stderr does not say why: %s", result.Stderr)
			}
		})
	}
}

func TestARequestDuringTheStopIsRunOnce(t *testing.T) {
	b := newBed(t)
	h := open(t, b, "", "stubborn")
	first := b.Pin(h.Expect("eof").PID)
	h.request("tools/call", "")
	h.ask("ping", `"result":{}`) // so diewith has read the call
	first.Signal(syscall.SIGKILL)
	h.expect("got", `"id":3`)
	if called := h.Expect("call"); called.PID == first.PID || h.Count("call") != 1 {
		t.Errorf("the call went astray%s", h.Process)
	}
}

func TestAServerThatMayBeAtWorkStaysAwake(t *testing.T) {
	for habit, why := range map[string]string{
		"listen":  "it listens on port",
		"connect": "it has a network connection",
		"unix":    "it has a connection to another program",
		"watch":   "it watches files",
		"spin":    "it keeps using the processor",
		"churn":   "it keeps starting processes",
		"hide":    "it cannot be examined",
	} {
		t.Run(habit, func(t *testing.T) {
			b := newBed(t).AsOrdinaryUser()
			port, err := net.Listen("tcp", "127.0.0.1:0")
			b.Check(err)
			defer func() { b.Check(port.Close()) }()
			daemon, err := net.Listen("unix", filepath.Join(b.Dir, "daemon"))
			b.Check(err)
			defer func() { b.Check(daemon.Close()) }()
			b.Check(os.Chmod(daemon.Addr().String(), 0o666))
			b.Env = append(b.Env, "ADDRESS="+port.Addr().String())
			h := open(t, b, "-v", habit)
			h.ExpectStderr("the server is awake: " + why)
			if h.Count("eof") > 0 {
				t.Error("it was stopped")
			}
		})
	}
}

func TestTheWorkOfADetachedDescendantCounts(t *testing.T) {
	b := newBed(t)
	script := `(setsid "$1" listen stubborn </dev/null >/dev/null &); read go; exec "$1"`
	cmd := b.Command(sleeping("", testbed.Shell(script, server()...)...)...)
	in, feed, err := os.Pipe()
	b.Check(err)
	defer in.Close()
	defer feed.Close()
	cmd.Stdin = in
	p := b.StartCommand(cmd)
	p.Expect("eof")
	_, err = feed.WriteString(`{"method":"notifications/initialized"}` + "\n" + `{"id":1,"method":"initialize"}` + "\n")
	b.Check(err)
	awaitState(b, "it listens on port")
}

func TestAServerWhoseStderrIsTheHostsSocketSleeps(t *testing.T) {
	b := newBed(t)
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	b.Check(err)
	defer syscall.Close(ends[0]) //nolint:errcheck // nothing was written
	stderr := os.NewFile(uintptr(ends[1]), "stderr")
	defer stderr.Close()
	cmd := b.Command(sleeping("", server()...)...)
	cmd.Stderr = stderr
	openCommand(t, b, cmd).asleep().hangUp().finish(0)
}
