package stop

import (
	"testing"
	"time"
)

const (
	grace = 7 * time.Second
	delay = 5 * time.Second
)

func policies() []Policy {
	var all []Policy
	for _, graces := range [][2]time.Duration{{grace, grace}, {0, 0}, {Forever, Forever}, {grace, Forever}} {
		for choice := range 48 {
			all = append(all, Policy{
				Grace: graces[0], SignalGrace: graces[1],
				Delay: delay * time.Duration(choice&1), MainFirst: choice&2 != 0, WaitAll: choice&4 != 0,
				Settle: time.Duration(choice & 8), ReadersLast: choice >= 16, ParentsFirst: choice >= 32,
			})
		}
	}
	return all
}

// world is a state together with what has been done on the way to it.
type world struct {
	State
	commandAsked, restAsked bool
}

// explore visits every event in every world that can be reached.
func explore(policy Policy, visit func(before world, event Event, step Step)) {
	seen := map[world]bool{{}: true}
	for queue := []world{{}}; len(queue) > 0; queue = queue[1:] {
		for event := Term; event <= Empty; event++ {
			before := queue[0]
			step := policy.Next(before.State, event)
			visit(before, event, step)
			after := world{
				State:        step.State,
				commandAsked: before.commandAsked || step.Actions&(PassSignal|AskCommand) != 0,
				restAsked:    before.restAsked || step.Actions&AskRest != 0,
			}
			if !seen[after] {
				seen[after] = true
				queue = append(queue, after)
			}
		}
	}
}

// move is one transition, for the rules to judge.
type move struct {
	policy Policy
	before world
	event  Event
	Step
}

func (m move) does(actions Action) bool { return m.Actions&actions != 0 }

func implies(a, b bool) bool { return !a || b }

var rules = map[string]func(move) bool{
	"a phase never goes back":    func(m move) bool { return m.State.Phase >= m.before.Phase },
	"nothing follows the end":    func(m move) bool { return implies(m.before.Phase == Done, m.Actions == 0) },
	"an empty tree ends the run": func(m move) bool { return implies(m.event == Empty, m.State.Phase == Done) },
	"only Arm and Extend change the timer": func(m move) bool {
		return m.State.Timed == (m.does(Arm|Extend) && m.Wait != Forever || !m.does(Arm|Extend) && m.before.Timed)
	},
	"the rest are asked once":         func(m move) bool { return implies(m.does(AskRest), !m.before.restAsked) },
	"the stop signal is not repeated": func(m move) bool { return implies(m.does(AskCommand), !m.before.commandAsked) },
	"every signal in a stop reaches a live command": func(m move) bool {
		inGrace := m.before.Phase >= StoppingCommand && m.before.Phase <= StoppingAll
		return implies((m.event == Term || m.event == Interrupt) && inGrace && !m.before.CommandExited, m.does(PassSignal))
	},
	"only SIGKILL after SIGTERM cuts the grace period short": func(m move) bool {
		return implies(m.does(KillAsked), m.event == FrontKilled && m.before.Termed)
	},
	"nobody is killed unasked, unless by force": func(m move) bool {
		return implies(m.does(KillCommand), m.before.commandAsked) &&
			implies(m.does(KillAll) && m.event != Force && m.before.Phase != Draining, m.before.restAsked && (m.before.commandAsked || m.before.CommandExited))
	},
	"only a deadline or force kills": func(m move) bool {
		return implies(m.does(KillCommand|KillAll), m.event == Force || m.event == Overdue || m.event == Deadline && m.before.Timed || m.before.Phase == Draining)
	},
	"only under --wait-all do orphans take an exited command's place": func(m move) bool {
		return implies(m.State.CommandExited && m.does(PassSignal|AskCommand|KillCommand), m.policy.WaitAll && m.does(AskRest))
	},
	"a deadline is never moved within a phase": func(m move) bool {
		return implies(m.does(Arm|Extend) && m.before.Timed && m.State.Phase == m.before.Phase, m.event == Progress && m.State.Phase == Killing)
	},
	"main-first leaves the rest to the command": func(m move) bool {
		return implies(m.policy.MainFirst && m.does(AskRest), m.State.CommandExited || m.does(KillCommand) || m.event == Hurry || m.event == Overdue)
	},
	"a death always begins a stop": func(m move) bool { return implies(m.event == Died, m.State.Phase >= StoppingCommand) },
	"news of a scan begins none": func(m move) bool {
		return implies((m.event == Progress || m.event == Stuck) && m.before.Phase < StoppingParents, m.Step == Step{State: m.before.State})
	},
	"a run ends with survivors only after SIGKILL": func(m move) bool {
		return implies(m.State.Phase == Done && m.before.Phase != Done && m.event != Empty, m.before.Phase == Killing)
	},
	"an abandoned tree ends by deadlines alone": func(m move) bool {
		state := m.State
		if doomed := state.Abandoned || state.CommandExited && !m.policy.WaitAll && !state.Requested; !doomed || m.policy.Grace == Forever {
			return true
		}
		for range Done {
			state = m.policy.Next(state, Deadline).State
		}
		return state.Phase == Done
	},
}

