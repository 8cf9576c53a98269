package orphans

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

func TestEmptyListIsSaid(t *testing.T) {
	isolated(t, func(b bed) {
		b.wantListed()
		b.wantExit(b.orphans(""), 0, "no orphans found\n")
		b.wantExit(b.orphans("--end"), 0, "no orphans found\n")
	})
}

func TestRowDescribesTheWholeTree(t *testing.T) {
	isolated(t, func(b bed) {
		s, port := b.serve(server{in: b.input().broken(), out: b.output().broken(), program: shell("("+busyThenReady+"); :", testbed.Actor(), "two words", "")})
		got := b.wantRow("", s.PID, "abandoned")
		if got.Processes != 2 || got.Memory < 1<<20 || got.CPU <= 0 || got.Age <= 0 || got.Cwd != b.Dir || len(got.Ports) != 1 || itoa(got.Ports[0]) != port ||
			!strings.HasPrefix(got.Command, "/bin/sh -c '(actor=") || !strings.HasSuffix(got.Command, " 'two words' ''") || got.Ended {
			t.Errorf("the row is %+v", got)
		}
		b.wantExit(b.orphans(""), 0, " "+port+" ", got.Command+"\n", "in "+b.Dir+": it was adopted by ")
	})
}

func (b bed) onTerminal(width int, args []string) string {
	b.t.Helper()
	terminal, cmd := b.terminal(), b.Command(args...)
	b.Check(unix.IoctlSetWinsize(int(terminal.near.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: uint16(width)}))
	cmd.Stdout = terminal.near
	p := b.StartCommand(cmd)
	b.Check(terminal.near.Close())
	screen, _ := io.ReadAll(terminal.far) // a terminal ends with EIO
	b.wantExit(p.Finish(), 0)
	return strings.ReplaceAll(string(screen), "\r\n", "\n")
}

func TestTableFitsTheTerminal(t *testing.T) {
	isolated(t, func(b bed) {
		dir := filepath.Join(b.Dir, strings.Repeat("目录", 30))
		b.Check(os.Mkdir(dir, 0o755))
		s := b.abandon(shell(`cd "$1" && shift && exec "$@"`, append([]string{dir}, act(obedient, strings.Repeat("引数 ", 60), "server.js")...)...)...)
		b.start(server{in: b.null(), out: b.output().broken()})
		for _, width := range []int{10, 41, 80, 133} {
			screen := b.onTerminal(width, command(""))
			for line := range strings.Lines(screen) {
				if uniseg.StringWidth(strings.TrimSuffix(line, "\n")) > width {
					t.Errorf("this is wider than %d: %s", width, line)
				}
			}
			if width > 40 {
				b.wantPhrases(screen, "\n"+itoa(s.PID)+" ", "abandoned: 1 tree", "suspect: 1 tree", "server.js\n")
			}
		}
	})
}

func TestTextFromProcessesStaysText(t *testing.T) {
	isolated(t, func(b bed) {
		const odd = "a\x1b[2J\r\nb\x7f\u009b\u202e\xff"
		dir := filepath.Join(b.Dir, odd)
		b.Check(os.Mkdir(dir, 0o755))
		s := b.abandon(shell(`cd "$1" && shift && exec "$@"`, append([]string{dir}, act("name a%1B%0D%0Ab spawn [ say ready hold ] hold", odd)...)...)...)
		for _, args := range []string{"", "--json", itoa(s.ready[0].PID), "--end --yes"} {
			output := b.orphans(args).Stdout
			if !strings.Contains(output, `\r\nb`) || strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
				t.Errorf("orphans %s printed %q", args, output)
			}
		}
	})
}
