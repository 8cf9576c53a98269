package runs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/proc"
)

// HasMember reports whether the survey found a PID in the run's tree.
func (r *Run) HasMember(pid int) bool {
	return slices.ContainsFunc(r.Members, func(member proc.Info) bool { return member.PID == pid })
}

// Leader returns the command, or once that has exited the oldest member. It is
// zero if there is no member.
func (r *Run) Leader() proc.Info {
	for _, member := range r.Members {
		if member.PID == r.Spawn.Command.PID {
			return member
		}
	}
	if len(r.Members) == 0 {
		return proc.Info{}
	}
	return r.Members[0]
}

// ShortID is how many characters of an ID it takes to name a run. A number or a word that
// is shorter would often start some ID by chance.
const ShortID = 8

// Matching returns the runs that a word can mean: an ID, a name, the PID of any
// of a run's processes, or the start of an ID that is as long as ps prints.
// A name wins over the start of an ID.
func (s *Survey) Matching(word string) []*Run {
	if exact := s.where(func(r *Run) bool { return r.ID == word }); len(exact) > 0 {
		return exact
	}
	var byPID []*Run
	if pid, err := strconv.Atoi(word); err == nil {
		byPID = s.Holding([]int{pid})
	}
	named := slices.ContainsFunc(s.Runs, func(r *Run) bool { return r.Name == word })
	return s.where(func(r *Run) bool {
		return r.Name == word || slices.Contains(byPID, r) || !named && len(word) >= ShortID && strings.HasPrefix(r.ID, word)
	})
}

// Holding returns the runs that some processes are in. Where runs are nested,
// a process is in the innermost.
func (s *Survey) Holding(pids []int) []*Run {
	innermost := map[*Run]bool{}
	for _, pid := range pids {
		around := s.where(func(r *Run) bool { return r.has(pid) })
		for _, run := range around {
			if !slices.ContainsFunc(around, func(inner *Run) bool { return slices.Contains(inner.Within, run.ID) }) {
				innermost[run] = true
			}
		}
	}
	return s.where(func(r *Run) bool { return innermost[r] })
}

// has also takes the PID that ps shows for a command that has exited, unless a
// stranger has it now.
func (r *Run) has(pid int) bool {
	if pid > 0 && pid == r.Spawn.Command.PID {
		if info, err := proc.Read(pid); err != nil || info.Is(proc.Identity(r.Spawn.Command)) {
			return true
		}
	}
	return slices.Contains(r.Diewith(), pid) || r.HasMember(pid)
}

func (s *Survey) where(keep func(*Run) bool) []*Run {
	return slices.DeleteFunc(slices.Clone(s.Runs), func(r *Run) bool { return !keep(r) })
}

// Diewith lists the PIDs of the run's front and keeper, if those are alive.
func (r *Run) Diewith() (pids []int) {
	for _, process := range []ledger.Process{r.Front, r.Keeper} {
		if r.lives(process) {
			pids = append(pids, process.PID)
		}
	}
	if r.server != nil {
		pids = append(pids, r.server.Diewith()...)
	}
	return pids
}
