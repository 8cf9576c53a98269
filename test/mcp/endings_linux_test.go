package mcp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// asleepAndAwake runs a body on a sleeping server, and on one that has woken. Each
// has a helper, and the second is gone only if something ends it.
func asleepAndAwake(t *testing.T, body func(t *testing.T, start starter, awake bool)) {
	t.Parallel()
	for state, awake := range map[string]bool{"asleep": false, "awake": true} {
		t.Run(state, func(t *testing.T) {
			body(t, func(b *testbed.Bed, flags string, launcher ...string) *host {
				h := openCommand(t, b, b.Command(slices.Concat(launcher, sleeping(flags, server("helper")...))...))
				h.asleep()
				if awake {
					h.request("tools/call", `"stall":true`)
					h.expect("got")
				}
				return h
			}, awake)
		})
	}
}

type starter = func(b *testbed.Bed, flags string, launcher ...string) *host

func TestSIGKILLToTheProxyLeavesNothing(t *testing.T) {
	asleepAndAwake(t, func(t *testing.T, start starter, _ bool) {
		h := start(newBed(t), "")
		// A daemon that has overwritten its environment is no reason to keep the proxy's record.
		stranger := h.bed.Command(testbed.Act("say ready hold")...)
		stranger.Env = []string{"a title"}
		h.bed.StartCommand(stranger).Expect("ready")
		h.bed.Pin(h.PID).SignalGroup(syscall.SIGKILL)
		h.finish(-1)
	})
}

func TestSIGKILLToTheFrontOrTheKeeperLeavesNothing(t *testing.T) {
	for victim, code := range map[string]int{"front": 137, "keeper": 143} {
		t.Run(victim, func(t *testing.T) {
			b := newBed(t)
			h := open(t, b, "", "helper")
			target := b.Pin(b.Pin(h.called().PPID).PPID)
			if victim == "keeper" {
				target = target.Keeper()
			}
			h.request("tools/call", `"stall":true`)
			h.expect("got")
			target.Signal(syscall.SIGKILL)
			if testbed.Portable && victim == "keeper" {
				code = 137 // with no subreaper, the server's status is lost
			}
			h.finish(code)
		})
	}
}

func TestTheDeathOfTheHostLeavesNothing(t *testing.T) {
	asleepAndAwake(t, func(t *testing.T, start starter, _ bool) {
		// The test keeps the pipes open, so only the death itself can be noticed.
		h := start(newBed(t), "", testbed.Shell(`"$@"; :`)...)
		h.Signal(syscall.SIGKILL)
		h.finish(-1)
	})
}

func TestSIGTERMEndsEither(t *testing.T) {
	asleepAndAwake(t, func(t *testing.T, start starter, _ bool) {
		h := start(newBed(t), "")
		h.Signal(syscall.SIGTERM)
		h.finish(143)
	})
}

func TestSIGTERMEndsAWakingThatIsSuspended(t *testing.T) {
	b := newBed(t)
	h := open(t, b, "")
	front := b.Pin(b.Pin(h.called().PPID).PPID)
	front.Signal(syscall.SIGSTOP) // as Ctrl-Z at the host's terminal would
	front.AwaitStopped(true)
	h.Signal(syscall.SIGTERM)
	h.finish(143)
}

func TestPsShowsAndStopEndsEither(t *testing.T) {
	asleepAndAwake(t, func(t *testing.T, start starter, awake bool) {
		b := newBed(t)
		h := start(b, "--name notes")
		why, words := "", "asleep for"
		if awake {
			why = "it has been called; --stateless may let it sleep"
			words = "awake: " + why
		}
		awaitState(b, why)
		var rows []struct {
			Name  string
			Sleep struct {
				Asleep     bool
				Since, Why string
			}
		}
		b.Check(json.Unmarshal([]byte(b.Run(testbed.Diewith(), "ps", "--json").Stdout), &rows))
		if len(rows) != 1 || rows[0].Name != "notes" || rows[0].Sleep.Asleep == awake || rows[0].Sleep.Why != why || rows[0].Sleep.Since == "" {
			t.Errorf("ps gives %+v", rows)
		}
		if table := b.Run(testbed.Diewith(), "ps").Stdout; !strings.Contains(table, words) || strings.Contains(table, "mcp-server helper") != awake {
			t.Errorf("ps should show %q, and the command only while it runs:\n%s", words, table)
		}
		if result := b.Run(testbed.Diewith(), "stop", "notes"); result.Code != 0 || (result.Stdout == "ended notes, whose server was asleep\n") == awake {
			t.Errorf("stop: %+v", result)
		}
		h.finish(143)
	})
}

func TestReplaceEndsEither(t *testing.T) {
	asleepAndAwake(t, func(t *testing.T, start starter, _ bool) {
		b := newBed(t)
		earlier := start(b, "--name notes")
		later := open(t, b, "--name notes --replace")
		if result := earlier.Finish(); result.Code != 143 {
			t.Errorf("the earlier run: %+v", result)
		}
		later.called()
		later.hangUp().finish(0)
	})
}

func TestTheTimeoutRunsThroughASleep(t *testing.T) {
	requireSleep(t)
	b := testbed.New(t)
	// No answer is waited for, so it holds whether or not there was time to fall asleep.
	p := b.Start(sleeping("--timeout 1.5", server()...)...)
	p.Send(`{"id":1,"method":"initialize"}` + "\n" + `{"method":"notifications/initialized"}`)
	t.Parallel() // only now, so that other tests run during the wait
	if result := p.Finish(); result.Code != 124 || !strings.Contains(result.Stderr, "timed out after 1.5s") || len(b.Records()) > 0 {
		t.Errorf("got %+v, and the records %v", result, b.Records())
	}
}

func TestOnStopRunsAfterEachWaking(t *testing.T) {
	b := newBed(t)
	b.WriteFile("hook", "echo ran >>log", 0o700)
	h := open(t, b, "--on-stop ./hook")
	h.called()
	h.hangUp().finish(0)
	if log, _ := os.ReadFile(filepath.Join(b.Dir, "log")); string(log) != "ran\nran\n" {
		t.Errorf("the hook wrote %q", log)
	}
}

func TestWhatCannotGoWithSleepIsRefused(t *testing.T) {
	b := newBed(t)
	ran := testbed.Shell("echo ran")
	for words, args := range map[string][]string{
		"--status-fd describes one start": sleeping("--status-fd 3", ran...),
		"SIGTERM is how":                  sleeping("--pass TERM", ran...),
		"needs --sleep":                   sleeping("--sleep 0 --stateless", ran...),
		"not a duration":                  sleeping("--sleep soon", ran...),
		"in a container":                  sleeping("", "./podman", "run", "-i", "image"),
	} {
		if result := b.Run(args...); result.Code != 2 || result.Stdout != "" || !strings.Contains(result.Stderr, words) {
			t.Errorf("%q: %+v, want %q", args, result, words)
		}
	}
}

func TestSleepIsRefusedWhereTheEvidenceCannotBeRead(t *testing.T) {
	t.Parallel()
	b, args, words := testbed.New(t), sleeping("", testbed.Shell("echo ran")...), "process table"
	if testbed.ChosenModel() != testbed.OpenBSD {
		testbed.RequireRoot(t)
		hide := testbed.Shell(`mount -t tmpfs none /proc && exec "$@"`, args...)
		args = append([]string{testbed.RequireTool(t, "unshare"), "--mount"}, hide...)
	}
	if result := b.Run(args...); result.Code != 125 || result.Stdout != "" || !strings.Contains(result.Stderr, words) {
		t.Errorf("got %+v, want a refusal about %q", result, words)
	}
}
