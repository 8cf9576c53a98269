package transparency

import (
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestPolicyThatAForkWouldResetReachesTheCommand(t *testing.T) {
	testbed.OnlyLinux(t)
	testbed.RequireRoot(t)
	forEach(t, map[string]string{"real time": "chrt -R -f 10", "a negative nice value": "nice -n -5 chrt -R -b 0"}, func(t *testing.T, b *testbed.Bed, prefix string) {
		testbed.RequireTool(t, "chrt")
		// The command's own policy and nice value, and then its child's.
		command := shell(`chrt -p $$ | cut -d: -f2; cut -d' ' -f19 /proc/$$/stat; sh -c 'chrt -p $$' | cut -d: -f2`)
		direct := b.Run(slices.Concat(strings.Fields(prefix), command)...)
		if direct.Code != 0 {
			t.Skipf("this machine refuses %s: %s", prefix, direct.Stderr)
		}
		if wrapped := b.Run(slices.Concat(strings.Fields(prefix), wrap("", command...))...); wrapped != direct || !strings.Contains(direct.Stdout, "RESET_ON_FORK") {
			t.Errorf("got %+v, want %+v", wrapped, direct)
		}
	})
}
