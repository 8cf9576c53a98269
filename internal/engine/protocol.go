package engine

import (
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/cgroup"
	"github.com/diewith/diewith/internal/ledger"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/internal/stop"
	"github.com/diewith/diewith/internal/watch"
)

// plan is all that the owner of a tree needs. A front sends it to its keeper.
type plan struct {
	Config      Config
	Environment []string
	// Run is the ID in the marker variable and the ledger.
	Run string
	// Front is the PID that the launcher knows; Group and Session are its own.
	Front, Group, Session int
	Keeper                proc.Identity
	Terminal              uint64
	Placement             Placement
	Watch                 watch.Plan
	Cgroup                cgroup.Group
	Record                ledger.File
	LogFd                 int
}

type messageKind uint8

const (
	// From the front.
	messageGo     messageKind = iota // the record is written; start the command
	messageSignal                    // Signal, FromTerminal
	messageDied                      // Cause

	// From the keeper. All but the last two prepare the front to take over.
	messageStarted   // Command
	messageProgress  // Progress, Cause
	messageSuspended // Signal
	messageFinished  // Outcome
)

// message is what follows the plan, in either direction.
type message struct {
	Kind         messageKind
	Signal       syscall.Signal
	FromTerminal bool
	Cause        cause
	Command      proc.Info
	Progress     progress
	Outcome      Outcome
}

// progress is how far a stop has come.
type progress struct {
	State stop.State
	// Deadline is a reading of the monotonic clock.
	Deadline time.Duration
	// Status is the command's, once StatusKnown.
	Status      syscall.WaitStatus
	StatusKnown bool
}

// cause is why a stop began.
type cause struct {
	// Reason is a word for programs, and Text a clause for people.
	Reason, Text string
	PID          int
	// Requested says that the stop was not diewith's own decision.
	Requested bool
}

func deathOf(target watch.Target) cause {
	reason := "launcher"
	if target.Role == watch.Other {
		reason = "watched-process"
	}
	return cause{Reason: reason, Text: target.String() + " is gone", PID: target.PID}
}
