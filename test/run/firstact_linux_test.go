package run

import (
	"os/exec"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// outrunning gives the command a real-time priority on the one processor that it shares
// with its keeper. The keeper then does nothing from the exec until the command waits.
// The script has the front's PID as $1.
func outrunning(t *testing.T, flags, script string) []string {
	testbed.OnlyNative(t)
	chrt, taskset := testbed.RequireTool(t, "chrt"), testbed.RequireTool(t, "taskset")
	if output, err := exec.Command(chrt, "-f", "1", "true").CombinedOutput(); err != nil {
		testbed.Unavailable(t, "needs a real-time priority: %s", output)
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	processor := 0
	for !allowed.IsSet(processor) {
		processor++
	}
	prefix := []string{taskset, "-c", strconv.Itoa(processor), chrt, "--reset-on-fork", "-f", "1"}
	return shell(`exec "$@" $$`, append(prefix, wrap(flags, shell(script)...)...)...)
}

func TestCommandWhoseFirstActKillsTheKeeperKeepsItsStatusAndOnStop(t *testing.T) {
	b := newBed(t)
	result := b.Run(outrunning(t, "--on-stop >stopped", `kill -9 $PPID; exit 7`)...)
	b.WantExit(result, 7, "keeper")
	b.WantFile("stopped", "")
}

func TestCommandWhoseFirstActKillsBothIsKilled(t *testing.T) {
	b := newBed(t)
	p := b.Start(outrunning(t, "", `kill -9 $1 $PPID; read line`)...)
	if !p.GoneWithin(b.Patience) {
		t.Errorf("the command is still running%s", p)
	}
}
