package link

import (
	"syscall"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Kind says what a Message is, and so which of its fields are set.
type Kind uint8

// The kinds.
const (
	// From the front.
	Go     Kind = iota // the record is written, so start the command
	Signal             // Signal, Audience and InStop: the front was sent a signal
	Died               // Cause: a process that the front watches is gone
	HungUp             // the terminal that the front was started on has closed

	// From the keeper.
	Handover  // State
	Suspended // Signal: the command was stopped by it, or if 0, continued
	Finished  // Result
)

// Message is what the front and the keeper send each other after the plan.
type Message struct {
	Kind     Kind
	Signal   syscall.Signal
	Audience Audience
	// InStop says that the front knew of a stop before the signal came.
	InStop bool
	Cause  result.Cause
	State  State
	Result result.Result
}

// Audience says who was sent a signal that came to the front, and by whom.
type Audience uint8

// The audiences.
const (
	FrontAlone Audience = iota
	TerminalToGroup
	TreeToGroup
	OutsiderToGroup
)

// State is what the front must know to take over from a killed keeper.
type State struct {
	// Command has a start time, since its PID may be a stranger's by then.
	Command  proc.Info
	Status   result.Status
	Progress drive.Progress
	// Concluded says that the keeper has started --on-stop's command, which must run once.
	Concluded bool
}
