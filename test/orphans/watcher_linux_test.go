package orphans

import (
	"os"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestWatcherSeesAdoptionAtOnceAndOtherEvidenceSoon(t *testing.T) {
	isolated(t, func(bed) {
		b := bed{testbed.New(t), t} // it looks at the processes of the test's own user
		var watcher orphans.Watcher
		stateOf := func(s started) orphans.State {
			table, err := proc.Table()
			b.Check(err)
			trees, err := watcher.Leftovers(table, &runs.Survey{}, &inspect.Inspector{})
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
