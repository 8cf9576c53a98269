package programs

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// startTmux starts a server of the bed's own, whose first window is a shell. The
// function that it returns runs a command there, and returns the output.
func startTmux(t *testing.T, b *testbed.Bed) func(args ...string) string {
	t.Helper()
	b.Env = append(b.Env, "HOME="+b.Dir, "TMUX=")
	// The server outlives its client, so it must hold none of the bed's descriptors.
	client := shell(`exec "$@" 3>&- 4>&-`, testbed.RequireTool(t, "tmux"), "-f", "/dev/null", "-S", b.Dir+"/tmux")
	tmux := func(args ...string) string {
		t.Helper()
		result := b.Run(append(slices.Clone(client), args...)...)
		b.WantSilentExit(result, 0)
		return strings.TrimSpace(result.Stdout)
	}
	tmux("new-session", "-d", "bash --norc")
	b.WriteFile("server", tmux("display-message", "-p", "#{pid}"), 0o644)
	pinFromFile(t, b, "server")
	return tmux
}

func TestTmuxPaneKeepsTheShellsDirectory(t *testing.T) {
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		tmux := startTmux(t, b)
		// An answer to a forwarded signal shows that diewith has finished starting.
		command := shell(`trap 'echo $$ >pid' USR1; echo $(ps -o tpgid= -p $$) >leader; while sleep 0.02; do :; done`)
		tmux("send-keys", testbed.Quote(wrapper(command...)...)+" | cat", "Enter")
		pinFromFile(t, b, "leader").Signal(syscall.SIGUSR1)
		pinFromFile(t, b, "pid")
		if got := tmux("display-message", "-p", "#{pane_current_path}"); got != b.Dir {
			t.Errorf("the pane's directory is %q, want %q", got, b.Dir)
		}
	})
}

func TestKillingATmuxWindowEndsARunThatIgnoresSIGHUP(t *testing.T) {
	t.Parallel()
	// The window's shell stays in one, and is replaced by diewith in the other.
	for name, prefix := range map[string]string{"shell stays": "", "exec": "exec "} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			tmux := startTmux(t, b)
			tmux("new-window", "-n", "job", prefix+testbed.Diewith()+" -- nohup "+recordsPID)
			command := pinFromFile(t, b, "pid")
			tmux("kill-window", "-t", "job")
			command.AwaitGone()
		})
	}
}
