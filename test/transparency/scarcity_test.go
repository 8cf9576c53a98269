package transparency

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestTooFewDescriptorsGiveARunOrOneLine(t *testing.T) {
	type use struct {
		args []string
		// refusal is the exit status when nothing was started.
		refusal int
		// inherited descriptors fill a limit that would otherwise be ample.
		inherited int
	}
	command := shell("exit 4")
	uses := map[string]use{}
	for name, u := range map[string]use{
		"run":          {args: wrap("", command...), refusal: 125},
		"run with log": {args: wrap("-v --log log --on-stop true", command...), refusal: 125},
		"tini":         {args: append([]string{"./tini", "-vvv", "-p", "SIGTERM", "--"}, command...), refusal: 1},
	} {
		uses[name+", low limit"] = u
		u.inherited = 64
		uses[name+", full table"] = u
	}
	forEach(t, uses, func(t *testing.T, b *testbed.Bed, u use) {
		b.Check(os.Symlink(testbed.Diewith(), b.Dir+"/tini"))
		null, err := os.Open(os.DevNull)
		b.Check(err)
		defer null.Close()
		const stdio, ample = 3, 19
		for free := 2; free <= ample; free++ {
			cmd := b.Command(shell(fmt.Sprintf(`exec 3>&- 4>&-; ulimit -n %d; exec "$@"`, stdio+u.inherited+free), u.args...)...)
			cmd.ExtraFiles = slices.Repeat([]*os.File{null}, u.inherited)
			if result := b.StartCommand(cmd).Finish(); !ranWell(result) && (!lackedDescriptors(result, u.refusal) || free == ample) {
				t.Errorf("%d free: exit status %d; stderr:\n%.300s", free, result.Code, result.Stderr)
			}
		}
	})
}

func TestWatchingMoreProcessesThanThereAreDescriptorsGivesARunOrOneLine(t *testing.T) {
	b := newBed(t)
	const watched = 45
	p := b.Start(act(fmt.Sprintf("times %d [ spawn [ say ready hold ] ] wait", watched))...)
	flags, others := "", p.ExpectN("ready", watched)
	for _, other := range others {
		flags += fmt.Sprintf(" --pid %d", other.PID)
	}
	for limit := watched; limit < watched+16; limit++ {
		result := b.Run(shell(fmt.Sprintf(`ulimit -n %d; exec "$@"`, limit), wrap(flags, shell("exit 4")...)...)...)
		if !ranWell(result) && !lackedDescriptors(result, 125) {
			t.Errorf("ulimit -n %d: exit status %d; stderr:\n%.300s", limit, result.Code, result.Stderr)
		}
	}
	for _, other := range others {
		b.Pin(other.PID).Signal(syscall.SIGKILL)
	}
	p.Finish()
}

// ranWell is true of a run of "exit 4" in which no Go runtime aborted.
func ranWell(result testbed.Result) bool {
	return result.Code == 4 && !strings.Contains(result.Stderr, "goroutine")
}

func lackedDescriptors(result testbed.Result, refusal int) bool {
	return result.Code == refusal && strings.Count(result.Stderr, "\n") == 1 && strings.Contains(result.Stderr, "too many open files")
}
