package orphans

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// adopted reports whether a process's parent adopts orphans, and is not known to have launched it. No
// kernel says which processes are subreapers, so this needs evidence. Without any, the parent counts
// as a live launcher.
func (m *machine) adopted(process proc.Info) bool {
	if launched, isRelay := relayChild(m.At(process.PPID).Name); isRelay {
		return process.PID != launched
	}
	if m.adopts(process.PPID) {
		return true
	}
	if !m.IsOurs(process.PPID) || m.IsOurs(process.PID) {
		return false
	}
	return ourAdopter.Of(m.Snapshot, m.At(os.Getpid())) == process.PPID
}

// relayChild knows the subreaper that WSL puts above each terminal. Its name is
// Relay, with the PID of the one process that it launched: "Relay(466)".
func relayChild(name string) (pid int, isRelay bool) {
	rest, isRelay := strings.CutPrefix(name, "Relay")
	if !isRelay || rest == "" {
		return 0, isRelay
	}
	pid, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(rest, "("), ")"))
	return pid, err == nil && rest[0] == '('
}

func (m *machine) adopts(pid int) bool {
	parent, found := m.Row(pid)
	if pid == 1 || !found {
		return pid == 1
	}
	adopts, known := m.adopters[pid]
	if !known {
		children := m.Children(pid)
		adopts = m.liveKeepers[pid] ||
			slices.ContainsFunc(children, func(child proc.Info) bool { return m.forkedByAnother(child, parent) }) ||
			slices.ContainsFunc(children, func(child proc.Info) bool { return child.SID != parent.SID }) && m.managesServices(parent)
		m.adopters[pid] = adopts
	}
	return adopts
}

// forkedByAnother relies on a session being either inherited or started: a
// child in another session, which it does not lead, had another parent.
func (m *machine) forkedByAnother(child, parent proc.Info) bool {
	if child.SID == 0 || child.SID == child.PID || child.SID == parent.SID {
		return false
	}
	// The parent may have been in the child's session before it started its own, unless the leader
	// is younger. Births within one tick of the clock are equal, but a descendant is younger too.
	leader, found := m.Row(child.SID)
	return parent.SID != parent.PID || !found || leader.Birth > parent.Birth || slices.Contains(proc.PIDs(m.Ancestors(leader)), parent.PID)
}

// probeAdopter makes an orphan, and returns the ancestor of ours that adopts
// it, or 0. The orphan exits when we close its pipe.
func probeAdopter(proc.Info) int {
	r, w, err := os.Pipe()
	if err != nil {
		return 0
	}
	defer r.Close()
	defer w.Close()
	shell := exec.Command("/bin/sh", "-c", `{ read -r line <&3; } >/dev/null 2>&1 & echo $!`)
	shell.Env, shell.ExtraFiles = []string{}, []*os.File{r}
	said, _ := shell.Output() // with no PID, the read below fails
	pid, _ := strconv.Atoi(strings.TrimSpace(string(said)))
	orphan, _ := proc.Read(pid)
	return orphan.PPID
}
