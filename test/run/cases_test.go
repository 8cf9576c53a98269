package run

import (
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// variant is a way to run the 40 cases.
type variant struct {
	flags string
	// setup is a script that the launcher plays first.
	setup    string
	ordinary bool
	// noReaper leaves out the shapes that need a subreaper.
	noReaper bool
}

func (v variant) runCases(t *testing.T) {
	t.Helper()
	t.Parallel()
	for _, shape := range testbed.Shapes() {
		if shape.NeedsReaper && (testbed.Portable || v.noReaper) {
			continue
		}
		for _, way := range testbed.Ways() {
			t.Run(shape.Name+"/"+string(way), func(t *testing.T) {
				b := newBed(t)
				if v.ordinary {
					b.AsOrdinaryUser()
				}
				// That way's SIGKILL must come while the grace period still runs.
				flags := v.flags + " --grace 200ms"
				if way == testbed.TermThenKill {
					flags = v.flags
				}
				if result := b.RunCase(v.setup, wrap(flags), shape, way); result.Stdout != "" {
					t.Errorf("stdout is not empty: %q", result.Stdout)
				}
				wantNoRecords(t, b)
			})
		}
	}
}

func TestEveryShapeEndsUnderEveryWayAsRoot(t *testing.T) {
	testbed.RequireRoot(t)
	variant{}.runCases(t)
}

func TestEveryShapeEndsUnderEveryWayAsOrdinaryUser(t *testing.T) {
	variant{ordinary: true}.runCases(t)
}
