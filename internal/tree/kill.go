package tree

import "golang.org/x/sys/unix"

// Kill gives one process SIGKILL.
func (e *Ender) Kill(member *Member) error {
	first := !e.recordOf(member).killed
	var name string
	if first && e.aftermath.Killed.HasRoom() {
		name = member.String() // while there is still something to read
	}
	err := member.Signal(unix.SIGKILL)
	e.note(member, err, record{asked: true, killed: err == nil})
	if first && err == nil {
		e.aftermath.Killed.Add(func() string { return name })
	}
	return err
}

// KillWith has the kernel kill a set of processes at once, and counts them as
// killed. The PIDs are used for nothing but the report.
func (e *Ender) KillWith(pids []int, kill func() error) {
	for _, pid := range pids {
		member := &Member{pid: pid}
		if e.recordOf(member).killed {
			continue
		}
		e.aftermath.Killed.Add(member.String)
		e.note(member, nil, record{asked: true, killed: true})
	}
	_ = kill() // whatever survives shows in the next scan
}

// storm notices a tree that forks as fast as it is killed. Each death frees a
// place under its process limit, so killing alone would never end. A process
// that is stopped keeps its place and cannot fork.
type storm struct {
	// outrun counts the killing scans in a row that met new processes.
	outrun int
	// freezes counts the scans since the last of those.
	freezes int
}

const (
	stormAfter = 2
	// maxFreezes keeps a source of processes that we cannot see from putting
	// SIGKILL off for ever.
	maxFreezes = 16
)

// KillAll gives everyone SIGKILL. In a fork storm it gives SIGSTOP instead, until
// a scan finds nobody new.
func (e *Ender) KillAll() Census {
	if e.storm.outrun >= stormAfter && e.storm.freezes < maxFreezes {
		e.storm.freezes++
		if census := e.scan(e.freeze); census.Fresh > 0 && census.Denied == 0 {
			return census
		}
	}
	census := e.scan(func(member *Member) (fresh bool) {
		fresh = !e.recordOf(member).killed
		member.dying = e.Kill(member) == nil && fresh
		return member.dying
	})
	e.storm = storm{outrun: e.storm.outrun + 1}
	if census.Fresh == 0 {
		e.storm.outrun = 0
	}
	return census
}

func (e *Ender) freeze(member *Member) (fresh bool) {
	if known := e.recordOf(member); known.killed || known.frozen {
		return false
	}
	err := member.Signal(unix.SIGSTOP)
	e.note(member, err, record{asked: true, frozen: err == nil})
	return err == nil
}
