// Package stop is the stop sequence as a pure state machine: a state and an
// event give the next state and what to do. It makes no system call and reads
// no clock, so every platform shares it and a test can visit every pair.
//
//	running ─┬─ delaying ──┬─ stopping the command ─ stopping parents ─ stopping all ─ draining ─ killing ─ done
//	         └─ lingering ─┘
package stop

import (
	"cmp"
	"math"
	"time"
)

const (
	// Forever is a wait with no deadline.
	Forever time.Duration = math.MaxInt64
	// DefaultGrace is the usual time from SIGTERM to SIGKILL.
	DefaultGrace = 3 * time.Second
	// DrainTime is how long readers may outlive the grace period.
	DrainTime = 500 * time.Millisecond
	// KillWait is how long SIGKILL may make no progress before we give up.
	KillWait = 2 * time.Second
)

// Policy is what the user chose.
type Policy struct {
	// Grace runs from SIGTERM to SIGKILL.
	Grace time.Duration
	// SignalGrace stands in for Grace in a stop that only a signal asked for. As
	// PID 1 that deadline is the runtime's.
	SignalGrace time.Duration
	// Delay holds the first SIGTERM back.
	Delay time.Duration
	// Linger is how long the command may take to exit unaided once the watched
	// descriptor has closed. 0 means the grace period.
	Linger time.Duration
	// Settle is how long what the command leaves behind may take to exit unaided.
	Settle time.Duration
	// MainFirst leaves the rest of the tree alone until the command has exited.
	MainFirst bool
	// ParentsFirst lets a process that handles the stop signal stop its children.
	ParentsFirst bool
	// ReadersLast lets a process that reads the tree's output read it to its end.
	ReadersLast bool
	// WaitAll keeps the command's exit from beginning a stop.
	WaitAll bool
}

// Phase is how far a run has come. It never goes back.
type Phase uint8

// The phases, in order.
const (
	Running         Phase = iota
	Delaying              // SIGTERM came and is held back
	Lingering             // the watched descriptor closed; the command may finish unaided
	StoppingCommand       // only the command has been asked to exit
	Settling              // the command has exited by itself; the rest may follow unaided
	StoppingParents       // the first half of the grace period: children and readers may wait
	StoppingAll           // all are asked to exit, but for readers that are still at work
	Draining              // all get SIGKILL, but for those readers
	Killing
	Done
)

// State is all that the machine remembers. The zero value starts a run.
type State struct {
	Phase         Phase
	CommandExited bool
	// Timed says that a Deadline event is on its way.
	Timed bool
	// Requested says that a signal to diewith began the stop.
	Requested bool
	// Termed says that diewith's SIGTERM has gone on to the tree.
	Termed bool
	// Abandoned says that whoever could enforce a deadline for us has gone.
	Abandoned bool
}

// Event is something that happened.
type Event uint8

// The events.
const (
	Term        Event = iota // diewith got SIGTERM
	Interrupt                // diewith got SIGINT, and not from a terminal
	Died                     // a watched process or the keeper is gone, or the keeper got SIGTERM
	FrontKilled              // the process that the launcher knows was killed
	Hurry                    // an outer run has used half of its grace period
	Overdue                  // an outer run, stop or sweep has used all of its own
	Hangup                   // the watched descriptor's other end closed
	CommandExit              // the command has exited
	Timeout                  // the run has had the time that it was given, or has passed a limit
	Deadline                 // the wait that was last asked for is over
	Force                    // the caller will not wait out the grace period
	Progress                 // SIGKILL is still having an effect
	Stuck                    // only processes that we may not signal are left
	Empty                    // nothing is left that we should end
)

// Action is a set of things to do, in the order of their declaration.
type Action uint16

// The actions. Once the command has exited, what it left behind takes its place
// for the first two.
const (
	PassSignal  Action = 1 << iota // give the command the signal that came
	AskCommand                     // give the command the stop signal
	KillCommand                    // give the command SIGKILL
	KillAsked                      // give SIGKILL to whoever has had the stop signal
	AskRest                        // give everyone else the stop signal, from now on
	KillAll                        // give everyone SIGKILL, from now on
	Arm                            // replace the deadline with one Wait from now
	Extend                         // move the deadline on by Wait
)

// Step is the machine's answer to an event.
type Step struct {
	State   State
	Actions Action
	// Wait goes with Arm and Extend. Forever withdraws the deadline.
	Wait time.Duration
}

// Next answers an event. An event that a phase does not name changes nothing.
func (p Policy) Next(state State, event Event) Step {
	step := Step{State: state}
	if state.Phase == Done || event == Deadline && !state.Timed {
		return step
	}
	switch event {
	case Empty:
		return step.enter(Done, 0).arm(Forever)
	case Force:
		if state.Phase < Killing {
			return step.kill()
		}
	case CommandExit:
		step.State.CommandExited = true
	case Died, FrontKilled, Hangup:
		step.State.Abandoned = true
	default:
	}
	switch state.Phase {
	case StoppingCommand, Settling, StoppingParents, StoppingAll:
		return p.stopping(step, event)
	case Draining, Killing:
		return killing(step, event)
	default:
		return p.beforeStop(step, event)
	}
}

// ParentsWait reports whether the children of a process that is handling the
// stop signal are left to it.
func (p Policy) ParentsWait(state State) bool {
	// A runtime that keeps the deadline would have given the parent all of it.
	runtimesDeadline := p.grace(state) == Forever && p.Grace != Forever
	return p.ParentsFirst && (state.Phase == StoppingParents || state.Phase == StoppingAll && runtimesDeadline)
}

