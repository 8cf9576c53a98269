package orphans

import (
	"fmt"
	"os"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
)

// remedies gives the commands that end a process which is no leftover, narrowest
// first. Each names the largest thing that it ends, since that may be an agent.
func (m *machine) remedies(process proc.Info) []string {
	if m.ours[process.PID] || process.PID == 1 {
		return nil
	}
	if service, is := m.service(process); is && service.Name != "" {
		stop := "sudo systemctl stop "
		if process.PPID != 1 {
			stop = "systemctl --user stop "
		}
		// The name of a unit may hold a backslash, but no quote.
		name := service.Name
		if strings.Contains(name, `\`) {
			name = "'" + name + "'"
		}
		return []string{"To stop the service: " + stop + name}
	}
	kill := "kill"
	if os.Geteuid() != 0 && m.owner(process) != os.Getuid() {
		kill = "sudo kill"
	}
	alone := fmt.Sprintf("To end %s anyway: %s %d", describe(process), kill, process.PID)
	run := m.runOf[process.PID]
	if run == nil {
		return []string{alone}
	}
	if all := run.JobOf(process.PID); len(all) > 0 {
		return []string{fmt.Sprintf("To end only its job, %s (%s): diewith stop --only %d", describe(all[0]), text.Count(len(all)), process.PID)}
	}
	whole := fmt.Sprintf("To end its whole run, %s included: diewith stop %s", describe(run.Leader()), run.ID)
	switch {
	case run.HoldsUs(): // a stop from inside a run cannot end it
		return []string{alone}
	case m.endsByItsRun(process.PID):
		return []string{whole}
	}
	return []string{alone, whole}
}