func TestEveryStateAndEventKeepsEveryRule(t *testing.T) {
	phases := map[Phase]bool{}
	for _, policy := range policies() {
		explore(policy, func(before world, event Event, step Step) {
			phases[before.Phase] = true
			for rule, holds := range rules {
				if !holds(move{policy, before, event, step}) {
					t.Errorf("%s: %+v in %+v on event %d gave %+v", rule, policy, before, event, step)
				}
			}
		})
	}
	if len(phases) != int(Done)+1 {
		t.Errorf("only these phases were reached: %v", phases)
	}
}

func TestSequences(t *testing.T) {
	plain := Policy{Grace: grace, SignalGrace: grace}
	pid1 := Policy{Grace: grace, SignalGrace: Forever, MainFirst: true}
	type turn struct {
		event   Event
		actions Action
		wait    time.Duration
	}
	for name, c := range map[string]struct {
		policy Policy
		turns  []turn
	}{
		"launcher dies": {plain, []turn{{Died, AskCommand | AskRest | Arm, grace}, {Term, PassSignal, 0}, {Deadline, KillAll | Arm, KillWait}}},
		"pipe closes":   {plain, []turn{{Hangup, Arm, grace}, {Deadline, AskCommand | AskRest | Arm, grace}}},
		"pipe closes, with a time of its own to linger": {Policy{Grace: grace, Linger: delay}, []turn{
			{Hangup, Arm, delay}, {Deadline, AskCommand | AskRest | Arm, grace},
		}},
		"PID 1 has no deadline of its own": {pid1, []turn{
			{Term, PassSignal | Arm, Forever}, {Deadline, 0, 0}, {CommandExit, AskRest | Arm, Forever},
		}},
		"PID 1 loses a watched process": {pid1, []turn{{Term, PassSignal | Arm, Forever}, {Died, Arm, grace}}},
		"second SIGTERM ends the delay": {Policy{Grace: grace, SignalGrace: grace, Delay: delay}, []turn{
			{Term, Arm, delay}, {Term, PassSignal | AskRest | Arm, grace},
		}},
		"wait-all": {Policy{Grace: grace, SignalGrace: grace, WaitAll: true}, []turn{{CommandExit, 0, 0}, {Term, PassSignal | AskRest | Arm, grace}}},
		"the default stop takes the grace period and the draining time": {NewPolicy(grace, ParentsFirst), []turn{
			{CommandExit, AskRest | Arm, grace / 2}, {Deadline, Extend, grace / 2}, {Deadline, KillAll | Arm, DrainTime}, {Deadline, KillAll | Arm, KillWait},
		}},
		"what the command leaves may settle": {Policy{Grace: grace, Settle: delay}, []turn{
			{CommandExit, Arm, delay}, {Timeout, 0, 0}, {Deadline, AskRest | Arm, grace},
		}},
		"an outer deadline counts only in a stop": {NewPolicy(Forever, ParentsFirst), []turn{
			{Overdue, 0, 0}, {Died, AskCommand | AskRest | Arm, DefaultGrace}, {Overdue, KillAll | Arm, DrainTime}, {Overdue, 0, 0},
		}},
		"SIGKILL after SIGTERM": {NewPolicy(grace, ParentsFirst), []turn{{Term, PassSignal | AskRest | Arm, grace / 2}, {FrontKilled, KillAsked, 0}, {FrontKilled, 0, 0}}},
		"SIGKILL alone":         {NewPolicy(grace, ParentsFirst), []turn{{FrontKilled, AskCommand | AskRest | Arm, grace / 2}, {FrontKilled, 0, 0}}},
	} {
		var state State
		for i, turn := range c.turns {
			step := c.policy.Next(state, turn.event)
			state = step.State
			if step.Actions != turn.actions || step.Wait != turn.wait {
				t.Errorf("%s, turn %d: got %06b after %s, want %06b after %s", name, i, step.Actions, step.Wait, turn.actions, turn.wait)
			}
		}
	}
}
