package ledger

import (
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestStopAsksOnATerminalWhetherToEndTheJobOrTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		reply            string
		code             int
		jobEnds, runEnds bool
	}{
		"job": {"j\n", 0, true, false}, "run": {"R\n", 0, true, true},
		"nothing": {"\n", 1, false, false}, "yes is no answer": {"y\n", 1, false, false}, "EOF": {"\x04", 1, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			a := b.startAgent("--name agent", act(twoJobs))
			npm, server, other, _ := a.pin("npm"), a.pin("server"), a.pin("other"), a.pin("helper")
			screen := b.StartOnTerminal(b.Command(testbed.Diewith(), "stop", numeric(server)))
			screen.See("[j/r/N]")
			b.wantMatch(screen.Shown(), `the job +`+itoa(npm.PID)+` +2 .*\nthe run +`+itoa(a.ready[0].PID)+` +5 `)
			screen.Type(c.reply)
			if b.wantExit(screen.Finish(), c.code); server.Gone() != c.jobEnds || other.Gone() != c.runEnds {
				t.Errorf("want the job gone: %t, and the run: %t%s", c.jobEnds, c.runEnds, screen)
			}
		})
	}
}

func TestStopDoesNotAskWhenTheRunIsNamedOrItsOutputIsRedirected(t *testing.T) {
	for name, script := range map[string]string{"named": `"$1" stop agent`, "redirected": `"$1" stop "$2" >/dev/null`} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			a := b.startAgent("--name agent", act(twoJobs))
			b.wantExit(b.StartOnTerminal(b.Command(shell(script, testbed.Diewith(), numeric(a.pin("server")))...)).Finish(), 0)
			b.wantGone(a.ready[0])
		})
	}
}
