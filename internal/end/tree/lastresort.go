package tree

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// LastResort returns the finder for when there is neither a subreaper nor a
// readable process table. Its one member is the command's process group, or the
// command itself if that group is shared with the launcher.
func LastResort(command Command, ownGroup bool) Finder {
	if !ownGroup {
		return commandOnly{command}
	}
	return &watchedGroup{command.Info().PGID}
}

type commandOnly struct{ Command }

func (c commandOnly) Walk(visit func(*Member)) (steady bool) {
	if member := c.Member(); member != nil {
		visit(member)
	}
	return true
}

// watchedGroup relies on the kernel not reusing a group's number while the group
// has a member. Once it has been seen empty, the number is forgotten.
type watchedGroup struct{ id int }

func (g *watchedGroup) Walk(visit func(*Member)) (steady bool) {
	if g.holds(nil) {
		visit(&Member{pid: -g.id, proof: g, infoRead: true})
	}
	return true
}

func (g *watchedGroup) holds(*Member) bool {
	// macOS answers EPERM for a group of zombies, which is as good as empty.
	if g.id <= 1 || unix.Kill(-g.id, 0) != nil {
		g.id = 0
	}
	return g.id != 0
}

func (*watchedGroup) send(m *Member, sig syscall.Signal) error { return unix.Kill(m.pid, sig) }
