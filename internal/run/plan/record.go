package plan

import (
	"cmp"
	"path/filepath"
	"syscall"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/ledger"
)

// Record returns the part of a run's record that the request decides. environment
// is the command's, whose marker names this run last.
func (r *Request) Record(environment []string) *ledger.Record {
	return r.record(environment, r.StopOptions(false))
}

func (r *Request) record(environment []string, options drive.Options) *ledger.Record {
	runs := tree.RunsIn(environment)
	spare := options.Spare
	record := &ledger.Record{
		ID: runs[len(runs)-1], Within: runs[:len(runs)-1],
		Name: cmp.Or(r.Name, filepath.Base(r.Args[0])), Scope: r.Scope, Grace: r.Grace.String(), Contain: string(r.Contain),
		Signal: int(options.Signal), CommandSignal: int(options.CommandSignal), Order: string(r.Order),
		Spare: append([]string{}, spare.Patterns...), SpareDetached: spare.Detached, SpareInUse: spare.InUse == tree.AllInUse, SpareJobsInUse: spare.InUse == tree.JobsInUse,
		SpareAgent: spare.Agent,
	}
	if r.Grace == stop.Forever {
		record.Grace = "none"
	}
	return record
}

// RecordedStop returns how the run of a record is to be ended. What an older record does
// not say has its default.
func RecordedStop(record *ledger.Record) drive.Options {
	grace, err := flags.Grace(record.Grace)
	if err != nil {
		grace = stop.DefaultGrace
	}
	options := drive.Options{
		Policy: stop.NewPolicy(grace, stop.Order(record.Order)), Signal: cmp.Or(syscall.Signal(record.Signal), syscall.SIGTERM),
		Spare: tree.SpareRules{Patterns: record.Spare, Detached: record.SpareDetached, Agent: record.SpareAgent},
	}
	options.CommandSignal = cmp.Or(syscall.Signal(record.CommandSignal), options.Signal)
	switch {
	case record.SpareInUse:
		options.Spare.InUse = tree.AllInUse
	case record.SpareJobsInUse:
		options.Spare.InUse = tree.JobsInUse
	}
	return options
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
