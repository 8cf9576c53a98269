package tree

import (
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
)

// scope is a session or a process group. If a member began it, it holds only members: a session can
// only be inherited, and a stranger has no reason to join the group. Its number is not reused while
// any process is in it.
type scope struct {
	id      int
	session bool
}

func scopesOf(info proc.Info) []scope { return []scope{{info.PGID, false}, {info.SID, true}} }

func (t *Tracked) admitScope(c scope, oldest proc.Birth) {
	if !t.founded[c] {
		t.founded[c] = true
		t.admitAll(t.table.inScope(c), oldest)
	}
}

// admitCommandsScopes adds the session and the group that were made for the
// run, if their numbers still mean those. Their leaders may be long gone.
func (t *Tracked) admitCommandsScopes() {
	leader, groupLeader := t.signature.SessionLeader, t.signature.GroupLeader
	group := t.table.inScope(scope{id: groupLeader.PID})
	t.groupHeld = t.groupHeld && t.numberFree(groupLeader) && t.stillInUse(group, &t.groupSeen)
	if t.groupHeld {
		t.admitAll(group, groupLeader.Birth)
	}
	session := t.inSession()
	t.SessionHeld = t.numberFree(leader) && (t.stillInUse(session, &t.sessionSeen) && t.SessionHeld || slices.ContainsFunc(session, t.provesSession))
	if t.SessionHeld {
		t.admitAll(session, leader.Birth)
	}
}

// stillInUse reports whether a session or group with these PIDs has been empty for fewer than two
// readings. A single reading can miss a process that forks and exits. seen is the last reading that
// found a process in it.
func (t *Tracked) stillInUse(pids []int, seen *int) bool {
	if len(pids) > 0 {
		*seen = t.table.Loads()
	}
	return t.table.Loads()-*seen < 2
}

func (t *Tracked) provesSession(pid int) bool {
	_, member := t.members[pid]
	return member || t.signature.SessionToken != "" && t.signature.SessionToken == proc.SessionToken(pid)
}

// inSession lists the processes whose session has the leader's number.
func (t *Tracked) inSession() []int {
	pids := slices.Clone(t.table.inScope(scope{t.signature.SessionLeader.PID, true}))
	// Where OpenBSD no longer names the session, the command's group is all that
	// is known to be in it.
	if leader := t.signature.GroupLeader; t.numberFree(leader) {
		for _, pid := range t.table.inScope(scope{id: leader.PID}) {
			if t.table.At(pid).SID == proc.Leaderless {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// numberFree reports whether a leader's PID is vacant, or is still the leader's own. A zombie with no
// start time may well be the leader.
func (t *Tracked) numberFree(leader proc.Identity) bool {
	holder, taken := t.table.Row(leader.PID)
	_, byLeader := t.table.Find(leader)
	return leader.PID > 1 && (byLeader || !taken || snapshot.IsUndated(holder))
}
