package tree

import (
	"errors"
	"math"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/pidfd"
)

// Group is a process group that is pinned against the reuse of its number.
type Group struct {
	id int
	// handle is the leader's pidfd, where the kernel can signal a group by one.
	handle *pidfd.Handle
	// Without a handle, the number means the same group while a process in known is still in it, or
	// while the group is a whole session with this token.
	known []proc.Identity
	token string
}

// PinGroup takes the group that has the number now. live lists its processes.
func PinGroup(id int, live func() []proc.Info) *Group {
	g := &Group{id: id, handle: openGroup(id)}
	if g.handle != nil {
		return g
	}
	members := live()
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
	handle := openHandle(id)
	if handle == nil {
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

// HasHandle reports whether the group stays pinned without calls to Prove.
func (g *Group) HasHandle() bool { return g.handle != nil }

func (g *Group) remember(members []proc.Info) {
	g.known = g.known[:0]
	for _, member := range members {
		g.known = append(g.known, member.Identity)
		if g.token == "" && member.SID == g.id {
			// If the member's PID has been reused since, the token is a stranger's.
			if token := proc.SessionToken(member.PID); !member.Gone() {
				g.token = token
			}
		}
	}
}

// Prove returns the group as a Member, or nil if the number may now be another
// group's. live lists the processes that have that number as their group.
func (g *Group) Prove(live []proc.Info) *Member {
	member := &Member{pid: -g.id, proof: g, infoRead: true}
	sameSession := func(info proc.Info) bool {
		return g.token != "" && info.SID == g.id && proc.SessionToken(info.PID) == g.token
	}
	if !g.holds(member) && !slices.ContainsFunc(live, sameSession) {
		return nil
	}
	if g.handle == nil && len(live) > 0 {
		g.remember(live)
	}
	return member
}

func (g *Group) holds(*Member) bool {
	return g.handle != nil || slices.ContainsFunc(g.known, func(id proc.Identity) bool {
		info, err := proc.Read(id.PID) // a zombie holds the number too
		return err == nil && info.PGID == g.id && info.Is(id)
	})
}

func (g *Group) send(_ *Member, sig syscall.Signal) error {
	if g.handle != nil {
		return g.handle.SignalGroup(sig)
	}
	return unix.Kill(-g.id, sig)
}

// Vacant reports whether the group has no process at all, not even a zombie.
func (g *Group) Vacant() bool { return errors.Is(g.send(nil, 0), unix.ESRCH) }

// Release closes the handle, if there is one.
func (g *Group) Release() {
	if g.handle != nil {
		_ = g.handle.Close()
	}
}