func (p Policy) grace(state State) time.Duration {
	if state.Requested && !state.Abandoned {
		return p.SignalGrace
	}
	return p.Grace
}

func (p Policy) beforeStop(step Step, event Event) Step {
	phase := step.State.Phase
	switch {
	case event == Term && phase == Running && p.Delay > 0:
		return step.enter(Delaying, 0).arm(p.Delay)
	case event == Hangup && phase == Running:
		// An endless wait here would make the watch pointless.
		return step.enter(Lingering, 0).arm(cmp.Or(p.Linger, finite(p.Grace, p.Grace)))
	case event == Term, event == Interrupt, event == Deadline && phase == Delaying:
		step.State.Requested, step.State.Termed = true, event != Interrupt
		return p.begin(step, PassSignal)
	case event == CommandExit && !p.WaitAll && p.Settle > 0:
		return step.enter(Settling, 0).arm(p.Settle)
	case event == CommandExit && !p.WaitAll:
		return p.askRest(step)
	case event == Died, event == FrontKilled, event == Timeout, event == Deadline:
		return p.begin(step, AskCommand)
	}
	return step
}

func (p Policy) begin(step Step, toCommand Action) Step {
	step.Actions |= toCommand
	if p.MainFirst && !step.State.CommandExited {
		return step.enter(StoppingCommand, 0).arm(p.grace(step.State))
	}
	return p.askRest(step)
}

func (p Policy) askRest(step Step) Step {
	grace := p.grace(step.State)
	if p.ParentsFirst || p.ReadersLast {
		return step.enter(StoppingParents, AskRest).arm(finite(grace, grace/2))
	}
	return step.enter(StoppingAll, AskRest).arm(grace)
}

// finite returns wait, or a bounded time in its place if the grace period has no end.
func finite(grace, wait time.Duration) time.Duration {
	if grace == Forever {
		return DefaultGrace
	}
	return wait
}

func (p Policy) stopping(step Step, event Event) Step {
	phase, grace := step.State.Phase, p.grace(step.State)
	timeIsUp := event == Deadline || event == Hurry || event == Overdue
	switch {
	case event == Term, event == Interrupt:
		// Many servers take a second signal as "stop now".
		step.State.Termed = step.State.Termed || event == Term
		if !step.State.CommandExited {
			step.Actions = PassSignal
		}
		return step
	case event == FrontKilled && step.State.Termed:
		// The launcher has waited as long as it will, and may start a successor now.
		step.State.Termed, step.Actions = false, KillAsked
	case phase == StoppingCommand && (timeIsUp || event == CommandExit):
		return p.afterCommand(step, event)
	case phase == Settling && timeIsUp:
		return p.askRest(step)
	case phase == StoppingParents && (event == Deadline || event == Hurry):
		if grace != Forever {
			grace -= grace / 2
		}
		step.State.Timed, step.Wait = grace != Forever, grace
		return step.enter(StoppingAll, Extend)
	case event == Deadline, event == Overdue:
		return p.afterGrace(step)
	case event == Stuck && phase > StoppingCommand:
		return step.armOnce(KillWait)
	}
	// A stop that had left its deadline to the container runtime may now need one of its own.
	return step.armOnce(grace)
}

// afterCommand ends the time in which the command alone has been asked to exit.
func (p Policy) afterCommand(step Step, event Event) Step {
	switch event {
	case Hurry, Overdue:
		return step.enter(StoppingAll, AskRest)
	case Deadline:
		step.Actions = KillCommand
	default:
	}
	return p.askRest(step)
}

func (p Policy) afterGrace(step Step) Step {
	if p.ReadersLast && p.Grace > 0 {
		return step.enter(Draining, KillAll).arm(DrainTime)
	}
	return step.kill()
}

func killing(step Step, event Event) Step {
	switch draining := step.State.Phase == Draining; {
	// A scan that finds no reader does not end the draining. Scans miss a process
	// that is changing its parent, as a reader is whose writer was just killed.
	case draining && (event == Deadline || event == Stuck):
		return step.kill()
	case !draining && event == Progress:
		return step.arm(KillWait)
	case event == Deadline || event == Stuck:
		return step.enter(Done, 0).arm(Forever)
	}
	return step
}

func (s Step) kill() Step { return s.enter(Killing, KillAll).arm(KillWait) }

func (s Step) enter(phase Phase, actions Action) Step {
	s.State.Phase = phase
	s.Actions |= actions
	return s
}

func (s Step) arm(wait time.Duration) Step {
	s.State.Timed = wait != Forever
	s.Actions |= Arm
	s.Wait = wait
	return s
}

// armOnce sets a deadline where there is none; it never extends one.
func (s Step) armOnce(wait time.Duration) Step {
	if s.State.Timed || wait == Forever {
		return s
	}
	return s.arm(wait)
}

// Order says who gets a stop's first signal. The zero value is ParentsFirst.
type Order string

// The orders.
const (
	ParentsFirst Order = "parents-first"
	All          Order = "all"
	MainFirst    Order = "main-first"
)

// NewPolicy returns the policy of a stop with that grace period and order.
func NewPolicy(grace time.Duration, order Order) Policy {
	return Policy{
		Grace: grace, SignalGrace: grace,
		MainFirst: order == MainFirst, ParentsFirst: order == ParentsFirst || order == "", ReadersLast: order != All,
	}
}
