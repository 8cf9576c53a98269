package orphans

import (
	"os"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/test/testbed"
)

func TestAScreenSeesAdoptionAtOnceAndOtherEvidenceSoon(t *testing.T) {
	isolated(t, func(bed) {
		b := bed{testbed.New(t), t} // it looks at the processes of the test's own user
		table := &tree.Table{}
		table.ForShowing = true
		stateOf := func(s started) orphans.State {
			ledger, err := runs.TakeInto(table, func(*ledger.Record) bool { return false })
			b.Check(err)
			trees, err := orphans.Glance(ledger, &inspect.Inspector{})
			b.Check(err)
			for _, tree := range trees {
				if tree.Root().PID == s.PID {
					return tree.State
				}
			}
			return ""
		}
		in, out := b.input(), b.output()
		s := b.start(server{in: in, out: out, launcher: "launch-detached wait"})
		want := func(state orphans.State) {
			t.Helper()
			if got := stateOf(s); got != state {
				t.Errorf("it is %q, want %q", got, state)
			}
		}
		want("")
		s.launcher.Signal(syscall.SIGKILL)
		s.launcher.Wait()
		want(orphans.Detached)
		for _, far := range []*os.File{in.far, out.far} {
			b.Check(far.Close())
		}
		for range 4 {
			stateOf(s)
		}
		want(orphans.Abandoned)
		s.Signal(syscall.SIGKILL)
		s.AwaitGone()
		want("")
	})
}
