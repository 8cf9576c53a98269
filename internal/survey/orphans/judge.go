package orphans

import (
	"fmt"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// evidence is what a process's stdin and stdout say of its launcher.
type evidence struct {
	input, output         peers.Stream
	inputGone, outputGone bool
}

// gather looks no further than stdout, if that is a file or has a reader.
func (m *machine) gather(pid int) (e evidence, err error) {
	if e.output, err = m.outputOf(pid); err != nil || e.output.Kind == peers.Other {
		return e, err
	}
	if e.outputGone, err = m.inspector.Peers().PeerGone(pid, stdout, e.output); err != nil {
		return e, err
	}
	if e.input, err = peers.StreamOf(pid, stdin); err == nil && e.outputGone {
		e.inputGone, err = m.inspector.Peers().PeerGone(pid, stdin, e.input)
	}
	return e, err
}

// verdict has no reasons if there is no evidence.
func (e evidence) verdict(pid int) (State, []string) {
	const (
		bothGone = "its stdin has no writer and its stdout has no reader"
		nohup    = "it ignores SIGHUP, as a job under nohup does"
	)
	switch {
	case e.output.Kind == peers.ClosedTerminal || e.input.Kind == peers.ClosedTerminal:
		return Suspect, []string{"its terminal has closed"}
	case !e.outputGone:
		return Detached, nil
	case !inspect.IgnoresHangup(pid):
		if e.inputGone {
			return Abandoned, []string{bothGone}
		}
		return Suspect, []string{"its stdout has no reader"}
	case e.inputGone:
		// nohup leaves pipes as they are, but so does a host that runs under nohup.
		return Suspect, []string{bothGone, nohup}
	}
	return Detached, nil
}

// judge returns the tree that a process is the root of, if that is abandoned or
// suspect.
func (m *machine) judge(process proc.Info) (*Tree, error) {
	if !m.mayBeAdopted(process) || m.ours[process.PID] || m.inRun(process.PID) {
		return nil, nil
	}
	// Most are settled by their stdout, which is cheaper to read than their owner.
	if output, err := m.outputOf(process.PID); err == nil && output.Kind == peers.Other || owner(process) != os.Getuid() {
		return nil, nil
	}
	e, err := m.gather(process.PID)
	if err != nil {
		return nil, err
	}
	state, reasons := e.verdict(process.PID)
	if state == Detached || m.whyInUse(process, e) != "" {
		return nil, nil
	}
	return &Tree{
		Members: m.members(process), State: state, output: e.output,
		Reasons: append([]string{"it was adopted by " + describe(m.parent(process))}, reasons...),
	}, nil
}

// owner is -1 if it cannot be read.
func owner(process proc.Info) int {
	user, err := proc.Owner(process.PID)
	if err != nil {
		return -1
	}
	return user
}

// whyInUse says why a process of ours must be left whatever its streams say, or
// returns "".
func (m *machine) whyInUse(process proc.Info, e evidence) string {
	switch {
	case m.ours[process.PID]:
		return "this command runs under it"
	case m.inRun(process.PID):
		return "a live diewith looks after it"
	case process.PPID == 0:
		return "it was started from outside this PID namespace, or by the kernel"
	case len(m.children[process.PID]) > 0 && m.managesServices(process.PID):
		return "it is a service manager"
	case !m.adopted(process):
		return "its launcher, " + describe(m.parent(process)) + ", is alive"
	}
	if service, is := m.service(process, e); is {
		if service.Name == "" {
			return "it is a service of " + describe(m.parent(process))
		}
		return fmt.Sprintf("it is the service %s of %s", service.Name, describe(m.parent(process)))
	}
	if program := m.launchedWriter(e.output); program.PID != 0 {
		return "it shares its stdout with " + describe(program) + ", whose launcher is alive"
	}
	return ""
}

// service tells what a service manager launched from what it adopted. Both can
// be in a service's cgroup, as when cron has run a host. The service itself is
// the oldest there.
func (m *machine) service(process proc.Info, e evidence) (_ inspect.Service, is bool) {
	if !m.managesServices(process.PPID) {
		return inspect.Service{}, false
	}
	service := inspect.ServiceOf(process.PID)
	if service.ID == "" || service.Main {
		return service, service.Main
	}
	// A manager does not give a service a pipe or socket for each of the two
	// streams. This is what remains of a unit whose own program has exited.
	if e.inputGone && e.input != e.output {
		return service, false
	}
	first := m.firstOfService[process.PPID]
	if first == nil {
		first = map[string]int{}
		for _, child := range slices.Backward(m.children[process.PPID]) {
			if !child.Zombie {
				first[inspect.ServiceOf(child.PID).ID] = child.PID
			}
		}
		m.firstOfService[process.PPID] = first
	}
	return service, first[service.ID] == process.PID
}

func (m *machine) isService(process proc.Info) bool {
	e, _ := m.gather(process.PID) // with no evidence, age alone decides
	_, is := m.service(process, e)
	return is
}

// launchedWriter returns a process that a live launcher or a service manager
// started with this stdout, if there is one. An adopted process that shares it is
// that program's helper, as Chromium's crash handler is.
func (m *machine) launchedWriter(output peers.Stream) proc.Info {
	launched, known := m.launched[output]
	if known || !output.HasPeer() {
		return launched
	}
	writers, writes := m.writersOf(output), map[int]bool{}
	for _, writer := range writers {
		writes[writer.PID] = true
	}
	for _, writer := range writers {
		// A keeper holds no stdout, so its command would seem to be the first writer.
		if writes[writer.PPID] || m.inRun(writer.PID) {
			continue
		}
		if !m.adopted(writer) || len(writers) > 1 && m.isService(writer) {
			launched = writer
		}
	}
	m.launched[output] = launched
	return launched
}

func (m *machine) writersOf(output peers.Stream) []proc.Info {
	if m.writers == nil {
		m.writers = map[peers.Stream][]proc.Info{}
		for pid, process := range m.rows {
			if stream, err := m.outputOf(pid); err == nil && stream.HasPeer() {
				m.writers[stream] = append(m.writers[stream], process)
			}
		}
	}
	return m.writers[output]
}
