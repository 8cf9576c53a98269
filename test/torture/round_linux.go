package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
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
	// The run is over its limit from the start, and loses job after job.
	limit   action = "let a memory limit end the run"
	only    action = "stop --only"
	shifted action = "sweep from a time namespace"
	adopt   action = "adopt and stop another process"
	// In a round that has these, the front is the proxy of mcp run --sleep.
	doze action = "let the server begin to fall asleep"
	call action = "call the server"
)

type round struct {
	backend, mode    string
	terminal, onStop bool
	// victim chooses the process for stop --only.
	victim      int
	flags, tree string
	steps       []step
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

	if random.IntN(12) == 0 {
		r.planServer(random)
		return r
	}
	first := pick(random, launcher, front, keeper, group, sigterm, command, reaping, active, limit)
	if random.IntN(7) == 0 {
		first = both
	}
	// Only a subreaper or a container finds a daemon with no environment.
	hidden := r.backend != "portable" && (first != both || r.mode != "none")
	r.tree = (&grower{random: random, budget: 1 + random.IntN(10), hidden: hidden}).process(0, false)
	r.steps = []step{{first, delay(random)}}
	if random.IntN(2) == 0 {
		r.steps = append(r.steps, secondEnding(random, first))
	}
	switch lot := random.IntN(5); {
	case first == limit:
		r.flags += " --max-memory 64K"
	case lot == 0: // these leave the command alone
		r.steps = slices.Insert(r.steps, 0, step{pick(random, shifted, adopt, only, only), delay(random)})
	case lot == 1:
		r.flags += fmt.Sprint(" --max-processes ", 1+random.IntN(6))
	}
	r.onStop, r.victim = random.IntN(4) == 0, random.IntN(100)
	return r
}

// planServer has the ending come as a server falls asleep, or as it wakes.
func (r *round) planServer(random *rand.Rand) {
	r.terminal, r.steps = false, []step{{doze, 0}}
	r.tree = (&grower{random: random, budget: random.IntN(5), idle: true}).process(0, false) + " hold"
	if random.IntN(2) == 0 {
		r.steps = append(r.steps, step{call, delay(random)})
	}
	first := pick(random, launcher, front, keeper, group, sigterm, command)
	r.steps = append(r.steps, step{first, delay(random)})
	if first == keeper || random.IntN(2) == 0 { // the proxy outlives a keeper
		r.steps = append(r.steps, secondEnding(random, first))
	}
}

func delay(random *rand.Rand) time.Duration {
	return time.Duration(random.Int64N(int64(pick[time.Duration](random, 1, 5, 20, 100) * time.Millisecond)))
}

// secondEnding lands in mid-stop, and leaves one of diewith's processes.
func secondEnding(random *rand.Rand, first action) step {
	seconds := map[action][]action{
		front: {launcher, group}, group: {launcher}, keeper: {launcher, sigterm}, both: {launcher},
		reaping: {launcher}, active: {launcher},
	}[first]
	if seconds == nil {
		seconds = []action{launcher, front, keeper, group, sigterm}
	}
	return step{pick(random, seconds...), delay(random) / 4}
}

func (r *round) String() string {
	return fmt.Sprintf("%s, terminal %v, --on-stop %v: %s\ntree: %s\nsteps: %v", r.backend, r.terminal, r.onStop, r.flags, r.tree, r.steps)
}

func (r *round) has(action action) bool {
	return slices.ContainsFunc(r.steps, func(b step) bool { return b.action == action })
}
