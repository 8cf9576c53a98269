package mcpconfig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// wrappedLine has wrap write an entry for a command, and returns what a host would run.
func (h *home) wrappedLine(flags string, command ...string) []string {
	h.t.Helper()
	content, err := json.Marshal(map[string]any{"mcpServers": map[string]any{"s": map[string]any{"command": command[0], "args": command[1:]}}})
	h.Check(err)
	h.write(cursorFile, string(content))
	h.mcp("wrap --yes "+flags, 0)
	return h.entryLine("s")
}

func (h *home) entryLine(name string) []string {
	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	h.Check(json.Unmarshal([]byte(h.read(cursorFile)), &config))
	return append([]string{config.Servers[name].Command}, config.Servers[name].Args...)
}

func TestServerEndsWhenALiveHostOnlyClosesItsPipes(t *testing.T) {
	h := newHome(t)
	// A short grace period does not cut the server's own time short.
	p := h.Start(h.wrappedLine("--grace 0.1", testbed.Act("report TERM detach [ say ready hold ] say ready hold")...)...)
	p.ExpectN("ready", 2)
	closed := time.Now()
	h.Check(p.Stdin.Close())
	p.Expect("got-TERM")
	if waited := time.Since(closed); waited < 5*time.Second {
		t.Errorf("the server had only %s to exit unaided", waited)
	}
	h.WantExit(p.Finish(), 137, "descriptor 0 was closed")
}

func TestServerGetsItsStreamsUntouchedWhateverTheyAre(t *testing.T) {
	h := newHome(t)
	const bytes = "\x00\xff\r\nno line break"
	h.write("input", bytes)
	line := h.wrappedLine("", testbed.Shell("cat; exit 7")...)
	for script, want := range map[string]string{`cat input | "$@"`: bytes, `"$@" <input`: bytes, `"$@" </dev/null`: ""} {
		result := h.Run(testbed.Shell(script, line...)...)
		h.WantSilentExit(result, 7)
		if result.Stdout != want {
			t.Errorf("%s gives %q", script, result.Stdout)
		}
	}
	// The flags' own messages come from the other of the two ways in.
	h.mcp("run --grace soon -- true", 2, "--grace")
	h.mcp("run --grace 1 no-such-server", 127)
}

func TestDaemonThatAnotherSessionUsesIsSparedUnlessThatIsTurnedOff(t *testing.T) {
	testbed.KernelLimit(t, "it tells only root who is at the other end of a socket", testbed.OpenBSD)
	for flags, spared := range map[string]bool{"": true, "--spare-in-use=0": false} {
		t.Run(flags, func(t *testing.T) {
			h := newHome(t)
			p := h.Start(h.wrappedLine(flags, testbed.Act("detach [ listen socket say listening accept say ready hold ] line")...)...)
			p.Expect("listening")
			h.Start(testbed.Act("connect socket hold")...)
			daemon := h.Pin(p.Expect("ready").PID)
			p.Send("")
			p.Wait()
			if daemon.Gone() == spared {
				t.Errorf("the daemon is gone: %v%s", daemon.Gone(), p)
			}
		})
	}
}

func TestEntryInTheReleasedFormStillRuns(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, `{"mcpServers": {"s": {"command": "`+testbed.Diewith()+`", "args": ["--name", "s", "--scope", "cursor", "--", "echo", "hello"]}}}`)
	h.expectStates("", "wrapped")
	if result := h.Run(h.entryLine("s")...); result.Stdout != "hello\n" {
		t.Errorf("%+v", result)
	}
}

// flagsOf returns what stands between mcp run and the server's program.
func (h *home) flagsOf(name string) string {
	line := strings.Join(h.entryLine(name), " ")
	_, line, found := strings.Cut(line, " mcp run --name "+name+" --scope cursor")
	if !found {
		h.t.Fatalf("%s is not wrapped as usual: %q", name, h.entryLine(name))
	}
	flags, _, _ := strings.Cut(line, " -- ")
	return strings.TrimSpace(flags)
}

