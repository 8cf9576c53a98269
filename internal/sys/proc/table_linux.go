//go:build !model

package proc

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Table returns the row of every process that we may see. All of them lived at one
// moment, so a PID means the same process in every row.
func Table() ([]Info, error) { return TableSince(0) }

// TableSince is Table without the processes that were born before since.
func TableSince(since Birth) ([]Info, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	dir, err := openDirectory("/proc")
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: "/proc", Err: err}
	}
	var listing []listed
	err = eachNumberedEntry(dir, func(pid int, inode uint64) { listing = append(listing, listed{Identity{PID: pid}, inode}) })
	_ = unix.Close(dir) // it may have been the last free descriptor
	if err != nil {
		return nil, err
	}
	return readListed(listing, present(), since)
}

// listed is a process, with the inode number of its directory in /proc. The next holder of
// its PID gets a new directory, and so another number.
type listed struct {
	Identity
	inode uint64
}

// settled has, in the order of their PIDs, the processes that the last table found alive
// after the tick of their birth. No other process can have the same PID and birth any more.
var settled atomic.Pointer[[]listed]

// readListed leaves out a process that has got its PID since the listing. It could
// pass for the parent, or the session's leader, of one that was read before it.
func readListed(listing []listed, listedAt, since Birth) ([]Info, error) {
	table, failures := make([]Info, len(listing)), make([]error, len(listing))
	InParallel(len(listing), func(i int) { table[i], failures[i] = reread(listing[i], since) })
	for i, err := range failures {
		if isShortage(err) { // one reader needs fewer descriptors than several
			table[i], err = reread(listing[i], since)
		}
		if isShortage(err) {
			return nil, err // a row that was left out would pass for a process that has gone
		}
		listing[i].Identity = table[i].Identity
	}
	settled.Store(new(slices.DeleteFunc(listing, func(p listed) bool { return p.PID == 0 || p.Birth >= listedAt })))
	// A birth in the future is from a /proc with another clock, and says nothing.
	now := present()
	return slices.DeleteFunc(table, func(info Info) bool {
		return info.PID == 0 || info.Birth < since || info.Birth > listedAt && info.Birth <= now
	}), nil
}

func isShortage(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}

// reread is Read at less cost for a settled process: its serial is known, and if it is
// older than since, its identity is all that is wanted.
func reread(process listed, since Birth) (Info, error) {
	known := *cmp.Or(settled.Load(), new([]listed))
	if at, found := slices.BinarySearchFunc(known, process.PID, func(p listed, pid int) int { return p.PID - pid }); found {
		if known[at].inode == process.inode && known[at].Birth < since {
			return Info{Identity: known[at].Identity}, nil
		}
		if info, err := readWithSerial(process.PID, known[at].Serial); err != nil || info.Birth == known[at].Birth {
			return info, err
		}
	}
	return Read(process.PID)
}
