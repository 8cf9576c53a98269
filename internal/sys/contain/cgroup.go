// Package contain has the kernel hold a run's processes: in a cgroup v2 of their
// own, or in a PID namespace that ends with its keeper.
package contain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cgroup is the directory of a run's cgroup.
type Cgroup string

// prefix starts the name of every cgroup that we make. The run's ID follows.
const prefix = "diewith-"

// CgroupFor names the cgroup of a run, below our own. It does not make it.
func CgroupFor(run string) (Cgroup, error) {
	own, err := ownDirectory()
	if err != nil {
		return "", err
	}
	return Cgroup(filepath.Join(own, prefix+run)), nil
}

// BelongsTo reports whether g is a cgroup that was made for that run, so that
// a damaged record cannot turn us on another one.
func (g Cgroup) BelongsTo(run string) bool {
	return filepath.IsAbs(string(g)) && filepath.Base(string(g)) == prefix+run && isCgroup(string(g))
}

// Create makes the cgroup, and returns it opened for CLONE_INTO_CGROUP.
func (g Cgroup) Create() (*os.File, error) {
	if err := os.Mkdir(string(g), 0o755); err != nil {
		return nil, fmt.Errorf("%w; %s", err, delegationRemedy)
	}
	if _, err := os.Stat(g.file("cgroup.kill")); err != nil {
		return nil, errors.Join(errors.New("this kernel has no cgroup.kill; it came with Linux 5.14"), g.Remove())
	}
	return os.Open(string(g))
}

const delegationRemedy = "run as root or in a delegated cgroup, such as under `systemd-run --user --scope -p Delegate=yes`"

// Kill gives SIGKILL to everything in and below the cgroup. The kernel also
// catches a child that is being forked at that moment, whoever owns it.
func (g Cgroup) Kill() error {
	file, err := os.OpenFile(g.file("cgroup.kill"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString("1")
	return errors.Join(err, file.Close())
}

// Processes lists the processes in and below the cgroup.
func (g Cgroup) Processes() []int {
	var pids []int
	for _, group := range g.withDescendants() {
		list, _ := os.ReadFile(group.file("cgroup.procs")) // it may just have been removed
		for field := range strings.FieldsSeq(string(list)) {
			if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// Remove removes the cgroup and those below it. One that is gone is no error.
func (g Cgroup) Remove() error {
	// An exiting process stays in its cgroup for a moment after it looks dead.
	for pause := time.Millisecond; ; pause *= 2 {
		var failure error
		for _, group := range slices.Backward(g.withDescendants()) {
			if err := os.Remove(string(group)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				failure = err
			}
		}
		if failure == nil || pause > 500*time.Millisecond {
			return failure
		}
		time.Sleep(pause)
	}
}

// withDescendants lists parents before their children.
func (g Cgroup) withDescendants() []Cgroup {
	groups := []Cgroup{g}
	for i := 0; i < len(groups); i++ {
		entries, _ := os.ReadDir(string(groups[i]))
		for _, entry := range entries {
			if entry.IsDir() {
				groups = append(groups, Cgroup(groups[i].file(entry.Name())))
			}
		}
	}
	return groups
}

func (g Cgroup) file(name string) string { return filepath.Join(string(g), name) }
