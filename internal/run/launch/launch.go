// Package launch starts the command, in the process group and session where it
// belongs, and keeps job control working for it. It alone forks the command.
package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/terminal"
)

// Command is a program and its arguments.
type Command struct {
	// File is looked up in PATH; "" means Args[0].
	File string
	Args []string
	// Exact runs File as os/exec would, with no search and no shell for a script.
	Exact bool
	// NoShell makes a script with no #! line an error, as it is for Python.
	NoShell     bool
	Preparation Preparation
	// IfNotFound is added to the message for a command that is not found.
	IfNotFound string
}

// run calls exec with each way to run the command, until one works.
func (c Command) run(environment []string, exec func(path string, args []string) error) (err error) {
	switch {
	case c.Exact:
		err = exec(c.File, c.Args)
	case c.NoShell:
		err = spawn.SearchPath(c.Program(), environment, func(path string) error { return exec(path, c.Args) })
	default:
		err = spawn.Search(c.Program(), c.Args, environment, exec)
	}
	if err == nil {
		return nil
	}
	failure := spawn.Explain(c.Program(), err)
	if failure.Code == spawn.ExitNotFound && c.IfNotFound != "" {
		failure.Text += "; " + c.IfNotFound
	}
	return failure
}

// Find gives the error that starting the command would, as far as its file shows.
func (c Command) Find(environment []string) error {
	return c.run(environment, func(path string, _ []string) error { return spawn.CheckExecutable(path) })
}

// Program returns what is looked up in PATH.
func (c Command) Program() string { return cmp.Or(c.File, c.Args[0]) }

// Options say what to start, and where.
type Options struct {
	Command
	Environment []string
	Front       Front
	Placement   Placement
	// SessionNice, if not 0, is for the new session that the command is in.
	SessionNice int
	// Scheduling, if not zero, is given to the command.
	Scheduling Scheduling
	// Cgroup, if set, is made, and the command starts in it.
	Cgroup contain.Cgroup
	// FileLimit is InheritedFileLimit's answer, or zero.
	FileLimit unix.Rlimit
	// Executable runs this program again; "" means look for it.
	Executable string
}

// Hooks are called during Start. Either may be nil.
type Hooks struct {
	// BeforeFork is called when our next child will be the command.
	BeforeFork func()
	// BeforeExec is called when the command has its PID, group and session, and has
	// not yet run. The exec may still fail.
	BeforeExec func(*Started)
}

// Start starts the command. spawn.FailureOf reads its error.
func Start(options Options, hooks Hooks) (*Started, error) {
	started := &Started{Front: options.Front, Placement: options.Placement}
	started.FrontGroup, _ = unix.Getpgid(0) // on a terminal we have not left it yet
	attr := started.attributes()
	if options.Cgroup != "" {
		group, err := options.Cgroup.Create()
		if err != nil {
			return nil, noCgroup(err)
		}
		defer group.Close()
		contain.SpawnInto(attr, group)
	}
	// A keeper must be out of the front's process group before the command can
	// fork. It stays in the session only to keep a group of the command's own from
	// being orphaned, which would make it deaf to Ctrl-Z.
	leaveSession := started.Front.PID != os.Getpid() && started.Front.Terminal
	if leaveSession && started.Placement == OwnGroup && !started.Front.orphaned() {
		leaveSession = unix.Setpgid(0, 0) != nil
	}
	if started.Placement == NewGroup {
		leader, err := options.startGroup()
		if err != nil {
			return nil, spawn.Explain(options.Program(), err)
		}
		defer leader.Wait()
		attr.Setpgid, attr.Pgid = true, leader.Info().PID
	}
	if hooks.BeforeFork != nil {
		hooks.BeforeFork()
	}
	var err error
	if hooks.BeforeExec != nil || leaveSession || options.needsGate() {
		err = options.startThroughGate(started, attr, leaveSession, hooks.BeforeExec)
	} else {
		err = options.startDirectly(started, attr)
	}
	if err == nil {
		signals.CatchRest()
		setSessionNice(started.Command.Info().SID, options.SessionNice)
	}
	if started.Placement == OwnGroup && started.Front.Terminal {
		terminal.AllowBackgroundUse() // the command may have taken the foreground
	}
	return started, err
}

func noCgroup(err error) error { return fmt.Errorf("--contain cgroup is unavailable: %w", err) }

// needsGate reports whether something must be done between the fork and the exec.
func (o *Options) needsGate() bool {
	return o.Cgroup != "" || o.Scheduling != (Scheduling{}) || o.Preparation.needsGate() || slices.ContainsFunc(o.Environment, o.Front.isNamedBy)
}

func (o *Options) startDirectly(started *Started, attr *syscall.SysProcAttr) error {
	return o.run(o.Environment, func(path string, args []string) error {
		pid, err := syscall.ForkExec(path, args, &syscall.ProcAttr{Env: o.Environment, Files: []uintptr{0, 1, 2}, Sys: attr})
		if err == nil {
			started.adopt(pid, o.Program(), attr.Pgid)
		}
		return err
	})
}

// adopt makes a new child the job's command, described as it was placed. It may have moved since.
func (s *Started) adopt(pid int, program string, newGroup int) *tree.Child {
	info, _ := proc.Read(pid)          // with no process table, the lines below are all that is known
	info.Name = filepath.Base(program) // a gate still has our name
	info.PID, info.PGID, info.SID = pid, cmp.Or(newGroup, pid), s.Front.Session
	switch {
	case s.Placement == SharedGroup:
		info.PGID = s.FrontGroup
	case s.Placement >= OwnSession:
		info.SID = pid
	case !s.Front.Terminal:
		info.SID, _ = unix.Getsid(0)
	}
	child := tree.Spawned(info)
	s.Command, child.Group = child, newGroup
	return child
}
