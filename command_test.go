//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/test/testbed"
)

func TestStartWithoutInitFailsClearly(t *testing.T) {
	if result := testbed.New(t).Run(role("no-init")...); result.Stdout != "true" {
		t.Errorf("the error is not ErrNoInit: %+v", result)
	}
}

func TestEveryShapeDiesWithItsHost(t *testing.T) {
	for _, shape := range testbed.Shapes() {
		if shape.NeedsReaper && testbed.Portable {
			continue
		}
		t.Run(shape.Name, func(t *testing.T) {
			t.Parallel()
			b := testbed.New(t)
			// The leader must not take its empty stdin as a reason to exit.
			script := strings.TrimSuffix(shape.Script, "line") + "hold"
			p := b.Start(role("host", testbed.Act(script)...)...)
			p.ExpectN("ready", shape.Ready)
			b.Pin(p.PID).SignalGroup(syscall.SIGKILL)
			if result := p.Finish(); !strings.Contains(result.Stderr, "; ended ") || len(b.Records()) > 0 {
				t.Errorf("the records are %v%s", b.Records(), p)
			}
		})
	}
}

func TestWrappedCommandKeepsItsStreamsDirectoryEnvironmentAndStatus(t *testing.T) {
	h := newHost(t)
	h.WriteFile("here", "in-dir ", 0o600)
	cmd := exec.Command("sh", "-c", `cat here -; echo "$0 $1 $GREETING"; echo oops >&2; exit 7`, "zero", "a b")
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Env = h.Dir, append(os.Environ(), "GREETING=hello")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("input "), &stdout, &stderr
	h.Check(diewith.Wrap(cmd, diewith.Options{}))
	if err := cmd.Run(); exitCode(err) != 7 || stdout.String() != "in-dir input zero a b hello\n" || stderr.String() != "oops\n" {
		t.Errorf("got %v, %q and %q", err, &stdout, &stderr)
	}
}

func TestWrappedCommandPrintsAsACommandLine(t *testing.T) {
	cmd := exec.Command("/bin/echo", "a", "b")
	if err := diewith.Wrap(cmd, diewith.Options{Name: "files"}); err != nil || cmd.String() != cmd.Path+" -- /bin/echo a b" {
		t.Errorf("got %q and %v", cmd, err)
	}
}

func TestOtherChildrenKeepTheirExitStatuses(t *testing.T) {
	h := newHost(t)
	other := h.plain("exit 9")
	h.Pin(other.Process.Pid).AwaitGone()
	h.start("spawn [ spawn [ say ready hold ] ] hold", diewith.Options{})
	h.Check(h.Shutdown(t.Context()))
	if err := other.Wait(); exitCode(err) != 9 {
		t.Errorf("the other child's status is %v", err)
	}
}

func TestWrapRefusesWhatCannotWork(t *testing.T) {
	wrapped := exec.Command("true")
	if err := diewith.Wrap(wrapped, diewith.Options{}); err != nil {
		t.Fatal(err)
	}
	for phrase, err := range map[string]error{
		"wrapped already":    diewith.Wrap(wrapped, diewith.Options{}),
		"no Path":            diewith.Wrap(&exec.Cmd{}, diewith.Options{}),
		"started already":    diewith.Wrap(&exec.Cmd{Process: &os.Process{}}, diewith.Options{}),
		"regular expression": diewith.Wrap(exec.Command("true"), diewith.Options{Spare: []string{"("}}),
		"stop signal":        diewith.Wrap(exec.Command("true"), diewith.Options{StopSignal: syscall.SIGSTOP}),
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	if err := diewith.Start(exec.Command("no-such-program"), diewith.Options{}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestSetuidHostLendsItsRightsToNoCommand(t *testing.T) {
	testbed.RequireRoot(t)
	b := testbed.New(t)
	args := role("host", "/bin/sh", "-c", "echo started >&2")
	program, err := os.ReadFile(args[0])
	b.Check(err)
	// The copy grants nothing more than being Nobody.
	args[0] = b.WriteFile("setuid", string(program), 0o700)
	b.Check(os.Chown(args[0], testbed.Nobody, testbed.Nobody))
	b.Check(os.Chmod(args[0], 0o500|os.ModeSetuid))
	p := b.Start(args...)
	if result := p.Finish(); result.Code != 1 || !strings.Contains(result.Stderr, "refusing to run setuid") {
		t.Errorf("got %+v", result)
	}
}
