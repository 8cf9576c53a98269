//go:build linux || darwin || freebsd || openbsd || netbsd

package subreaper_test

import (
	"slices"
	"testing"

	"github.com/diewith/diewith/subreaper"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestDescendantsListsParentsFirstAcrossThreadsAndSessions(t *testing.T) {
	b := testbed.New(t)
	b.Start(testbed.Act("hold")...)
	p := b.Start(testbed.Act("thread [ detach [ spawn [ say ready hold ] hold ] hold ]")...)
	leaf := p.Expect("ready")
	if got, err := subreaper.Descendants(p.PID); err != nil || !slices.Equal(got, []int{leaf.PPID, leaf.PID}) {
		t.Errorf("got %v, %v; want %+v", got, err, leaf)
	}
}
