package mcp

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/inspect"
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
	h.asleep().ask("tools/call", "got")
	h.ExpectN("eof", 2)
	h.asleep().ask("tools/call", "got")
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

func TestAFailedWakeNamesItsCauseAndTheNextCallTriesAgain(t *testing.T) {
	for _, cause := range []string{"it exited with status 3", "command not found"} {
		t.Run(cause, func(t *testing.T) {
			b := newBed(t)
			link := filepath.Join(b.Dir, "server")
			b.Check(os.Symlink(server()[0], link))
			h := openCommand(t, b, b.Command(sleeping("", link)...)).asleep()
			broken := b.WriteFile("broken", "", 0o600)
			mend := func() error { return os.Remove(broken) }
			if cause == "command not found" {
				b.Check(os.Rename(link, broken))
				mend = func() error { return os.Rename(broken, link) }
			}
			h.request("tools/call", "")
			h.expect(`"id":3,"error"`, "could not wake the server", cause)
			b.Check(mend())
			h.ask("tools/call", "got")
			result := h.hangUp().finish(0)
			if !strings.Contains(result.Stderr, cause) {
				t.Errorf("stderr does not say why: %s", result.Stderr)
			}
		})
	}
}

func TestTheWakingCallWaitsForTheServerToLoad(t *testing.T) {
	h := open(t, newBed(t), "", "index")
	h.called()
}

func TestACallThatIsCancelledAtOnceIsNotMade(t *testing.T) {
	h := open(t, newBed(t), "").asleep()
	h.Send(`{"jsonrpc":"2.0","id":"c","method":"tools/call"}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"c"}}`)
	h.ask("prompts/list", "result") // which only a server can answer
	h.hangUp().finish(0)
	if calls := h.Count("call"); calls != 0 {
		t.Errorf("%d calls were made", calls)
	}
}

func TestAServerWithABannerSleeps(t *testing.T) {
	b := newBed(t)
	h := startHost(t, b, b.Command(sleeping("", server("banner")...)...))
	h.request("ping", "")
	h.expect("Server running on stdio")
	h.expect(`"id":1`)
	h.shakeHands().called()
}

func TestAServerThatIsPingedAllTheTimeSleeps(t *testing.T) {
	h := open(t, newBed(t), "")
	h.bed.Eventually("it is put to sleep", func() bool {
		h.ask("ping", `"result":{}`)
		return h.Count("eof") > 0
	})
}

func TestAWakeStartsInTheDirectoryThatNowHasThePath(t *testing.T) {
	b := newBed(t)
	cmd := b.Command(sleeping("", server()...)...)
	cmd.Dir = filepath.Join(b.Dir, "project")
	b.Check(os.Mkdir(cmd.Dir, 0o700))
	h := openCommand(t, b, cmd).asleep()
	b.Check(os.Remove(cmd.Dir))
	b.Check(os.Mkdir(cmd.Dir, 0o700))
	if directory := inspect.Directory(h.called().PID); directory != cmd.Dir {
		t.Errorf("it woke in %q", directory)
	}
}

func TestNoProcessOfDiewithShowsTheServersArguments(t *testing.T) {
	b := newBed(t)
	h := open(t, b, "", "inotify")
	keeper := b.Pin(h.called().PPID)
	for _, pid := range []int{h.PID, keeper.PPID, keeper.PID} {
		args, err := proc.Args(pid)
		b.Check(err)
		if line := strings.Join(args, " "); strings.Contains(line, "inotify") || !strings.Contains(line, "diewith") {
			t.Errorf("process %d shows %q", pid, line)
		}
	}
}

func TestTheRecordSaysWhatASleepSaves(t *testing.T) {
	b := newBed(t)
	saved := func() (total uint64) {
		entries, _, _ := ledger.Read([]string{b.Ledger})
		for _, entry := range entries {
			if entry.Sleep != nil {
				total += entry.Sleep.Saved
			}
		}
		return total
	}
	h := open(t, b, "").asleep()
	asleep := saved()
	h.called()
	awaitState(b, "it has been called")
	if awake := saved(); asleep < 100<<10 || awake != 0 {
		t.Errorf("it saves %d bytes asleep, and %d awake", asleep, awake)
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
		"listen":   "it listens on port",
		"connect":  "it has a network connection",
		"unix":     "it has a connection to another program",
		"watch":    "it watches files",
		"spin":     "it keeps using the processor",
		"churn":    "it keeps starting processes",
		"hide":     "it cannot be examined",
		"lock":     "it holds a lock",
		"append":   "it keeps writing",
		"tempdir":  "its instructions name a temporary directory",
		"fsevents": "it watches files",
	} {
		t.Run(habit, func(t *testing.T) {
			if habit == "fsevents" && testbed.ChosenModel() != testbed.MacOS {
				t.Skip("only macOS has FSEvents")
			}
			if habit == "hide" {
				testbed.KernelLimit(t, "no process hides from its own user", testbed.MacOS)
			}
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
