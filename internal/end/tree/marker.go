package tree

import (
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// MarkerVariable lists the runs that a process is inside, outermost first,
// separated by commas.
const MarkerVariable = "DIEWITH_RUNS"

// RunsIn returns the runs that an environment names.
func RunsIn(environment []string) []string {
	for _, entry := range environment {
		if list, found := strings.CutPrefix(entry, MarkerVariable+"="); found && list != "" {
			return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		}
	}
	return nil
}

// IsOverwritten reports whether a process has put a title where its environment was.
func IsOverwritten(environment []string) bool {
	return slices.ContainsFunc(environment, func(entry string) bool { return !strings.Contains(entry, "=") })
}

// WithRun returns a copy of an environment that names one more run.
func WithRun(environment []string, run string) []string {
	marker := MarkerVariable + "=" + strings.Join(append(RunsIn(environment), run), ",")
	return append(slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		return strings.HasPrefix(entry, MarkerVariable+"=")
	}), marker)
}

// markerCounts reports whether a process that has the run's marker, and is not known to be
// a member, is one. The marker is no proof of descent: a tmux server or a launcher service
// hands it on to strangers. So it counts only where nothing speaks against it.
func (t *Tracked) markerCounts(info proc.Info) bool {
	run := t.signature
	if info.Birth < run.Keeper.Birth || info.TTY != 0 && info.TTY != run.Terminal || t.hasStrangerAsParent(info) {
		return false
	}
	if coalition := proc.Coalition(info.PID); coalition != 0 && run.Surroundings.Coalition != 0 && coalition != run.Surroundings.Coalition {
		return false
	}
	user, err := t.table.system().Owner(info.PID)
	return err == nil && user == run.User
}

// hasStrangerAsParent reports whether a process's parent, which is no member, started it
// and did not just adopt it.
func (t *Tracked) hasStrangerAsParent(info proc.Info) bool {
	parent, found := t.table.Row(info.PPID)
	if !found {
		parent, _ = t.table.system().Read(info.PPID) // the snapshot may leave out what is older than the run
	}
	adopters := t.signature.Surroundings.Adopters
	switch {
	case parent.PID == 0 || parent.Zombie || parent.Birth > info.Birth:
		return false
	case parent.Birth > t.signature.Keeper.Birth:
		// A parent that hides its own marker may be a member that we have lost.
		return !t.table.markerOf(parent).hidden
	case t.signature.SessionLeader.PID != 0 && info.SID > 0 && info.SID == parent.SID:
		return true // the run has a session of its own, and no way into an older one
	}
	return parent.PID != 1 && len(adopters) > 0 && !slices.Contains(adopters, parent.PID)
}
