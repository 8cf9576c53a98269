package inits

import (
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// enter starts a program in a container, as docker exec does: its parent stays outside.
func enter(t *testing.T, b *testbed.Bed, container *testbed.Process, args ...string) *testbed.Process {
	t.Helper()
	testbed.RequireRoot(t)
	nsenter := []string{testbed.RequireTool(t, "nsenter"), "--target", strconv.Itoa(container.PID), "--pid"}
	visitor := b.Start(slices.Concat(nsenter, args)...)
	visitor.Expect("ready")
	return visitor
}

const slowToFinish = "on TERM [ sleep 300ms say finished exit 0 ] say ready hold"

func TestProcessThatEnteredTheContainerIsStoppedGracefully(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags   string
		stopped bool
	}{
		"the container is stopped": {"", true},
		"everyone at once":         {"--order all", true},
		"the command exits":        {"--grace 1m", false},
		"it is no leak":            {"--grace 1m --fail-on-leak", false},
		"it is not waited for":     {"--grace 1m --wait-all", false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			p := asPID1(t, b)(wrap(c.flags, act("on TERM [ exit 0 ] say ready line")...)...)
			p.Expect("ready")
			visitor := enter(t, b, p, act("spawn [ "+slowToFinish+" ] "+slowToFinish)...)
			visitor.Expect("ready")
			if c.stopped {
				p.Signal(syscall.SIGTERM)
			} else {
				p.Send("")
			}
			b.WantSilentExit(p.Finish(), 0)
			visitor.Finish()
			visitor.WantReports("finished", "finished")
		})
	}
}

func TestProcessThatEnteredTheContainerIsKilledAtTheDeadline(t *testing.T) {
	b := newBed(t)
	p := asPID1(t, b)(wrap("--grace 200ms", act("say ready line exit 4")...)...)
	p.Expect("ready")
	enter(t, b, p, act("ignore TERM say ready hold")...)
	p.Send("")
	b.WantExit(p.Finish(), 4)
}

func TestShellThatEnteredTheContainerDoesNotHoldItUp(t *testing.T) {
	b := newBed(t)
	p := asPID1(t, b)(wrap("", act("on TERM [ exit 4 ] say ready hold")...)...)
	p.Expect("ready")
	master, terminal := b.OpenTerminal()
	t.Cleanup(func() { _, _ = master.Close(), terminal.Close() })
	enter(t, b, p, shell(`exec setsid --ctty "$@" <`+terminal.Name(), act("ignore TERM say ready hold")...)...)
	p.Signal(syscall.SIGTERM)
	b.WantExit(p.Finish(), 4, "SIGKILL was needed for actor")
}
