// Package stop is the stop sequence as a pure state machine: a state and an
// event give the next state and what to do. It makes no system call and reads
// no clock, so every platform shares it and a test can visit every pair.
package stop

import (
	"math"
	"time"
)

const (
	// Forever is a wait with no deadline.
	Forever time.Duration = math.MaxInt64
	// DefaultGrace is the usual time from SIGTERM to SIGKILL.
	DefaultGrace = 3 * time.Second
	// KillWait is how long SIGKILL may make no progress before we give up.
	KillWait = 2 * time.Second
)

// Policy is what the user chose.
type Policy struct {
	// Grace runs from SIGTERM to SIGKILL.
	Grace time.Duration
	// SignalGrace stands in for Grace while the command lives, in a stop that
	// only a signal asked for. As PID 1 that deadline is the runtime's.
	SignalGrace time.Duration
	// Delay holds the first SIGTERM back.
	Delay time.Duration
	// MainFirst leaves the rest of the tree alone until the command has exited.
	MainFirst bool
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
	StoppingAll           // everyone has been asked to exit
	Killing
	Done
)

// State is all that the machine remembers. The zero value starts a run.
type State struct {
	Phase         Phase
	CommandExited bool
	// Timed says that a Deadline event is on its way.
	Timed bool
	// Abandoned says that whoever could enforce a deadline for us has gone.
	Abandoned bool
}

// Event is something that happened.
type Event uint8

// The events.
const (
	Term        Event = iota // diewith got SIGTERM
	Interrupt                // diewith got SIGINT, and not from a terminal
	Died                     // a watched process, or diewith's other half, is gone
	Hangup                   // the watched descriptor's other end closed
	CommandExit              // the command has exited
	Deadline                 // the wait that the last Arm asked for is over
	Force                    // the caller will not wait out the grace period
	Progress                 // SIGKILL is still having an effect
	Stuck                    // only processes that we may not signal are left
	Empty                    // nothing is left that we should end
)

// Action is a set of things to do, in the order of their declaration.
type Action uint8

// The actions.
const (
	PassSignal  Action = 1 << iota // give the command the signal that came
	AskCommand                     // give the command the stop signal
	KillCommand                    // give the command SIGKILL
	AskRest                        // give everyone else the stop signal, from now on
	KillAll                        // give everyone SIGKILL, from now on
	Arm                            // replace the deadline with one Wait from now
)

// Step is the machine's answer to an event.
type Step struct {
	State   State
	Actions Action
	// Wait goes with Arm. Forever withdraws the deadline.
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
			return step.enter(Killing, KillAll).arm(KillWait)
		}
	case CommandExit:
		step.State.CommandExited = true
	case Died, Hangup:
		step.State.Abandoned = true
	default:
	}
	switch state.Phase {
	case StoppingCommand:
		return p.stoppingCommand(step, event)
	case StoppingAll:
		return p.stoppingAll(step, event)
	case Killing:
		return killing(step, event)
	default:
		return p.beforeStop(step, event)
	}
}

func (p Policy) beforeStop(step Step, event Event) Step {
	phase := step.State.Phase
	switch {
	case event == Term && phase == Running && p.Delay > 0:
		return step.enter(Delaying, 0).arm(p.Delay)
	case event == Hangup && phase == Running:
		// An endless wait here would make the watch pointless.
		if p.Grace == Forever {
			return step.enter(Lingering, 0).arm(DefaultGrace)
		}
		return step.enter(Lingering, 0).arm(p.Grace)
	case event == Term, event == Interrupt, event == Deadline && phase == Delaying:
		return p.begin(step, PassSignal)
	case event == Died, event == Deadline, event == CommandExit && !p.WaitAll:
		return p.begin(step, AskCommand)
	}
	return step
}

func (p Policy) begin(step Step, toCommand Action) Step {
	grace := p.SignalGrace
	if step.State.Abandoned {
		grace = p.Grace
	}
	switch {
	case step.State.CommandExited:
		return step.enter(StoppingAll, AskRest).arm(p.Grace)
	case p.MainFirst:
		return step.enter(StoppingCommand, toCommand).arm(grace)
	}
	return step.enter(StoppingAll, toCommand|AskRest).arm(grace)
}

func (p Policy) stoppingCommand(step Step, event Event) Step {
	switch event {
	case Term, Interrupt:
		// Many servers take a second signal as "stop now".
		step.Actions = PassSignal
	case Died, Hangup:
		return step.armOnce(p.Grace)
	case CommandExit:
		return step.enter(StoppingAll, AskRest).arm(p.Grace)
	case Deadline:
		return step.enter(StoppingAll, KillCommand|AskRest).arm(p.Grace)
	default:
	}
	return step
}

func (p Policy) stoppingAll(step Step, event Event) Step {
	switch event {
	case Interrupt:
		if !step.State.CommandExited {
			step.Actions = PassSignal
		}
	case Died, Hangup, CommandExit:
		return step.armOnce(p.Grace)
	case Stuck:
		return step.armOnce(KillWait)
	case Deadline:
		return step.enter(Killing, KillAll).arm(KillWait)
	default:
	}
	return step
}

func killing(step Step, event Event) Step {
	switch event {
	case Progress:
		return step.arm(KillWait)
	case Deadline, Stuck:
		return step.enter(Done, 0).arm(Forever)
	default:
		return step
	}
}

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
