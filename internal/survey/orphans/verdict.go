package orphans

import (
	"fmt"
	"slices"

	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/peers"
)

// pipeline is processes joined stdout to stdin, oldest first. Most have one stage.
// It is judged whole: a pipe between its stages is no evidence, and the ends that
// led to its launcher are.
type pipeline []*process

// outer returns the stages' descriptors that lead out of the pipeline.
func (stages pipeline) outer() (inputs, outputs, others []peers.Descriptor) {
	own := ends{}.add(stages)
	for _, p := range stages {
		input, output := p.stream(stdin), p.stream(stdout)
		if !own[input.Far] {
			inputs = append(inputs, input)
		}
		if !own[output.Far] {
			outputs = append(outputs, output)
		}
		for _, d := range p.descriptors {
			if d.Near != input.Near && d.Near != output.Near && !own[d.Far] {
				others = append(others, d)
			}
		}
	}
	return inputs, outputs, others
}

func (stages pipeline) underNohup() bool {
	return slices.ContainsFunc(stages, func(p *process) bool { return p.signs.underNohup() })
}

// verdict is what some evidence amounts to. Detached has no reasons.
type verdict struct {
	state   State
	reasons []string
	// unseen says that the system hid a descriptor that could have changed it.
	unseen bool
}

// suspect adds evidence that proves nothing.
func (v *verdict) suspect(reason string) {
	v.reasons = append(v.reasons, reason)
	if v.state == Detached {
		v.state = Suspect
	}
}

// byStreams judges a pipeline as if the holders of the ends in closing had exited.
func (stages pipeline) byStreams(closing ends) verdict {
	lost := func(d peers.Descriptor) bool { return d.PeerGone || d.Inherited && closing[d.Far] }
	hidden := func(d peers.Descriptor) bool { return d.Hidden && !lost(d) }
	onClosedTerminal := func(d peers.Descriptor) bool { return d.Near.Kind == peers.ClosedTerminal }
	inputs, outputs, others := stages.outer()
	noReader := every(outputs, lost)
	noWriter := noReader && every(inputs, func(d peers.Descriptor) bool { return lost(d) && stages.cameFromLauncher(d, outputs[0], closing) })

	v := verdict{state: Detached}
	switch {
	case stages[0].hidden || slices.ContainsFunc(outputs, hidden) || noReader && slices.ContainsFunc(inputs, hidden):
		v.unseen = true
	case slices.ContainsFunc(outputs, onClosedTerminal),
		slices.ContainsFunc(inputs, onClosedTerminal) && every(outputs, func(d peers.Descriptor) bool { return d.Near.HasPeer() }):
		v.suspect("its terminal has closed")
	case noWriter:
		return stages.withBothEndsGone()
	case noReader && !stages.underNohup():
		v.suspect("its stdout has no reader")
	}
	if i := slices.IndexFunc(others, lost); i >= 0 && v.state == Detached {
		if fd := others[i].FD; fd == stderr {
			v.suspect("its stderr has no reader")
		} else {
			v.suspect(fmt.Sprintf("descriptor %d, which it inherited, has lost its other end", fd))
		}
	}
	return v
}

// withBothEndsGone finds a pipeline abandoned, unless it was meant to go on alone.
func (stages pipeline) withBothEndsGone() verdict {
	v := verdict{state: Suspect, reasons: []string{"its stdin has no writer and its stdout has no reader"}}
	for _, p := range stages {
		signs := p.signs
		signs.OutputLost = true // for an earlier stage, by way of the last
		if why := MeantToStay(signs); why != "" {
			v.suspect(why)
			return v
		}
		// A shell leaves its own stdin to `a | b &`. A lone process that shows the same
		// sign has it from a host that was itself started with &.
		if signs.InBackground && len(stages) > 1 {
			v.suspect("it was started in the background")
			return v
		}
	}
	v.state = Abandoned
	return v
}

// cameFromLauncher reports whether a broken input is proved to be the launcher's. If
// not, it may be from an earlier stage that has finished, as in `seq 900 | xargs work`.
func (stages pipeline) cameFromLauncher(input, output peers.Descriptor, closing ends) bool {
	// A shell joins stages with pipes, and a launcher gives both streams one kind.
	if input.Near.Kind != peers.Pipe || output.Near.Kind != peers.Pipe {
		return input.Near.Kind != peers.Pipe
	}
	first := stages[0]
	if closing[input.Near] && first.parent != nil && first.parent.stream(stdin).Near == input.Near {
		return true // an abandoned parent has handed its own stdin down
	}
	// A shell puts a later stage in the group of an earlier one, so a process that leads its session
	// is no later stage. Leading a group is weaker, as timeout(1) does that too. Nothing else tells a
	// dead host's server in that host's session from a last stage but the order of the pipes: a
	// launcher makes stdin first, and a shell makes the pipe between stages after its own stdout.
	if kernel.System != "linux" {
		return first.PGID == first.PID
	}
	return first.SID == first.PID || madeBefore(input.Near.ID, output.Near.ID)
}

// madeBefore reports whether two pipes' inode numbers prove that they were made in this order. Each
// processor counts up within a batch of its own, so numbers from two batches prove nothing.
func madeBefore(first, second uint64) bool {
	const batch = 1024
	sameBatch := (first-1)/batch == (second-1)/batch
	return sameBatch && first < second || first%batch == 0 && second%batch == 1
}

// bySurroundings adds what makes a suspect of a tree whatever its streams say.
func (v *verdict) bySurroundings(members []*process) {
	root := members[0]
	for _, origin := range startedBy(members) {
		v.suspect(origin.String())
	}
	if root.directoryDeleted {
		v.suspect("its working directory has been deleted")
	}
}

// every is false for an empty list, which is no evidence.
func every[T any](list []T, holds func(T) bool) bool {
	return len(list) > 0 && !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}
