package runs

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/proc"
)

// State says whether anyone watches a tree.
type State string

// The states.
const (
	Active   State = "active"
	Orphaned State = "orphaned"
)

// Run is a record and what is left of its processes.
type Run struct {
	ledger.Entry
	State State
	// Members is the tree as it was surveyed, parents first.
	Members []proc.Info
	// Shielded holds the members that are this process or its ancestors.
	Shielded []*tree.Member

	tracked *tree.Tracked
	table   *tree.Table
	cgroup  contain.Cgroup
	shield  []int
	// server is the run that a sleeping proxy has woken, if it has.
	server *Run
	// ownerless says that both diewith processes have been seen to be gone.
	ownerless bool
}

func newRun(entry ledger.Entry, table *tree.Table, shield []int) *Run {
	run := &Run{Entry: entry, State: Orphaned, table: table, shield: shield}
	command := run.command()
	signature := tree.Signature{
		Run: entry.ID, Keeper: proc.Identity(entry.Keeper), Command: command.Identity,
		SessionToken: entry.Spawn.SessionToken, User: entry.User, Terminal: entry.Terminal,
		Surroundings: proc.Surroundings{Adopters: entry.Adopters, Coalition: entry.Coalition},
	}
	signature.Place(command)
	for _, survivor := range entry.Survivors {
		signature.Survivors = append(signature.Survivors, proc.Identity(survivor))
	}
	if run.IsWatched() {
		// A live subreaper holds its whole tree. Any other process that has the
		// marker was handed it, as by a tmux server.
		if !entry.NoSubreaper {
			signature.Run = ""
		}
		if !run.stranded() {
			run.State = Active
		}
	}
	run.tracked = tree.Track(signature, table)
	if group := contain.Cgroup(entry.Cgroup); group.BelongsTo(entry.ID) {
		run.cgroup, run.tracked.Contained = group, group.Processes
	}
	return run
}

// command returns the command's row as it was started.
func (r *Run) command() proc.Info {
	return proc.Info{Identity: proc.Identity(r.Spawn.Command), PGID: r.Spawn.Group, SID: r.Spawn.Session}
}

// Finder finds the members, apart from Shielded.
func (r *Run) Finder() tree.Finder { return shielding{r} }

// shielding keeps this process and its ancestors out of a run's scans.
type shielding struct{ *Run }

func (s shielding) Walk(visit func(*tree.Member)) (steady bool) {
	s.Shielded = s.Shielded[:0]
	return s.tracked.Walk(func(member *tree.Member) {
		if slices.Contains(s.shield, member.PID()) {
			s.Shielded = append(s.Shielded, member)
		} else {
			visit(member)
		}
	})
}

func (s shielding) Doubtful() []*tree.Member { return s.tracked.Doubtful() }

// survey finds the members, and reports whether there is anything to end.
func (r *Run) survey() (live bool) {
	r.Members = nil
	r.tracked.Walk(func(member *tree.Member) { r.Members = append(r.Members, member.Info()) })
	standing := tree.Options{Command: r.command(), Spare: tree.SpareRules{Patterns: r.Spare, Detached: r.SpareDetached}}
	census := tree.NewEnder(r.Finder(), standing).Each(func(*tree.Member) {})
	return r.IsWatched() || census.Live+len(r.Shielded) > 0 || r.HasContained()
}

// HasContained reports whether the run has a cgroup with a process in it. The cgroup
// also knows of a process that forks and exits too fast to be seen.
func (r *Run) HasContained() bool { return r.cgroup != "" && len(r.cgroup.Processes()) > 0 }

// HoldsUs reports whether this process is inside the run, and so cannot end all of it.
func (r *Run) HoldsUs() bool { return len(r.Shielded) > 0 }

// misread reports whether the run's keeper seems dead, although a keeper with the same PID is a
// member's parent. That means that start times read differently here than where the record was
// written, so the record cannot be trusted.
func (r *Run) misread() bool {
	isKeepersChild := func(member proc.Info) bool { return member.PPID == r.Keeper.PID }
	if r.IsWatched() || !slices.ContainsFunc(r.Members, isKeepersChild) {
		return false
	}
	parent, err := proc.Read(r.Keeper.PID)
	return err == nil && tree.IsKeeper(parent)
}

// IsWatched reports whether either of the run's diewith processes lives.
func (r *Run) IsWatched() bool {
	r.ownerless = r.ownerless || !slices.ContainsFunc([]ledger.Process{r.Keeper, r.Front}, r.lives)
	return !r.ownerless
}

// finished reports whether the run has ended in good order since its record was read.
// It is then no orphan, and whatever still has its marker is a stranger.
func (r *Run) finished() bool {
	if r.IsWatched() {
		return false
	}
	_, err := os.Lstat(r.File.Path())
	return errors.Is(err, os.ErrNotExist)
}

// lives reports whether a process is alive. If the table lacks it, the kernel is asked again, since a
// failed read is not a death.
func (r *Run) lives(process ledger.Process) bool {
	if info, found := r.table.Find(proc.Identity(process)); found {
		return !info.Zombie
	}
	return !process.Gone()
}

// stranded reports whether the launcher is gone while the keeper is stopped, and
// so cannot act on that.
func (r *Run) stranded() bool {
	keeper, found := r.table.Find(proc.Identity(r.Keeper))
	return found && keeper.Stopped && !r.NoLauncher && r.Launcher.Birth != 0 && r.Launcher.Gone()
}

// Subject returns the run as a driver needs it.
func (r *Run) Subject() drive.Subject {
	command := tree.Process(r.command())
	subject := drive.Subject{Finder: r.Finder(), Command: tree.Gone{Process: command}}
	if r.HasMember(command.PID) && !slices.Contains(r.shield, command.PID) {
		subject.Command = command
	}
	if r.HoldsUs() {
		return subject // its keeper or its cgroup would end our ancestors too
	}
	subject.Cgroup, subject.Keeper = r.cgroup, func() *tree.Member {
		if !r.IsWatched() {
			return nil
		}
		return tree.Known(proc.Identity(r.Keeper))
	}
	return subject
}

// KeepersRecord returns the record that the run's keeper reads and writes. For a proxy
// whose server is awake, that is the server's.
func (r *Run) KeepersRecord() ledger.File { return cmp.Or(r.server, r).File }

// Split divides the run into jobs. The runs nested in it are included.
func (r *Run) Split(facts jobs.Facts) *jobs.Hierarchy {
	return jobs.SplitRun(r.Members, proc.Identity(r.Spawn.Command), facts)
}
