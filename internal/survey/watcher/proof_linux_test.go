package watcher

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) {
	if code, served := Serve(os.Args); served {
		os.Exit(code)
	}
	testbed.Main(m)
}

// testbed fails the run if one of the proof's processes or descriptors is left.
func TestProofPassesAndNamesAWrongVerdict(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	t.Setenv(ledger.DirectoryVariable, testbed.New(t).Ledger)
	if err := Prove(); err != nil {
		t.Fatal(err)
	}
	subjects = slices.Clone(subjects[:2])
	subjects[0].ends, subjects[1].ends = false, true
	err := Prove()
	if err == nil || !strings.Contains(err.Error(), "would end "+subjects[0].name+"; it would miss "+subjects[1].name) {
		t.Errorf("with the expectations swapped, the proof says: %v", err)
	}
}
