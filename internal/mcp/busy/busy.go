// Package busy says whether a server's processes may be at work although nobody
// has asked them for anything. Gathering the evidence makes system calls, and
// the verdict is a pure function of two gatherings.
package busy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Evidence is a tree at one moment.
type Evidence struct {
	At        time.Time
	Processes map[proc.Identity]Process
	// Sockets leaves out those that the tree inherited.
	Sockets peers.Sockets
	// Unreadable says why the evidence is not complete.
	Unreadable error
}

// Process is what one process has done so far, and is doing.
type Process struct {
	CPU time.Duration
	// Reaped is a figure that grows whenever it reaps a child.
	Reaped                uint64
	Running, WatchesFiles bool
}

// idleShare is the part of a processor that a runtime's own housekeeping stays under.
const idleShare = 0.005

// Since returns a clause that says how the tree has been at work since an earlier
// moment, or "" if it has not.
func (e Evidence) Since(earlier Evidence) string {
	if e.Unreadable != nil {
		return "it cannot be examined: " + e.Unreadable.Error()
	}
	if why := socketWork(e.Sockets); why != "" {
		return why
	}
	var used time.Duration
	running, churned := false, len(e.Processes) != len(earlier.Processes)
	for id, now := range e.Processes {
		before, known := earlier.Processes[id]
		used += now.CPU - before.CPU
		running, churned = running || now.Running, churned || !known || now.Reaped != before.Reaped
	}
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Values(e.Processes)), func(p Process) bool { return p.WatchesFiles }):
		return "it watches files"
	case churned:
		return "it keeps starting processes"
	case running || used.Seconds() > e.At.Sub(earlier.At).Seconds()*idleShare:
		return "it keeps using the processor"
	}
	return ""
}

func socketWork(sockets peers.Sockets) (why string) {
	own := map[uint64]bool{}
	for _, s := range sockets {
		own[s.ID] = true
	}
	for _, s := range sockets {
		switch {
		case s.Listening && s.Protocol == peers.Unix:
			return "it listens on a Unix socket"
		case s.Listening:
			return fmt.Sprintf("it listens on port %d", s.Local.Port)
		case s.PeerGone:
		case s.Protocol != peers.Unix:
			why = "it has a network connection"
		case !own[s.Peer] && why == "":
			why = "it has a connection to another program"
		}
	}
	return why
}
