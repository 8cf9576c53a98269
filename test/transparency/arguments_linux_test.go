package transparency

import (
	"slices"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestPID1HidesTheCommandsArguments(t *testing.T) {
	b, command := newBed(t), act("say ready hold", "my-server")
	p := b.StartCommand(b.PID1Command(t, wrap("", command...)...))
	p.Expect("ready")
	wantShownOnce(t, shownBy(p.PID), testbed.Diewith(), command)
}

func TestWitnessShowsNoArguments(t *testing.T) {
	testbed.OnlyNative(t)
	b, command := newBed(t), act("say ready hold", "my-server")
	master, terminal := b.OpenTerminal()
	t.Cleanup(func() { _, _ = master.Close(), terminal.Close() })
	cmd := b.Command(wrap("", command...)...)
	cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	p := b.StartCommand(cmd)
	p.Expect("ready")
	b.Eventually("the witness shows nothing", func() bool { return slices.Contains(shownBy(p.PID), "") })
	wantShownOnce(t, shownBy(p.PID), testbed.Diewith(), command)
}
