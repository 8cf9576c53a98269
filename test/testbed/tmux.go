package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tmux is a terminal emulator of the bed's own, with one window.
type Tmux struct {
	bed    *Bed
	client []string
}

// StartTmux runs a command in a window of that size. The caller requires the tool.
func (b *Bed) StartTmux(width, height int, command ...string) *Tmux {
	b.t.Helper()
	socket := filepath.Join(b.Dir, "tmux.socket")
	config := b.WriteFile("tmux.conf", "set -g status off\nset -g default-shell /bin/sh\nset -s escape-time 0\n", 0o644)
	t := &Tmux{b, []string{"tmux", "-u", "-f", config, "-S", socket}}
	server := b.Start(append(slices.Clone(t.client), "-D")...)
	b.Eventually("tmux listens", func() bool {
		_, err := os.Stat(socket)
		return err == nil && b.Command(append(slices.Clone(t.client), "-N", "start-server")...).Run() == nil
	})
	b.t.Cleanup(func() {
		t.Do("kill-server")
		server.Wait()
	})
	t.Do(append([]string{"new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height)}, command...)...)
	return t
}

// Do runs one of tmux's commands, and returns its output.
func (t *Tmux) Do(args ...string) string {
	t.bed.t.Helper()
	output, err := t.bed.Command(slices.Concat(t.client, args)...).CombinedOutput()
	if err != nil {
		t.bed.t.Fatalf("tmux %q: %v: %s", args, err, output)
	}
	return string(output)
}

// Press sends keys, as tmux names them. Any other word is typed.
func (t *Tmux) Press(keys ...string) {
	t.bed.t.Helper()
	t.Do(append([]string{"send-keys"}, keys...)...)
}

// Await returns the window's text once that satisfies holds.
func (t *Tmux) Await(what string, holds func(shown string) bool) string {
	t.bed.t.Helper()
	for deadline := time.Now().Add(t.bed.Patience); ; time.Sleep(25 * time.Millisecond) {
		shown := t.Do("capture-pane", "-p")
		if holds(shown) {
			return shown
		}
		if time.Now().After(deadline) {
			t.bed.t.Fatalf("gave up waiting for %s on this screen:\n%s", what, shown)
		}
	}
}

// See returns the window's text once that has all of the phrases.
func (t *Tmux) See(phrases ...string) string {
	t.bed.t.Helper()
	return t.Await(strconv.Quote(strings.Join(phrases, ", ")), func(shown string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(shown, phrase) })
	})
}
