package tree

import (
	"maps"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Signature is what tells a run's processes from strangers when no subreaper
// holds them.
type Signature struct {
	// Run is the run's entry in the marker variable; "" matches no process.
	Run string
	// Keeper is the ancestor of the whole tree while it lives. No member is
	// older.
	Keeper  proc.Identity
	Command proc.Identity
	// KeeperLineage finds a command that a killed keeper had no time to name.
	KeeperLineage proc.Lineage
	// Survivors are members that the keeper had to leave.
	Survivors []proc.Identity
	// SessionLeader made the command's session, if that holds only this run.
	SessionLeader proc.Identity
	// GroupLeader made the command's process group, if that holds only this run.
	GroupLeader proc.Identity
	// SessionToken is that session's proc.SessionToken.
	SessionToken string
	User         int
	// Terminal is the run's controlling terminal, or 0.
	Terminal uint64
	// Surroundings are those of the run's own diewith.
	Surroundings proc.Surroundings
}

// Place records the session and the group that the command began in, where they
// were made for this run and so hold nothing else.
func (s *Signature) Place(command proc.Info) {
	for _, leader := range []proc.Identity{s.Keeper, s.Command} {
		if command.SID > 1 && leader.PID == command.SID {
			s.SessionLeader, s.GroupLeader = leader, proc.Identity{PID: command.PGID}
		}
	}
	// Whoever started an adopted process may have put others in its group.
	if command.PGID == command.PID && (s.Keeper.PID != 0 || s.SessionLeader.PID != 0) {
		s.GroupLeader = s.Command
	}
}

// Tracked finds a run's processes in snapshots of the process table: by
// ancestry, by session and process group, and by the marker variable. It
// remembers them, so an orphan that was seen once is not lost.
type Tracked struct {
	signature Signature
	table     *Table
	// Contained, if set, lists PIDs that the kernel holds for the run.
	Contained func() []int
	// SessionHeld says that the command's session has had a member at every reading. A kernel does not
	// reuse a session's number while it has a member, so the number still means that session.
	SessionHeld bool

	members map[int]proc.Info
	// lastLoss is when a member was last found to have gone.
	lastLoss time.Duration
	// groupHeld is SessionHeld for the process group that was made for the command.
	groupHeld bool
	// sessionSeen and groupSeen are the last readings that found a process in that session, and in
	// that group.
	sessionSeen, groupSeen int
	// founded holds the sessions and groups that members have led.
	founded map[scope]bool
	lineage lineage
	// forks is nil unless the run is followed.
	forks *Forks
}

// Track returns a finder that reads the table. The caller refreshes the table.
func Track(signature Signature, table *Table) *Tracked {
	return &Tracked{signature: signature, table: table}
}

// Follow is for the run's own supervisor, which has watched the run without a break. command is the
// command's row from its start. The table then serves this run alone.
func (t *Tracked) Follow(command proc.Info) *Forks {
	// An adopted process has no keeper among its ancestors.
	started := t.signature.Keeper.PID != 0 && command.PID != 0
	t.SessionHeld, t.groupHeld = true, true
	t.lineage.root = command.Lineage
	// The row is from before the command's exec, which gave it a new version.
	if now, err := t.table.system().Read(command.PID); err == nil && now.Lineage.ID == command.Lineage.ID {
		t.lineage.root = now.Lineage
	}
	if command.PID == 0 {
		// All that is known is that the keeper forked it, perhaps into its own session.
		t.lineage.root, t.signature.SessionLeader = t.signature.KeeperLineage, t.signature.Keeper
	}
	t.table.single = true
	t.forks = watchForks(started && t.signature.GroupLeader.PID == 0)
	t.forks.add(command.PID)
	return t.forks
}

// Walk visits the members.
func (t *Tracked) Walk(visit func(*Member)) (steady bool) {
	if t.table.err != nil {
		return false
	}
	t.Update()
	var descend func(info proc.Info, parent *Member)
	descend = func(info proc.Info, parent *Member) {
		if !info.Zombie {
			parent = memberOf(t.table.system(), info, parent)
			visit(parent)
		}
		for _, child := range t.table.Children(info.PID) {
			if _, found := t.members[child.PID]; found {
				descend(child, parent)
			}
		}
	}
	for _, info := range slices.SortedFunc(maps.Values(t.members), proc.ByAge) {
		if !t.hasParent(info) {
			descend(info, nil)
		}
	}
	// Only a member that has just gone can have left an orphan that is still in its exec.
	return t.table.steady() || t.table.system().Now()-t.lastLoss > settleTime
}

// hasParent checks the births too, as the table is not read in one instant.
func (t *Tracked) hasParent(child proc.Info) bool {
	parent, found := t.members[child.PPID]
	return found && parent.Birth <= child.Birth && parent.PID != child.PID
}

// Update works out the members from the snapshot, and remembers them.
func (t *Tracked) Update() {
	if t.table.err != nil {
		return
	}
	if t.hasLostAMember() {
		t.lastLoss = t.table.system().Now()
	}
	earlier, founded := t.members, t.founded
	t.members, t.founded = make(map[int]proc.Info, len(earlier)), map[scope]bool{}
	for _, before := range earlier {
		if info, found := t.table.Find(before.Identity); found {
			t.admit(info)
			// A member that has stayed in a session or group has kept that number from being reused.
			for _, c := range scopesOf(info) {
				if founded[c] && slices.Contains(scopesOf(before), c) {
					t.admitScope(c, 0)
				}
			}
		}
	}
	t.admitIdentity(t.signature.Command)
	for _, survivor := range t.signature.Survivors {
		t.admitIdentity(survivor)
	}
	if keeper, found := t.table.Find(t.signature.Keeper); found {
		t.admitChildren(keeper)
	}
	if t.Contained != nil {
		t.admitAll(t.Contained(), 0)
	}
	for _, parent := range t.lineage.recall(t.table.Loads()) {
		t.admitAll(t.table.forkedBy(parent), 0)
	}
	for _, pid := range t.table.markedWith(t.signature.Run) {
		if _, known := t.members[pid]; !known && t.markerCounts(t.table.At(pid)) {
			t.admit(t.table.At(pid))
		}
	}
	t.admitCommandsScopes()
	for pid, info := range t.members {
		t.lineage.remember(info.Lineage, t.table.Loads())
		if t.forks != nil && !info.Zombie && earlier[pid].Identity != info.Identity && pid != t.signature.Command.PID {
			t.forks.addLate(pid)
		}
	}
}

// hasLostAMember compares the snapshot with the last reading. Before the first, it may have.
func (t *Tracked) hasLostAMember() bool {
	for _, before := range t.members {
		if now, found := t.table.Find(before.Identity); !before.Zombie && (!found || now.Zombie) {
			return true
		}
	}
	return t.members == nil
}

func (t *Tracked) admitIdentity(id proc.Identity) {
	if info, found := t.table.Find(id); found {
		t.admit(info)
	}
}

func (t *Tracked) admitChildren(parent proc.Info) {
	for _, child := range t.table.Children(parent.PID) {
		t.admit(child)
	}
}

func (t *Tracked) admitAll(pids []int, oldest proc.Birth) {
	for _, pid := range pids {
		if info, found := t.table.Row(pid); found && info.Birth >= oldest {
			t.admit(info)
		}
	}
}

// admit adds a process with its children, and with the session or the group
// that it leads.
func (t *Tracked) admit(info proc.Info) {
	if _, known := t.members[info.PID]; known || info.PID <= 1 || t.isKeeper(info) {
		return
	}
	t.members[info.PID] = info
	t.admitChildren(info)
	t.admitAll(t.table.forkedBy(info.Lineage), info.Birth)
	adopted := t.signature.Keeper.PID == 0 && info.PID == t.signature.Command.PID
	for _, c := range scopesOf(info) {
		if c.id == info.PID && (c.session || !adopted) {
			t.admitScope(c, info.Birth)
		}
	}
}

// isKeeper is needed because the keeper carries the marker too.
func (t *Tracked) isKeeper(info proc.Info) bool {
	return info.Is(t.signature.Keeper)
}

// Doubtful lists the live processes that the last scan left out although they
// carry the marker, or are in a session with the leader's number.
func (t *Tracked) Doubtful() []*Member {
	suspects := slices.Clone(t.table.markedWith(t.signature.Run))
	if t.numberFree(t.signature.SessionLeader) {
		for _, pid := range t.inSession() {
			// Two tokens that differ settle it: this is another session.
			if _, member := t.members[pid]; !member && (t.signature.SessionToken == "" || proc.SessionToken(pid) == "") {
				suspects = append(suspects, pid)
			}
		}
	}
	slices.Sort(suspects)
	var doubtful []*Member
	for _, pid := range slices.Compact(suspects) {
		info := t.table.At(pid)
		if _, member := t.members[pid]; !member && !info.Zombie && !t.isKeeper(info) {
			doubtful = append(doubtful, memberOf(t.table.system(), info, nil))
		}
	}
	return doubtful
}
