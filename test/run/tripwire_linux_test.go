package run

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// The kernel would send root's tripwire signal even without CAP_KILL.
func TestProcessReportedAsLeftSurvivesDiewithsExit(t *testing.T) {
	b := newBed(t)
	prefix, otherUser := withoutCapKill(t)
	script := otherUser + ` "$1" 'report USR1 say ready hold' & read line`
	p := b.Start(append(prefix, wrap("--grace 0", shell(script, testbed.Actor())...)...)...)
	left := b.Pin(p.Expect("ready").PID)
	p.Send("")
	p.ExpectStderr("left actor")
	p.Wait()
	left.Signal(syscall.SIGUSR1)
	p.Expect("got-USR1")
}
