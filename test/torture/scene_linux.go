package main

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/pidfd"
	"github.com/diewith/diewith/test/testbed"
)

// bystander dies of any signal that diewith sends, SIGCONT included.
const bystander = "on CONT [ exit 1 ] "

// scene is a round in play.
type scene struct {
	*round
	t       testbed.T
	bed     *testbed.Bed
	diewith string
	// catcher is a subreaper above the launcher that reaps nothing, so whatever
	// diewith fails to reap stays in view.
	catcher                  *testbed.Process
	launcher, front, sibling testbed.Pinned
	bystanders               []*testbed.Process
	// frontHandle is how the front is signalled. Here its PID can go to a bystander within
	// the 10 ms in which it was born, and a start time does not tell the two apart.
	frontHandle *pidfd.Handle
	// cgroup is a parent for the run's own, so that one left behind shows.
	cgroup contain.Cgroup
}

func (r *round) play(t testbed.T) {
	s := &scene{round: r, t: t, bed: testbed.New(t), diewith: testbed.Diewith()}
	if r.backend == "portable" {
		s.diewith = portableDiewith()
	}
	s.start()
	for _, step := range r.steps {
		time.Sleep(step.after)
		s.perform(step.action)
		// Started now, it is likely to get a PID that the stop has just freed.
		s.startBystander("")
	}
	// Until the command is spawned, a keeper on a terminal is in the group too.
	if r.has(both) || r.has(group) && r.terminal {
		s.sweep()
	}
	if !s.catcher.QuietWithin(s.bed.Patience) {
		t.Fatalf("survivors: %s%s", s.descendants(), s.catcher)
	}
	if s.has(doze) && (s.has(front) || s.has(group)) {
		s.bed.Run(s.diewith, "ps") // which removes a killed proxy's record
	}
	s.checkRemains()
	s.checkOnStop()
	for _, process := range s.bystanders {
		_ = process.Stdin.Close() // which ends its wait for a line
		if result := process.Finish(); result.Code != 0 {
			t.Errorf("a bystander was signalled: %+v", result)
		}
	}
}

func (s *scene) start() {
	nested := []string{s.diewith, "-q", "--grace", "10ms", "--"}
	flags := strings.Fields(s.flags)
	if s.onStop {
		nested, flags = slices.Insert(nested, 1, "--on-stop=:"), append(flags, "--on-stop=echo >>"+onStopFile)
	}
	wrapped := slices.Concat([]string{s.diewith}, flags, []string{"--"}, testbed.Act(s.tree, nested...))
	if s.has(doze) {
		wrapped = s.asServer(flags, testbed.Act(s.tree, nested...))
	}
	script := "subreaper group [ spawn [ " + bystander + "say sibling mute hold ] line launch mute hold ] mute hold"
	cmd := s.bed.Command(testbed.Act(script, wrapped...)...)
	if s.terminal {
		master, slave := s.bed.OpenTerminal()
		defer slave.Close()
		s.t.Cleanup(func() { _ = master.Close() })
		cmd.Stdout, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = slave, true, 1
	}
	if s.mode == "cgroup" {
		var err error
		s.cgroup, err = contain.CgroupFor(filepath.Base(s.bed.Dir))
		s.bed.Check(err)
		opened, err := s.cgroup.Create()
		s.bed.Check(err)
		defer opened.Close()
		s.t.Cleanup(func() { s.bed.Check(errors.Join(s.cgroup.Kill(), s.cgroup.Remove())) })
		contain.SpawnInto(cmd.SysProcAttr, opened)
	}
	s.catcher = s.bed.StartCommand(cmd)
	s.sibling = s.bed.Pin(s.catcher.Expect("sibling").PID)
	s.catcher.Send("")
	launched := s.catcher.Expect("launched")
	s.launcher, s.front = s.bed.Pin(launched.PPID), s.bed.Pin(launched.PID)
	handle, err := pidfd.Open(launched.PID)
	s.bed.Check(err)
	s.frontHandle = handle
	s.t.Cleanup(func() { s.bed.Check(handle.Close()) })
}

// signalFront signals the front, unless it is gone.
func (s *scene) signalFront(sig syscall.Signal) {
	if err := s.frontHandle.Signal(sig); !errors.Is(err, syscall.ESRCH) {
		s.bed.Check(err)
	}
}

