package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// step is something done to a run, after a delay.
type step struct {
	action action
	after  time.Duration
}

type action string

const (
	launcher action = "kill the launcher"
	front    action = "kill the front"
	keeper   action = "kill the keeper"
	group    action = "kill the launcher's group"
	sigterm  action = "SIGTERM to the front"
	command  action = "let the command exit"
	both     action = "kill the front and the keeper"
	// The keeper dies between its reap of the command and its next message, or near that.
	reaping action = "let the command exit, and kill the keeper as it reaps"
	active  action = "sweep --active"
	shifted action = "sweep from a time namespace"
	adopt   action = "adopt and stop another process"
)

type round struct {
	backend, mode string
	terminal      bool
	flags, tree   string
	steps         []step
}

func newRound(seed uint64, number int) *round {
	random := rand.New(rand.NewPCG(seed, uint64(number)))
	// The settings take turns, so that every one has its share.
	settings := [][2]string{{"portable", "none"}}
	for _, mode := range []string{"none", "pidns", "cgroup"} {
		for _, backend := range []string{"pidfd", "pdeath", "poll", "bpf"} {
			settings = append(settings, [2]string{backend, mode})
		}
	}
	setting := settings[number%len(settings)]
	r := &round{backend: setting[0], mode: setting[1], terminal: random.IntN(4) == 0}
	r.flags = fmt.Sprintf("--ppid %%PID --poll-interval 5ms --grace %s --order %s --contain %s --backend %s",
		pick(random, "0", "5ms", "30ms"), pick(random, "parents-first", "parents-first", "all", "main-first"), r.mode, strings.Replace(r.backend, "portable", "poll", 1))

	delay := func() time.Duration {
		return time.Duration(random.Int64N(int64(pick[time.Duration](random, 1, 5, 20, 100) * time.Millisecond)))
	}
	first := pick(random, launcher, front, keeper, group, sigterm, command, reaping, active)
	if random.IntN(7) == 0 {
		first = both
	}
	// Only a subreaper or a container finds a daemon with no environment.
	hidden := r.backend != "portable" && (first != both || r.mode != "none")
	r.tree = (&grower{random: random, budget: 1 + random.IntN(10), hidden: hidden}).process(0, false)
	r.steps = []step{{first, delay()}}
	// The second step lands in mid-stop, and leaves one of diewith's processes.
	seconds := map[action][]action{
		front: {launcher, group}, group: {launcher}, keeper: {launcher, sigterm}, both: {launcher},
		reaping: {launcher}, active: {launcher},
	}[first]
	if seconds == nil {
		seconds = []action{launcher, front, keeper, group, sigterm}
	}
	if random.IntN(2) == 0 {
		r.steps = append(r.steps, step{pick(random, seconds...), delay() / 4})
	}
	if random.IntN(8) == 0 { // these leave the run alone
		r.steps = slices.Insert(r.steps, 0, step{pick(random, shifted, adopt), delay()})
	}
	return r
}

func (r *round) String() string {
	return fmt.Sprintf("%s, terminal %v: %s\ntree: %s\nsteps: %v", r.backend, r.terminal, r.flags, r.tree, r.steps)
}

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
	s.checkRemains()
	for _, process := range s.bystanders {
		process.Send("")
		if result := process.Finish(); result.Code != 0 {
			t.Errorf("a bystander was signalled: %+v", result)
		}
	}
}

func (r *round) has(action action) bool {
	return slices.ContainsFunc(r.steps, func(b step) bool { return b.action == action })
}

func (s *scene) start() {
	nested := []string{s.diewith, "-q", "--grace", "10ms", "--"}
	wrapped := slices.Concat([]string{s.diewith}, strings.Fields(s.flags), []string{"--"}, testbed.Act(s.tree, nested...))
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
}

func (s *scene) perform(action action) {
	switch action {
	case launcher:
		s.launcher.Signal(syscall.SIGKILL)
	case front:
		s.front.Signal(syscall.SIGKILL)
	case group:
		_ = syscall.Kill(-s.launcher.PID, syscall.SIGKILL) // the sibling keeps the number ours
	case sigterm:
		s.front.Signal(syscall.SIGTERM)
	case command:
		s.catcher.Send("")
	case active:
		s.sweepActive()
	case shifted:
		s.sweepShifted()
	case adopt:
		s.adoptBeside()
	case reaping:
		s.perform(command)
		record, _ := s.record()
		// There is no time to sleep: the keeper's next step is microseconds away.
		for limit := time.Now().Add(5 * time.Millisecond); time.Now().Before(limit) && syscall.Kill(record.Spawn.Command.PID, 0) == nil; {
			runtime.Gosched()
		}
		s.perform(keeper)
	case keeper, both:
		// It is the front's first child, and may not have been born yet.
		s.bed.Eventually("there is a keeper", func() bool {
			children, _ := proc.Children(s.front.PID)
			if len(children) > 0 {
				if child, err := proc.Read(children[0]); err == nil && child.PPID == s.front.PID && !s.front.Gone() {
					s.bed.Known(child).Signal(syscall.SIGKILL)
				}
			}
			return len(children) > 0 || s.front.Gone()
		})
		if action == both {
			s.front.Signal(syscall.SIGKILL)
		}
	}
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

func (s *scene) checkRemains() {
	if records := s.bed.Records(); len(records) > 0 {
		record, _ := os.ReadFile(records[0])
		s.t.Errorf("records are left: %v\n%s%s", records, record, s.catcher)
	}
	if left, _ := filepath.Glob(string(s.cgroup) + "/diewith-*"); s.cgroup != "" && len(left) > 0 {
		s.t.Errorf("cgroups are left: %v%s", left, s.catcher)
	}
	if !s.has(group) && (s.sibling.Gone() || s.launcher.Gone() && !s.has(launcher)) {
		s.t.Errorf("the launcher or its other child was signalled")
	}
	if s.backend == "portable" || s.has(both) || s.has(group) && s.terminal {
		return // here the tree is init's to reap
	}
	children, err := proc.Children(s.catcher.PID)
	s.bed.Check(err)
	for _, pid := range children {
		info, err := proc.Read(pid)
		// A keeper is named after its file until it has started, and is an orphan
		// here if its front was killed. So is a witness.
		orphanedKeeper := (s.has(front) || s.has(group) || s.frontDiedOfSIGTERM()) && slices.Contains([]string{"diewith-keeper", "diewith", "exe", "signal-witness"}, info.Name)
		if err == nil && !orphanedKeeper && !slices.Contains([]int{s.launcher.PID, s.sibling.PID, s.front.PID}, pid) {
			s.t.Errorf("diewith did not reap %+v%s", info, s.catcher)
		}
	}
}

// frontDiedOfSIGTERM reports whether the signal came before diewith's handlers. The
// Go runtime then kills the front from another thread, which a busy machine can
// hold up until the keeper has started.
func (s *scene) frontDiedOfSIGTERM() bool {
	const exitCodeAfterName = 49 // field 52 of a zombie's stat
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.front.PID))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return s.has(sigterm) && len(fields) > exitCodeAfterName && fields[exitCodeAfterName] == strconv.Itoa(int(syscall.SIGTERM))
}

func (s *scene) descendants() string {
	table, _ := proc.Table()
	var lines []string
	for _, info := range table {
		if ancestors, _ := proc.Ancestors(info.PID); slices.Contains(ancestors, s.catcher.PID) {
			args, _ := proc.Args(info.PID)
			lines = append(lines, fmt.Sprintf("%+v %.80q", info, args))
		}
	}
	return strings.Join(lines, "\n")
}
