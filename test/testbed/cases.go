package testbed

import (
	"slices"
	"syscall"
	"time"
)

// Shape is a kind of process tree. Its leader exits at a line on stdin.
type Shape struct {
	Name   string
	Script string
	// Ready is how many times the script reports "ready".
	Ready int
	// NeedsReaper says that the portable variant does not promise to end it.
	NeedsReaper bool
}

// Shapes returns the eight shapes.
func Shapes() []Shape {
	return []Shape{
		{Name: "one process", Script: "say ready line", Ready: 1},
		{Name: "chain", Script: "spawn [ spawn [ spawn [ say ready hold ] hold ] hold ] line", Ready: 1},
		{Name: "stubborn leader", Script: "ignore TERM spawn [ say ready hold ] line", Ready: 1},
		{Name: "stubborn worker", Script: "spawn [ ignore TERM say ready hold ] line", Ready: 1},
		{Name: "setsid child", Script: "detach [ say ready hold ] line", Ready: 1},
		{Name: "bare daemon", Script: "daemon [ spawn [ say ready hold ] ] wait say ready line", Ready: 2, NeedsReaper: true},
		{Name: "respawner", Script: "spawn [ on TERM [ detach [ hold ] exit 0 ] say ready hold ] line", Ready: 1},
		{Name: "hopper", Script: "spawn [ hop ] wait say ready line", Ready: 1, NeedsReaper: true},
	}
}

// Way is a way for a tree to lose its reason to live.
type Way string

// The ways.
const (
	LauncherKilled      Way = "launcher killed"
	LauncherGroupKilled Way = "launcher's group killed"
	WrapperKilled       Way = "wrapper killed"
	TermThenKill        Way = "TERM then KILL"
	CommandExits        Way = "command exits"
)

// Ways returns the five ways.
func Ways() []Way {
	return []Way{LauncherKilled, LauncherGroupKilled, WrapperKilled, TermThenKill, CommandExits}
}

// RunCase starts a launcher, the wrapper and a tree, in that order of descent,
// and fails unless the way ends all of the tree. setup is a script that the
// launcher plays first.
func (b *Bed) RunCase(setup string, wrapper []string, shape Shape, way Way) Result {
	b.t.Helper()
	launch := " launch"
	if way == TermThenKill {
		launch = " launch-detached" // as the MCP Python SDK does
	}
	p := b.Start(Act(setup+launch+" wait", slices.Concat(wrapper, Act(shape.Script))...)...)
	launcher, front := b.Pin(p.PID), b.Pin(p.Expect("launched").PID)
	p.ExpectN("ready", shape.Ready)
	switch way {
	case LauncherKilled:
		launcher.Signal(syscall.SIGKILL)
	case LauncherGroupKilled:
		launcher.SignalGroup(syscall.SIGKILL)
	case WrapperKilled:
		front.Signal(syscall.SIGKILL)
	case TermThenKill:
		front.SignalGroup(syscall.SIGTERM)
		if !p.GoneWithin(2 * time.Second) {
			front.SignalGroup(syscall.SIGKILL)
		}
	case CommandExits:
		p.Send("")
	}
	return p.Finish()
}
