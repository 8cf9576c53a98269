package ledger

import (
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestOnATerminalAPIDMeansItsJobAndANameItsRun(t *testing.T) {
	b := newBed(t)
	a := b.startAgent("--name agent", act(twoJobs))
	server, other := a.pin("server"), a.pin("other")
	b.wantExit(b.StartOnTerminal(b.Command(testbed.Diewith(), "stop", itoa(server.PID))).Finish(), 0)
	b.wantGone(server)
	b.wantAlive(other, a.ready[0])
	b.wantExit(b.StartOnTerminal(b.Command(testbed.Diewith(), "stop", "agent")).Finish(), 0)
	b.wantGone(other, a.ready[0])
}
