package ledger

import (
	"os/exec"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// startOnTerminal gives the command a new controlling terminal.
func (b bed) startOnTerminal(cmd *exec.Cmd) *testbed.Process {
	b.t.Helper()
	master, terminal := b.OpenTerminal()
	b.t.Cleanup(func() { _ = master.Close() })
	defer terminal.Close()
	cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	return b.StartCommand(cmd)
}

func TestSweepOfARunOnATerminalLeavesItsLaunchersGroupAndOtherTerminals(t *testing.T) {
	b := newBed(t)
	command := wrap("", act("spawn [ say ready hold ] say ready hold")...)
	p := b.startOnTerminal(b.Command(act("launch spawn [ say sibling hold ] hold", command...)...))
	r := b.awaitRun(p, p.Expect("launched").PID, 2).crash()
	if r.record.Spawn.Group != p.PID {
		t.Errorf("the command's group is %d, not its launcher's", r.record.Spawn.Group)
	}
	// A tmux server hands the marker to shells that others have asked for.
	cmd := b.Command(act(obedient)...)
	cmd.Env = append(cmd.Env, "DIEWITH_RUNS="+r.record.ID)
	pane := b.Pin(b.startOnTerminal(cmd).Expect("ready").PID)
	launcher, sibling := b.Pin(p.PID), b.Pin(p.Expect("sibling").PID)
	if got := b.onlyRow("sweep"); got.Processes != 2 || len(got.Doubtful) != 1 {
		t.Errorf("sweep said %+v", got)
	}
	b.wantGone(r.ready...)
	b.wantAlive(launcher, sibling, pane)
}
