package transparency

import (
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// startThroughShell starts a host that runs a line with dash, which unlike bash
// stays as the parent of a lone command. RUN in the line is a wrapped actor, and
// before is a program that the host puts in front of the shell.
func startThroughShell(t *testing.T, b *testbed.Bed, line string, before ...string) (*testbed.Process, testbed.Pinned) {
	t.Helper()
	line = strings.ReplaceAll(line, "RUN", testbed.Diewith()+" -- "+testbed.Quote(act(answering)...))
	p := b.Start(act("launch wait", append(before, testbed.RequireTool(t, "dash"), "-c", line)...)...)
	return p, frontOf(b, p.Expect("ready"))
}

func TestHostBehindALoneShellCommandIsWatched(t *testing.T) {
	forEach(t, map[string]string{
		"plain":            "RUN",
		"with a variable":  "A=1 RUN",
		"through env":      "env A=1 RUN",
		"quoted operators": `RUN 'a; b' "c && d | e" f\;`,
		"with spaces":      "  RUN  ",
		"with exec":        "exec RUN",
	}, func(t *testing.T, b *testbed.Bed, line string) {
		p, _ := startThroughShell(t, b, line)
		p.Signal(syscall.SIGKILL)
		p.Finish()
		p.WantReports("asked")
	})
}

func TestHostBehindTwoLoneShellsIsWatched(t *testing.T) {
	p, _ := startThroughShell(t, newBed(t), `dash -c "RUN"`)
	p.Signal(syscall.SIGKILL)
	p.Finish()
	p.WantReports("asked")
}

func TestLoneShellIsStillWatchedItself(t *testing.T) {
	b := newBed(t)
	p, front := startThroughShell(t, b, "RUN")
	b.Pin(front.PPID).Signal(syscall.SIGKILL)
	p.Finish()
	p.WantReports("asked")
}

// wantShellIsTheLauncher kills the host, which must end nothing, and then the shell.
func wantShellIsTheLauncher(t *testing.T, b *testbed.Bed, p *testbed.Process, front testbed.Pinned) {
	t.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait()
	wantRunning(t, p, front)
	b.Pin(front.PPID).Signal(syscall.SIGKILL)
	p.Expect("asked")
	p.Finish()
}

func TestShellWithALongerScriptIsTheLauncher(t *testing.T) {
	forEach(t, map[string]string{
		"list":        "RUN; echo done",
		"two lines":   "RUN\necho done",
		"and":         "RUN && echo done",
		"pipeline":    "RUN | cat",
		"background":  "RUN & wait",
		"loop":        "for i in 1; do RUN; done",
		"script file": `printf '%s\n' "RUN" >script; exec dash script`,
	}, func(t *testing.T, b *testbed.Bed, line string) {
		p, front := startThroughShell(t, b, line)
		wantShellIsTheLauncher(t, b, p, front)
	})
}

func TestLoneShellUnderNohupIsTheLauncher(t *testing.T) {
	b := newBed(t)
	p, front := startThroughShell(t, b, "RUN", testbed.RequireTool(t, "nohup"))
	wantShellIsTheLauncher(t, b, p, front)
}
