//go:build !model

package proc

import "testing"

func TestTableLeavesOutAProcessBornAfterTheListing(t *testing.T) {
	older := start(t, command(t, "idle"))
	listed := present()
	eventually(t, "the clock's next tick", func() bool { return present() > listed })
	successor := start(t, command(t, "idle"))
	if table := readListed([]int{older, successor}, listed); len(table) != 1 || table[0].PID != older {
		t.Errorf("the table is %+v, want process %d alone", table, older)
	}
}
