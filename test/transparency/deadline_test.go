package transparency

import (
	"syscall"
	"testing"
)

// A process changes its parent as that is killed, and a scan can then miss it.
func TestSIGKILLAfterSIGTERMMissesNobody(t *testing.T) {
	b := newBed(t)
	const script = `trap "" TERM; for i in 1 2 3 4 5 6 7 8; do ( (echo ready >&3; read line <&4); :) & done; ( ("$@"; :); :); wait`
	// The actor is the deepest, and so the last to get SIGTERM.
	for range 8 {
		p := b.Start(wrap("--grace 1h --order all", shell(script, act(stubborn)...)...)...)
		p.ExpectN("ready", 9)
		p.Signal(syscall.SIGTERM)
		p.Expect("got-TERM")
		p.Signal(syscall.SIGKILL)
		p.Finish()
	}
}
