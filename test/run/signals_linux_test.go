package run

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/test/testbed"
)

func TestSignalsThatTheRuntimeWithholdsNeverKillDiewith(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGPROF, syscall.SIGPIPE, syscall.SIGXFSZ, 32, 33, 34, 35, 64} {
		t.Run(fmt.Sprint(int(sig)), func(t *testing.T) {
			b := newBed(t)
			p := b.Start(wrap("", shell(`trap 'echo got-USR1 >&3; exec sleep 99' USR1; echo ready $$ $PPID >&3; `+testbed.AwaitTrap)...)...)
			keeper := b.Pin(p.Expect("ready").PPID)
			p.Signal(syscall.SIGUSR1) // once this arrives, both processes have set up
			p.Expect("got-USR1")
			keeper.Signal(sig)
			p.Signal(sig)
			want := 128 + int(sig)
			if !signals.OwnHandler && sig < 35 || ignoredByChildren(b, sig) {
				p.Signal(syscall.SIGTERM)
				want = 143
			}
			wantSilentExit(t, p.Finish(), want)
		})
	}
}

// ignoredByChildren is true of signal 32 under make, for one.
func ignoredByChildren(b *testbed.Bed, sig syscall.Signal) bool {
	var mask uint64
	_, err := fmt.Sscanf(b.Run("grep", "SigIgn", "/proc/self/status").Stdout, "SigIgn: %x", &mask)
	b.Check(err)
	return mask&(1<<(sig-1)) != 0
}

func TestCommandGetsNoSigurgWhileOrphansAreReaped(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	b.Env = append(b.Env, "GOGC=1")
	script := `trap 'echo got-URG >&3' URG; i=0; while [ $i -lt 500 ]; do (true &); i=$((i+1)); done; echo ready >&3; ` + testbed.AwaitTrap
	p := b.Start(wrap("-q", shell(script)...)...)
	p.Expect("ready")
	wantCount(t, p, "got-URG", 0)
	if signals.OwnHandler {
		p.Signal(syscall.SIGURG) // one from outside is the command's
		p.Expect("got-URG")
	}
	p.Signal(syscall.SIGTERM)
	wantSilentExit(t, p.Finish(), 143)
}

func TestParentOutsideThePIDNamespaceIsNoDeath(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	cmd := b.Command(act("say init hold")...)
	cmd.SysProcAttr = testbed.NewNamespace()
	namespace := b.StartCommand(cmd)
	namespace.Expect("init")
	// nsenter forks, so diewith's parent is outside, and /proc is another namespace's.
	enter := []string{testbed.RequireTool(t, "nsenter"), "-t", fmt.Sprint(namespace.PID), "-p"}
	p := b.Start(append(enter, wrap("-q", act("say ready sleep 300ms exit 3")...)...)...)
	wantSilentExit(t, p.Finish(), 3)
}
