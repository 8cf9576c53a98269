package plan

import (
	"cmp"
	"path/filepath"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
)

// Record returns the part of a run's record that the request decides. environment
// is the command's, whose marker names this run last.
func (r *Request) Record(environment []string) *ledger.Record {
	runs := tree.RunsIn(environment)
	record := &ledger.Record{
		ID: runs[len(runs)-1], Within: runs[:len(runs)-1],
		Name: cmp.Or(r.Name, filepath.Base(r.Args[0])), Scope: r.Scope, Grace: r.Grace.String(), Contain: string(r.Contain),
		Spare: r.Spare.Patterns, SpareDetached: r.Spare.Detached, SpareInUse: r.Spare.InUse,
	}
	if r.Grace == stop.Forever {
		record.Grace = "none"
	}
	return record
}

// RecordFile returns where the record of the run with that ID belongs.
func (r *Request) RecordFile(id string) ledger.File {
	if r.Unrecorded {
		return ledger.File{}
	}
	if r.LedgerDirectory != "" {
		return ledger.File{Dir: r.LedgerDirectory, ID: id}
	}
	return ledger.File{Dir: ledger.Directories()[0], ID: id}
}
