package transparency

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestRunWithNoBootIDIsListedOutside(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	cmd := b.Command(shell(`mount -t proc -o subset=pid proc /proc && exec "$@"`, wrap("--name confined", act(answering)...)...)...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	p := b.StartCommand(cmd)
	p.Expect("ready")
	roundTrip(p, b.Pin(p.PID))
	if result := b.Run(testbed.Diewith(), "ps"); !strings.Contains(result.Stdout, "confined") || len(b.Records()) != 1 {
		t.Errorf("ps said %+v, and the ledger holds %q", result, b.Records())
	}
}

func TestPsWithNoBootIDKeepsTheRecordsOfOthers(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	startSettled(b, wrap("--name outside", act(answering)...)...)
	cmd := b.Command(shell(`mount -t proc -o subset=pid proc /proc && exec "$@" ps`, testbed.Diewith())...)
	cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	if result := b.StartCommand(cmd).Finish(); len(b.Records()) != 1 {
		t.Errorf("ps said %+v, and the ledger holds %q", result, b.Records())
	}
}

func TestRecordOfARunInsideAnEndedPIDNamespaceIsRemoved(t *testing.T) {
	testbed.OnlyNative(t)
	testbed.RequireRoot(t)
	forEach(t, map[string]func(launcher, front testbed.Pinned){
		"launcher's group killed": func(launcher, _ testbed.Pinned) { launcher.SignalGroup(syscall.SIGKILL) },
		"outer diewith crashes": func(launcher, front testbed.Pinned) {
			front.Crash()
			launcher.Signal(syscall.SIGKILL)
		},
	}, func(t *testing.T, b *testbed.Bed, end func(launcher, front testbed.Pinned)) {
		// The inner run is still waiting when its namespace ends.
		p, _, front := startSettled(b, wrap("--contain pidns --grace 0", wrap("--grace 1h", act("report USR2 "+stubborn)...)...)...)
		if records := b.Records(); len(records) == 0 {
			t.Fatal("the runs have no record")
		}
		end(b.Pin(p.PID), front)
		p.Finish()
		b.Eventually("a sweep has emptied the ledger", func() bool {
			b.WantExit(b.Run(testbed.Diewith(), "sweep"), 0)
			return len(b.Records()) == 0
		})
	})
}

func TestRecordOfARunThatCrashedInsideAPIDNamespaceIsRemoved(t *testing.T) {
	testbed.OnlyNative(t)
	testbed.RequireRoot(t)
	b := newBed(t)
	// The outer run needs no SIGKILL, and so has no sign that the inner one has crashed.
	p := b.Start(act("launch wait", wrap("--contain pidns", act("launch hold", wrap("", act(answering)...)...)...)...)...)
	p.Expect("ready")
	outer := onlyChild(b, b.Pin(p.PID))
	inner := onlyChild(b, onlyChild(b, outer.Keeper()))
	roundTrip(p, inner)
	inner.Crash()
	b.Pin(p.PID).SignalGroup(syscall.SIGKILL)
	p.Finish()
	b.WantExit(b.Run(testbed.Diewith(), "sweep"), 0)
	if len(b.Records()) > 0 {
		t.Errorf("records are left: %q", b.Records())
	}
}

// onlyChild finds a process whose reports give the PIDs of another namespace.
func onlyChild(b *testbed.Bed, parent testbed.Pinned) testbed.Pinned {
	table, err := proc.Table()
	b.Check(err)
	return b.Known(table[slices.IndexFunc(table, func(info proc.Info) bool { return info.PPID == parent.PID })])
}
