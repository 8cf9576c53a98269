package guard

import (
	"errors"
	"math"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/platform"
	"github.com/diewith/diewith/internal/proc"
	"github.com/diewith/diewith/pidfd"
)

// group is a registered process group, pinned against the reuse of its number.
type group struct {
	id int
	// handle is the leader's pidfd, where the kernel can signal a group by one.
	handle *pidfd.Handle
	// Otherwise it is the same group for as long as one of known is in it, or
	// it is all of a session with this token.
	known []proc.Identity
	token string

	asked, killed, denied bool
	// unseen says that the last pass found no live member.
	unseen bool
}

// table is the live processes of each group. It is nil if unreadable.
type table map[int][]proc.Info

func readTable() table {
	rows, err := proc.Table()
	if err != nil {
		return nil
	}
	groups := table{}
	for _, row := range rows {
		if !row.Zombie {
			groups[row.PGID] = append(groups[row.PGID], row)
		}
	}
	return groups
}

// pin takes the group that has the number now.
func pin(id int, current func() table) *group {
	g := &group{id: id, handle: openGroup(id)}
	if g.handle != nil {
		return g
	}
	members := current()[id]
	// The leader counts even as a zombie, or before it has made its group.
	if leader, err := proc.Read(id); err == nil {
		members = append(slices.Clip(members), leader)
	}
	g.remember(members)
	return g
}

// spareDescriptors are kept from handles, so that the table can still be read.
const spareDescriptors = 16

// openGroup returns nil where no handle can stand for the group.
func openGroup(id int) *pidfd.Handle {
	if platform.CheckPidfd() != nil {
		return nil
	}
	handle, err := pidfd.Open(id)
	if err != nil {
		return nil
	}
	var limit unix.Rlimit
	scarce := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && handle.Fd()+spareDescriptors >= int(min(limit.Cur, math.MaxInt32))
	if scarce || errors.Is(handle.SignalGroup(0), errors.ErrUnsupported) {
		_ = handle.Close()
		return nil
	}
	return handle
}

func (g *group) remember(members []proc.Info) {
	g.known = g.known[:0]
	for _, member := range members {
		g.known = append(g.known, member.Identity)
		if g.token == "" && member.SID == g.id {
			// Had its number changed hands since, the token would be a stranger's.
			if token := proc.SessionToken(member.PID); !member.Gone() {
				g.token = token
			}
		}
	}
}

// prove reports whether the number still means our group, and if so takes note
// of its present members.
func (g *group) prove(members []proc.Info) bool {
	inGroup := func(id proc.Identity) bool {
		info, err := proc.Read(id.PID) // a zombie holds the number too
		return err == nil && info.PGID == g.id && proc.SameBirth(info.Birth, id.Birth)
	}
	sameSession := func(member proc.Info) bool {
		return g.token != "" && member.SID == g.id && proc.SessionToken(member.PID) == g.token
	}
	if !slices.ContainsFunc(g.known, inGroup) && !slices.ContainsFunc(members, sameSession) {
		return false
	}
	if len(members) > 0 {
		g.remember(members)
	}
	return true
}

// signal is for a group with a handle, or one that has just been proved.
func (g *group) signal(sig syscall.Signal) error {
	if g.handle != nil {
		return g.handle.SignalGroup(sig)
	}
	err := unix.Kill(-g.id, sig)
	if errors.Is(err, unix.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}

// vacant reports whether the group has no process at all, not even a zombie.
func (g *group) vacant() bool { return errors.Is(g.signal(0), os.ErrProcessDone) }

func (g *group) release() {
	if g.handle != nil {
		_ = g.handle.Close()
	}
}
