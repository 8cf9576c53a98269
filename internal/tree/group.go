package tree

import "golang.org/x/sys/unix"

// Group returns the finder of last resort, for when there is neither a
// subreaper nor a readable process table. Its one member is the process group
// that the command led.
func Group(id int) Finder { return &group{id} }

type group struct{ id int }

func (g *group) Walk(visit func(*Member)) (calm bool) {
	// macOS answers EPERM for a group of zombies. Either way nothing is left
	// that we can end, and from then on the number may be a stranger's.
	if g.id <= 1 || unix.Kill(-g.id, 0) != nil {
		g.id = 0
		return true
	}
	visit(&Member{PID: -g.id, pinned: true, infoRead: true})
	return true
}

// Only is the last resort for a command that shares its launcher's group. Its
// one member is whatever command returns, if not nil.
func Only(command func() *Member) Finder { return only(command) }

type only func() *Member

func (o only) Walk(visit func(*Member)) (calm bool) {
	if member := o(); member != nil {
		visit(member)
	}
	return true
}
