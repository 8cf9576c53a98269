package orphans

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Managed says whether a process is part of a service, or forwards a container's port.
// A signal is then the wrong way to end it, and remedy is a sentence that gives the right
// one. Both results are "" for any other process.
func Managed(ledger *runs.Survey, pid int) (what, remedy string) {
	m := newMachine(ledger, &inspect.Inspector{})
	return m.managed(m.At(pid))
}

func (m *machine) managed(process proc.Info) (what, remedy string) {
	if engine := portForwarder(process.Name); engine != "" {
		return "it forwards the ports of a container", fmt.Sprintf("To stop the container, find it with %s ps, and run: %[1]s stop NAME", engine)
	}
	// What a service runs in another group, as a terminal does, is no part of it. Nor are an agent's servers.
	for _, p := range append([]proc.Info{process}, m.Ancestors(process)...) {
		if p.PGID != process.PGID || m.agents.Identify(p).Agent != nil {
			break
		}
		service, isService := m.service(p)
		switch {
		case !isService:
		case isDesktopApp(service):
			return "", ""
		case service.Name == "":
			return "it is a job of launchd", fmt.Sprintf("To stop it, find %d in launchctl list, and run: launchctl remove LABEL", p.PID)
		default:
			return "it is the service " + service.Name, "To stop the service: " + systemctlStop(service.Name, p.PPID == 1)
		}
	}
	return "", ""
}

// portForwarder returns the container engine that a program belongs to, or "".
func portForwarder(name string) string {
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch {
	case begins("docker-proxy", "com.docker.", "vpnkit", "rootlesskit", "OrbStack"):
		return "docker"
	case begins("rootlessport", "slirp4netns", "gvproxy", "pasta.") || name == "pasta" || name == "conmon":
		return "podman"
	}
	return ""
}

func systemctlStop(unit string, systemWide bool) string {
	if strings.Contains(unit, `\`) { // the name of a unit may hold a backslash, but no quote
		unit = "'" + unit + "'"
	}
	if systemWide {
		return "sudo systemctl stop " + unit
	}
	return "systemctl --user stop " + unit
}

// remedy gives the command that ends a process which is no leftover, or "" if none should.
func (m *machine) remedy(process proc.Info) string {
	if m.IsOurs(process.PID) || process.PID == 1 {
		return ""
	}
	if _, remedy := m.managed(process); remedy != "" {
		return remedy
	}
	if os.Geteuid() != 0 && m.Owner(process) != os.Getuid() {
		return fmt.Sprintf("To end %s anyway: sudo kill %d", process.Describe(), process.PID)
	}
	if run := m.runOf[process.PID]; run != nil && m.endsByItsRun(process.PID) {
		return fmt.Sprintf("To end its whole run, %s included: diewith stop %s", run.Leader().Describe(), run.ID)
	}
	return fmt.Sprintf("To end %s anyway: diewith stop %d", process.Describe(), process.PID)
}