func (s *scene) perform(action action) {
	switch action {
	case launcher:
		s.launcher.Signal(syscall.SIGKILL)
	case front:
		s.signalFront(syscall.SIGKILL)
	case group:
		_ = syscall.Kill(-s.launcher.PID, syscall.SIGKILL) // the sibling keeps the number ours
	case sigterm:
		s.signalFront(syscall.SIGTERM)
	case command:
		s.letCommandExit()
	case doze:
		s.awaitDozing()
	case call:
		s.catcher.Send(`{"jsonrpc":"2.0","id":2,"method":"tools/call"}`)
	case active:
		s.sweepActive()
	case limit:
	case only:
		s.stopOneJob()
	case shifted:
		s.sweepShifted()
	case adopt:
		s.adoptBeside()
	case reaping:
		s.perform(command)
		record, _ := s.record()
		// There is no time to sleep: the keeper's next step is microseconds away.
		for until := time.Now().Add(5 * time.Millisecond); time.Now().Before(until) && syscall.Kill(record.Spawn.Command.PID, 0) == nil; {
			runtime.Gosched()
		}
		s.perform(keeper)
	case keeper:
		s.killKeeper()
	case both:
		s.killKeeper()
		s.signalFront(syscall.SIGKILL)
	}
}

func (s *scene) letCommandExit() {
	if s.has(doze) {
		s.bed.Check(s.catcher.Stdin.Close())
	} else {
		s.catcher.Send("")
	}
}

// killKeeper kills the front's first child. A sleeping server has none to kill.
func (s *scene) killKeeper() {
	keeper, found := s.firstChild(s.front)
	if s.has(doze) && found {
		keeper, found = s.firstChild(keeper)
	} else if !s.has(doze) {
		s.bed.Eventually("there is a keeper", func() bool {
			keeper, found = s.firstChild(s.front)
			return found || s.front.Gone()
		})
	}
	if found {
		keeper.Signal(syscall.SIGKILL)
	}
}

func (s *scene) firstChild(parent testbed.Pinned) (_ testbed.Pinned, found bool) {
	children, _ := proc.Children(parent.PID)
	if len(children) == 0 {
		return testbed.Pinned{}, false
	}
	child, err := proc.Read(children[0])
	return s.bed.Known(child), err == nil && child.PPID == parent.PID && !parent.Gone()
}

// stopOneJob names one of the command's descendants to stop --only, which may refuse.
func (s *scene) stopOneJob() {
	command := s.awaitCommand()
	var pids []int
	for queue := []int{command.PID}; len(queue) > 0; queue = queue[1:] {
		children, _ := proc.Children(queue[0])
		pids, queue = append(pids, children...), append(queue, children...)
	}
	if len(pids) == 0 {
		return
	}
	result := s.bed.Run(s.diewith, "stop", "--only", strconv.Itoa(pids[s.victim%len(pids)]))
	if result.Code > 1 || result.Code < 0 || command.Gone() {
		s.t.Errorf("stop --only failed, or ended the command: %+v", result)
	}
}

// awaitCommand waits until the command has grown its part of the tree.
func (s *scene) awaitCommand() testbed.Pinned {
	s.catcher.Expect("ready")
	var record ledger.Entry
	s.bed.Eventually("the command is on record", func() bool {
		record, _ = s.record()
		return record.Spawn.Command.PID != 0
	})
	return s.bed.Pin(record.Spawn.Command.PID)
}

// sweep stands in for the user who cleans up after a crash. A PID namespace
// must have emptied without it.
func (s *scene) sweep() {
	s.front.AwaitGone()
	if s.mode == "pidns" && !s.catcher.QuietWithin(s.bed.Patience) {
		return
	}
	// A run whose keeper is still exiting is not orphaned yet.
	for pause := time.Millisecond; len(s.bed.Records()) > 0 && pause < 5*time.Second; pause *= 2 {
		if result := s.bed.Run(s.diewith, "sweep", "--grace", "10ms"); result.Code != 0 {
			s.t.Fatalf("sweep: %+v", result)
		}
		time.Sleep(pause)
	}
}
