package orphans

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// whyInUse says why a process is no leftover whatever the evidence, or returns "".
func (m *machine) whyInUse(process proc.Info) string {
	switch {
	case m.IsOurs(process.PID):
		return "this command runs under it"
	case m.inOrphanedRun(process.PID):
		return "it is in the same run as this command"
	case m.endsByItsRun(process.PID):
		return "a live diewith looks after it"
	case process.PPID == 0:
		return "it was started from outside this PID namespace, or by the kernel"
	case len(m.Children(process.PID)) > 0 && m.managesServices(process):
		return "it is a service manager"
	case !m.adopted(process):
		return "its launcher, " + m.At(process.PPID).Describe() + ", is alive"
	}
	if service, is := m.service(process); is {
		if service.Name == "" {
			return "it is a service of " + m.At(process.PPID).Describe()
		}
		return fmt.Sprintf("it is the service %s of %s", service.Name, m.At(process.PPID).Describe())
	}
	if program := m.launchedWriter(m.outputOf(process)); program.PID != 0 {
		return "it shares its stdout with " + program.Describe() + ", whose launcher is alive"
	}
	return ""
}

// service reports whether a service manager launched a process, and did not just adopt it. Both kinds
// can be in a service's cgroup, as when cron has run a host. The service itself is the oldest process
// there.
func (m *machine) service(process proc.Info) (_ inspect.Service, is bool) {
	if !m.managesServices(m.At(process.PPID)) {
		return inspect.Service{}, false
	}
	service := m.serviceOf(process)
	if service.ID == "" || service.Main {
		return service, service.Main
	}
	if m.startedByAnother(process, service) {
		return service, false
	}
	// systemd does not give a service separate pipes or sockets for stdin and stdout, and launchd
	// gives it none. So a process with such broken streams was left behind in a unit whose own program
	// has exited.
	streams := m.streamsOf(process)
	input, output := streams.stream(stdin), streams.stream(stdout)
	if output.PeerGone && (service.Name == "" || input.PeerGone && input.Near != output.Near) {
		return service, false
	}
	first := m.firstOfService[process.PPID]
	if first == nil {
		first = map[string]int{}
		for _, child := range slices.Backward(m.Children(process.PPID)) {
			if !child.Zombie {
				first[m.serviceOf(child).ID] = child.PID
			}
		}
		m.firstOfService[process.PPID] = first
	}
	return service, first[service.ID] == process.PID
}

// startedByAnother reports whether a child of a service manager, which may be the
// oldest in its service, shows that the manager did not start it.
func (m *machine) startedByAnother(process proc.Info, service inspect.Service) bool {
	if isDesktopApp(service) {
		// systemd starts an app in a new session, and a terminal does the same for a job.
		return process.SID != process.PID || len(m.environmentOf(process).origins) > 0
	}
	if kernel.System != kernel.MacOS {
		return false
	}
	// An exec makes launchd look like an orphan's first parent. But its own jobs are in its
	// session or lead one, and from macOS 15.4 the kernel remembers the true parent.
	manager, firstParent := m.At(process.PPID), process.Lineage.ParentVersion
	inOthersSession := process.SID != 0 && process.SID != process.PID && process.SID != manager.SID
	env := m.environmentOf(process)
	return inOthersSession || firstParent != 0 && firstParent != manager.Lineage.Version || len(env.origins) > 0 || m.signsOf(process, env).underNohup()
}

// isDesktopApp recognises the unit in which KDE starts an app, and so all that the app starts.
func isDesktopApp(service inspect.Service) bool {
	return strings.HasPrefix(service.Name, "app-") && strings.Contains(service.Name, "@")
}

// inService reports whether an adopted process is in the unit of a service.
func (m *machine) inService(process proc.Info) bool {
	if !m.managesServices(m.At(process.PPID)) {
		return false
	}
	service := m.serviceOf(process)
	return service.Name != "" && !isDesktopApp(service)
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
		started := m.withoutDiewith(writer)
		if slices.ContainsFunc(m.Ancestors(started), func(p proc.Info) bool { return writes[p.PID] }) || m.diewiths[writer.PID] {
			continue // it is not the first to have this stdout
		}
		if _, isService := m.service(started); !m.adopted(started) || len(writers) > 1 && isService {
			launched = writer
		}
	}
	m.launched[output] = launched
	return launched
}

func (m *machine) writersOf(output peers.Stream) []proc.Info {
	if m.writers == nil {
		m.writers = map[peers.Stream][]proc.Info{}
		for _, process := range m.Rows {
			if stream := m.outputOf(process); stream.HasPeer() {
				m.writers[stream] = append(m.writers[stream], process)
			}
		}
	}
	return m.writers[output]
}