func TestWrapWritesTheRunsFlags(t *testing.T) {
	h := newHome(t)
	h.Env = append(h.Env, "DIEWITH_TIMEOUT=1h") // this shell's, and not the entry's
	h.write(cursorFile, oneServer)
	dir, err := filepath.EvalSymlinks(h.Dir)
	h.Check(err)
	for _, step := range [][2]string{
		{"--grace 10 --spare a -v", "--grace 10 --spare a --verbose"},
		{"", "--grace 10 --spare a --verbose"},
		{"--spare=-b --spare a --grace=2 -q", "--grace 2 --spare a --quiet --spare=-b"},
		{"--spare-in-use=false --log x.log", "--grace 2 --spare a --quiet --spare=-b --spare-in-use=0 --log " + dir + "/x.log"},
		{"--spare-in-use", "--grace 2 --spare a --quiet --spare=-b --spare-in-use --log " + dir + "/x.log"},
	} {
		h.mcp("wrap --yes "+step[0], 0)
		h.mcp("wrap --yes "+step[0], 0, "nothing to wrap")
		if got := h.flagsOf("s"); got != step[1] {
			t.Errorf("after wrap %s, the flags are %q, want %q", step[0], got, step[1])
		}
	}
	h.mcp("unwrap --yes", 0)
	h.expectContent(cursorFile, oneServer)
}

func TestWrapWritesLimits(t *testing.T) {
	testbed.OnlyLinux(t)
	h := newHome(t)
	line := h.wrappedLine("--max-memory 2G --max-processes 50", "echo", "hello")
	if result := h.Run(line...); h.flagsOf("s") != "--max-memory 2G --max-processes 50" || result.Stdout != "hello\n" {
		t.Errorf("%q gives %+v", line, result)
	}
}

func TestWrapTurnsSleepOnAndOff(t *testing.T) {
	testbed.OnlyLinux(t)
	h := newHome(t)
	original := servers(entry("s", "a b"), entry("boxed", "docker run -i image"))
	h.write(cursorFile, original)
	h.mcp("wrap --yes --stateless", 125, "needs --sleep")
	h.expectContent(cursorFile, original)
	h.mcp("wrap --dry-run --sleep 5m", 0, "boxed gets no --sleep")
	for _, step := range [][2]string{
		{"--sleep 5m", "--sleep 5m"}, {"--stateless", "--sleep 5m --stateless"}, {"--sleep 1h", "--sleep 1h --stateless"}, {"--sleep 0", ""},
	} {
		h.mcp("wrap --yes "+step[0], 0)
		if got := h.flagsOf("s"); got != step[1] || h.flagsOf("boxed") != "" {
			t.Errorf("after wrap %s, the flags are %q, and the container's %q", step[0], got, h.flagsOf("boxed"))
		}
	}
	h.mcp("unwrap --yes", 0)
	h.expectContent(cursorFile, original)
}

func TestWrapRefusesFlagsThatWouldBreakAServer(t *testing.T) {
	h := newHome(t)
	h.write(cursorFile, oneServer)
	h.mcp("wrap --yes --grace soon", 2, "--grace")
	h.mcp("wrap --yes --ppid 1", 2, "--ppid: it cannot go in a config")
	h.mcp("wrap --yes --no-parent", 2, "would outlive its host")
	h.mcp("wrap --yes --spare (", 125, "a server would not start", "regular expression")
	h.expectContent(cursorFile, oneServer)

	h.mcp("wrap --yes --spare a --on-stop >ran", 0)
	wrapped := h.read(cursorFile)
	h.mcp("wrap --yes --contain pidns", 125, "cannot spare")
	h.expectContent(cursorFile, wrapped)
	if _, err := os.Stat(h.path("ran")); err == nil {
		t.Error("trying the flags ran --on-stop")
	}
}

func TestUpgradeDoesNotCountOnAnotherDiewith(t *testing.T) {
	h := newHome(t)
	h.Check(os.Mkdir(h.path("old"), 0o755))
	old := h.WriteFile("old/diewith", "#!/bin/sh\n", 0o755)
	h.write(cursorFile, `{"mcpServers": {"s": {"command": "`+old+`", "args": ["--name", "s", "--scope", "cursor", "--grace", "9", "--", "a"]}}}`)
	h.mcp("wrap --yes", 0)
	if line := h.entryLine("s"); line[0] != testbed.Diewith() || h.flagsOf("s") != "--grace 9" {
		t.Errorf("the entry is %q", line)
	}
}
