package orphans

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
)

// adoption tells the parents that adopt orphans from those that only launch.
// No kernel says who is a subreaper, so that has to be shown, and a parent for
// which it cannot be counts as a live launcher.
type adoption struct {
	*family
	// adopters and managers remember the answer for each parent.
	adopters, managers map[int]bool
	ourAdopter         func() int
}

func newAdoption(f *family) *adoption {
	return &adoption{family: f, adopters: map[int]bool{}, managers: map[int]bool{}, ourAdopter: sync.OnceValue(probeAdopter)}
}

// mayBeAdopted is adopted without the costly test.
func (a *adoption) mayBeAdopted(process proc.Info) bool {
	return a.ours[process.PPID] || a.adopts(process.PPID)
}

func (a *adoption) adopted(process proc.Info) bool {
	return a.adopts(process.PPID) || a.ours[process.PPID] && a.ourAdopter() == process.PPID
}

func (a *adoption) adopts(pid int) bool {
	parent, found := a.rows[pid]
	if pid == 1 || !found {
		return pid == 1
	}
	adopts, known := a.adopters[pid]
	if !known {
		children := a.children[pid]
		adopts = slices.ContainsFunc(children, func(child proc.Info) bool { return a.forkedByAnother(child, parent) }) ||
			slices.ContainsFunc(children, func(child proc.Info) bool { return child.SID != parent.SID }) && a.managesServices(pid)
		a.adopters[pid] = adopts
	}
	return adopts
}

// forkedByAnother relies on a session being either inherited or started: a
// child in another session, which it does not lead, had another parent.
func (a *adoption) forkedByAnother(child, parent proc.Info) bool {
	if child.SID == 0 || child.SID == child.PID || child.SID == parent.SID {
		return false
	}
	// The parent may have been in the child's session before it started its own.
	leader, found := a.rows[child.SID]
	return parent.SID != parent.PID || !found || leader.Birth > parent.Birth
}

func (a *adoption) managesServices(pid int) bool {
	manages, known := a.managers[pid]
	if !known {
		manages = inspect.ManagesServices(pid)
		a.managers[pid] = manages
	}
	return manages
}

// probeAdopter makes an orphan, and returns the ancestor of ours that adopts
// it, or 0. The orphan exits when we close its pipe.
func probeAdopter() int {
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
