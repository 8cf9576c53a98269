package limit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
	"github.com/diewith/diewith/internal/sys/usage"
)

const (
	mega = 1 << 20
	giga = 1 << 30
	// The command's PID, group and session, and its parent.
	command, keeper = 10, 2
)

// process is born in the order of its PID, and in the session of its group.
type process struct {
	pid, parent, group int
	holds, grew        uint64
}

// crowd makes new processes that hold 1 each. With no group, each leads its own.
func crowd(first, count, parent, group int) (made []process) {
	for pid := first; pid < first+count; pid++ {
		made = append(made, process{pid, parent, cmp.Or(group, pid), 1, 1})
	}
	return made
}

func identity(pid int) proc.Identity { return proc.Identity{PID: pid, Birth: proc.Birth(pid) << 32} }

func TestChoose(t *testing.T) {
	const limit, wanted = 60, 40
	agent := func(holds, grew uint64, rest ...process) []process {
		return append([]process{{command, keeper, command, holds, grew}}, rest...)
	}
	job := func(pid int, holds, grew uint64) process { return process{pid, command, pid, holds, grew} }
	for _, c := range []struct {
		name string
		run  []process
		want string
	}{
		{"no job", agent(61, 0), "command too-large"},
		{"the job that grew, not the large one", agent(3, 0, job(20, 50, 0), job(30, 9, 6)), "30 grew"},
		{"the largest, if none grew", agent(3, 0, job(20, 50, 0), job(30, 9, 0)), "20 largest"},
		{"the newest of like jobs, each smaller than the command", agent(31, 0, job(20, 11, 2), job(30, 10, 2), job(35, 10, 2)), "35 grew"},
		{"the command grew", agent(20, 5, job(20, 41, 1)), "command grew"},
		{"its jobs together grew more", agent(20, 3, job(20, 21, 2), job(30, 20, 2)), "30 grew"},
		{"the command's helpers are the command", agent(3, 0, process{11, 10, 10, 30, 6}, job(20, 30, 0)), "command grew"},
		{"ending every job would not do", agent(61, 0, job(20, 6, 6)), "command too-large"},
		{"what is wanted goes last", agent(3, 0, job(wanted, 55, 6), job(20, 4, 0)), "20 largest"},
		{"but it goes", agent(3, 0, job(wanted, 58, 6)), "40 grew"},
		{"a job's processes add up", agent(3, 0, job(20, 20, 2), process{21, 20, 20, 20, 2}, job(30, 20, 3)), "20 grew"},
		{"a browser that outgrew its server", agent(3, 0, job(20, 50, 2), process{21, 20, 21, 9, 4}), "21 grew"},
		{"a server that outgrew its browser", agent(3, 0, job(20, 9, 4), process{21, 20, 21, 50, 2}), "20 grew"},
		{"three deep", agent(3, 0, job(20, 0, 0), process{21, 20, 21, 1, 0}, process{22, 21, 22, 59, 0}), "22 largest"},
		{"the larger of two servers that one shell left", agent(3, 0, process{21, keeper, 20, 40, 0}, process{22, keeper, 20, 20, 0}), "21 largest"},
		{"a job that makes a crowd of sessions", agent(3, 0, append(crowd(100, 60, 20, 0), job(20, 1, 0))...), "20 grew"},
		{"the orphans of a fork bomb", agent(3, 0, crowd(100, 60, keeper, 20)...), "100 and 59 more grew"},
		{"a command with a crowd of jobs", agent(1, 0, crowd(100, 60, 10, 0)...), "159 grew"},
		{"the command has exited", []process{{20, keeper, 20, 40, 0}, {30, keeper, 30, 21, 0}}, "20 largest"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var rows []proc.Info
			byPID := map[int]process{}
			for _, p := range c.run {
				rows, byPID[p.pid] = append(rows, proc.Info{Identity: identity(p.pid), PPID: p.parent, PGID: p.group, SID: p.group}), p
			}
			chosen := choose(jobs.SplitRun(rows, identity(command), agents.Reader{Snapshot: &snapshot.Snapshot{}}), evidence{
				held:   func(row proc.Info) float64 { return float64(byPID[row.PID].holds) },
				grew:   func(row proc.Info) float64 { return float64(byPID[row.PID].grew) },
				wanted: func(row proc.Info) bool { return row.PID == wanted },
			}, limit)
			got := "command"
			if count := len(chosen.jobs); count > 0 {
				got = strings.TrimSuffix(fmt.Sprint(chosen.jobs[0].Root.PID, " and ", count-1, " more"), " and 0 more")
			}
			got += " " + string(chosen.why)
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestWhatCountsAsLately(t *testing.T) {
	const limit = 1000
	// Each sample has what processes 1 and 2 hold. One that holds nothing is not there.
	for name, c := range map[string]struct {
		gap     time.Duration
		samples [][2]uint64
		want    [2]float64
	}{
		"the last tenth":                      {time.Second, [][2]uint64{{800, 0}, {800, 150}, {800, 210}}, [2]float64{0, 100}},
		"shared, where it came in one sample": {time.Second, [][2]uint64{{750, 250}}, [2]float64{75, 25}},
		"a hundredth, if it was long ago":     {time.Hour, [][2]uint64{{990, 0}, {990, 7}}, [2]float64{3, 7}},
		"a slow leak":                         {time.Hour, [][2]uint64{{100, 890}, {104, 890}, {108, 890}, {112, 890}}, [2]float64{10, 0}},
		"not a swing below its peak":          {time.Second, [][2]uint64{{500, 0}, {100, 600}, {450, 600}}, [2]float64{0, 100}},
		"not a process that has gone":         {time.Second, [][2]uint64{{500, 0}, {500, 400}, {500, 0}}, [2]float64{100, 0}},
	} {
		var (
			g  growth
			at time.Duration
		)
		for _, holds := range c.samples {
			at += c.gap
			rows := slices.DeleteFunc([]proc.Info{{Identity: identity(1)}, {Identity: identity(2)}}, func(p proc.Info) bool { return holds[p.PID-1] == 0 })
			g.record(at, limit, rows, func(p proc.Info) uint64 { return holds[p.PID-1] }, func(proc.Info) uint64 { return 0 })
		}
		grew := g.lately(at, limit, map[proc.Identity]float64{identity(1): limit, identity(2): limit})
		if got := [2]float64{math.Round(grew[identity(1)]), math.Round(grew[identity(2)])}; got != c.want {
			t.Errorf("%s: they grew by %v, want %v", name, got, c.want)
		}
	}
}

func TestPagesThatAreOnlySharedAreNotGrowth(t *testing.T) {
	var g growth
	rows, estimates := []proc.Info{{Identity: identity(1)}, {Identity: identity(2)}}, [2]uint64{1500, 750}
	g.record(0, 1000, rows, func(p proc.Info) uint64 { return estimates[p.PID-1] }, func(proc.Info) uint64 { return 0 })
	grew := g.lately(0, 1000, map[proc.Identity]float64{identity(1): 250, identity(2): 750})
	if got := [2]float64{math.Round(grew[identity(1)]), math.Round(grew[identity(2)])}; got != [2]float64{25, 75} {
		t.Errorf("they grew by %v", got)
	}
}

func TestOnlyARaceThatIsBeingLostBlamesTheCommand(t *testing.T) {
	const limit = 100
	for _, c := range []struct {
		name     string
		overruns []uint64
		want     int
	}{
		{"growing all the time", []uint64{101, 150, 220, 300}, 3},
		{"far over, but shrinking", []uint64{500, 499, 498, 497, 496}, -1},
		{"growing, but near the limit", []uint64{101, 102, 103, 104, 199, 200}, 5},
		{"growing by fits", []uint64{200, 210, 220, 215, 230, 240}, -1},
	} {
		var r race
		if got := slices.IndexFunc(c.overruns, func(held uint64) bool { return r.hopeless(held, limit) }); got != c.want {
			t.Errorf("%s: gave up at %d, want %d", c.name, got, c.want)
		}
	}
}

func TestCeilingLeavesRoomToCleanUp(t *testing.T) {
	for _, c := range []struct {
		limits Limits
		passed resource
		held   uint64
		want   Limits
	}{
		{Limits{Memory: 64 * mega}, memory, 50 * mega, Limits{Memory: 66 * mega}},
		{Limits{Memory: 1000 * mega}, memory, 900 * mega, Limits{Memory: 1000 * mega}},
		{Limits{Memory: 8 * giga, Processes: 500}, memory, 7 * giga, Limits{Memory: 7*giga + 256*mega, Processes: 500}},
		{Limits{Processes: 10}, processes, 9, Limits{Processes: 17}},
		{Limits{Memory: giga, Processes: 500}, processes, 400, Limits{Memory: giga, Processes: 450}},
	} {
		if got := ceiling(c.limits, c.passed, c.held); got != c.want {
			t.Errorf("%+v, holding %d: got %+v, want %+v", c.limits, c.held, got, c.want)
		}
	}
}

// world is a run and a machine that a pacer is played against.
type world struct {
	limit uint64
	cost  time.Duration
	// run and others give the memory of each at a time. others is nil on a system
	// that does not give the machine's level.
	run, others func(time.Duration) uint64
}

// play returns what the first sample over the limit found, or 0 if there was none,
// and the share of a core that the samples took.
func (w world) play(span time.Duration) (found uint64, share float64) {
	p, samples := pacer{limits: Limits{Memory: w.limit}}, 0
	for at := hurriedPause; at < span; at = max(at, p.due()) {
		var level usage.Level
		if w.others != nil {
			level.Memory = w.run(at) + w.others(at)
		}
		if at < p.sampleDue {
			p.glance(at, level)
			continue
		}
		samples++
		if w.run(at) > w.limit {
			return w.run(at), 0
		}
		p.record(at, w.cost, Amount{Memory: w.run(at)}, level)
	}
	return 0, float64(samples) * float64(w.cost) / float64(span)
}

func steady(held uint64) func(time.Duration) uint64 {
	return func(time.Duration) uint64 { return held }
}

// runaway starts to grow by a gigabyte a second at a time.
func runaway(held uint64, from time.Duration) func(time.Duration) uint64 {
	return func(at time.Duration) uint64 { return held + uint64(max(at-from, 0).Seconds()*giga) }
}

// churning takes and frees two gigabytes each second.
func churning(at time.Duration) uint64 { return giga + uint64((at%time.Second).Seconds()*2*giga) }

func TestARunawayIsSeenSoonAfterItPassesTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		held uint64
		world
	}{
		"a small tree":                {0, world{limit: 8 * giga, cost: 200 * time.Microsecond, others: steady(giga)}},
		"a small limit":               {0, world{limit: 64 * mega, cost: 200 * time.Microsecond, others: steady(giga)}},
		"from just under the limit":   {giga - mega, world{limit: giga, cost: 4 * time.Millisecond, others: steady(giga)}},
		"a tree of thousands":         {giga, world{limit: 2 * giga, cost: 300 * time.Millisecond, others: steady(giga)}},
		"a busy machine":              {giga / 2, world{limit: giga, cost: time.Millisecond, others: churning}},
		"without the machine's level": {giga / 2, world{limit: giga, cost: time.Millisecond}},
	} {
		for from := time.Duration(0); from < 40*time.Second; from += 1237 * time.Millisecond {
			c.run = runaway(c.held, from)
			allowed := uint64(100 * mega)
			if c.cost > shortestPause { // one sample of it takes longer than that
				allowed += uint64(3 * c.cost.Seconds() * giga)
			}
			if found, _ := c.play(time.Minute); found == 0 || found-c.limit > allowed {
				t.Errorf("%s, from %v: found at %d MiB, with a limit of %d", name, from, found/mega, c.limit/mega)
			}
		}
	}
}

func TestAQuietRunIsCheapToWatch(t *testing.T) {
	for name, c := range map[string]struct {
		world
		most float64
	}{
		"50 processes at half the limit":    {world{giga, 4 * time.Millisecond, steady(giga / 2), steady(giga)}, 0.0025},
		"5,000 at half the limit":           {world{giga, 300 * time.Millisecond, steady(giga / 2), steady(giga)}, 0.011},
		"a small limit, and a little noise": {world{10 * mega, 4 * time.Millisecond, steady(5 * mega), func(at time.Duration) uint64 { return churning(at) / 100 }}, 0.0025},
		"at the limit":                      {world{giga, 4 * time.Millisecond, steady(giga), steady(giga)}, 0.021},
		"among others that grow and shrink": {world{giga, 30 * time.Millisecond, steady(giga / 2), churning}, 0.025},
	} {
		if _, share := c.play(20 * time.Minute); share > c.most || share == 0 {
			t.Errorf("%s: took %.2f%% of a core", name, 100*share)
		}
	}
}

func TestSamplesComeSoonerAsTheHeadroomShrinks(t *testing.T) {
	for _, limits := range []Limits{{Memory: 4 * giga}, {Processes: 1000}} {
		last := time.Hour
		for _, percent := range []uint64{10, 60, 80, 99} {
			held := Amount{Memory: limits.Memory * percent / 100, Processes: limits.Processes * percent / 100}
			p := pacer{limits: limits, held: held}
			p.record(time.Minute, 100*time.Microsecond, held, usage.Level{})
			if pause := p.due() - time.Minute; pause >= last || pause < shortestPause {
				t.Errorf("%+v at %d%%: the pause is %v, after %v", limits, percent, pause, last)
			} else {
				last = pause
			}
		}
	}
}

func TestAPeakIsMeasuredWhenItMayBeNew(t *testing.T) {
	var p peaks
	p.HasMemory = true
	p.measuring(1000)
	p.measured(0, time.Second, 600)
	paidOff := tightShare * time.Second
	for _, c := range []struct {
		at       time.Duration
		estimate uint64
		want     bool
	}{{0, 1050, false}, {0, 1200, true}, {paidOff, 1010, false}, {paidOff, 1050, true}, {paidOff, 700, true}, {paidOff, 600, false}} {
		if got := p.worthMeasuring(c.at, c.estimate); got != c.want {
			t.Errorf("%+v gave %t", c, got)
		}
	}
}

func TestATreeOfForksIsMeasuredAgainOnlyWithCause(t *testing.T) {
	const limit, cost = 1000 * mega, time.Second
	type look struct {
		at              time.Duration
		estimate, level uint64
	}
	for _, c := range []struct {
		name   string
		looks  []look
		held   uint64
		wanted bool
	}{
		{"unchanged", []look{{time.Minute, 3000, 5000}}, 600, false},
		{"unchanged for long", []look{{2 * calmShare * cost, 3000, 5000}}, 600, true},
		{"grown within the headroom", []look{{cost, 3400, 5400}}, 1000, false},
		{"grown beyond it", []look{{cost, 3401, 5000}}, 1001, true},
		{"grown since some forks exited", []look{{cost, 2000, 5000}, {2 * cost, 2500, 5000}}, 1100, true},
		{"the machine has grown, soon after", []look{{cost, 3000, 6000}}, 600, false},
		{"the machine has grown", []look{{cost, 3000, 4000}, {tightShare * cost, 3000, 4500}}, 600, true},
		{"the estimate is within the limit", []look{{time.Hour, 500, 9000}}, 500, false},
	} {
		exact := confirmation{held: 600 * mega, cost: cost, estimate: 3000 * mega, level: 5000 * mega}
		var held uint64
		var wanted bool
		for _, l := range c.looks {
			s := sample{rows: make([]proc.Info, 1), memory: map[int]uint64{0: l.estimate * mega}, at: l.at, level: usage.Level{Memory: l.level * mega}}
			held, wanted = exact.project(&s, limit)
		}
		if held != c.held*mega || wanted != c.wanted {
			t.Errorf("%s: got %d, %t; want %d, %t", c.name, held/mega, wanted, c.held, c.wanted)
		}
	}
}

func TestMemoryThatChangedHandsDuringTheMeasuringIsMeasuredAgain(t *testing.T) {
	const limit, held = 50 * mega, 75 * mega
	for name, c := range map[string]struct{ before, exact, after uint64 }{
		"forks that were not listed took their share":  {held, held / 25, held / 25},
		"its sharers exited once it had been measured": {25 * held, held / 25, held},
	} {
		l := Limiter{pacer: pacer{limits: Limits{Memory: limit}}, measuring: &pendingSample{estimate: c.before}, gauge: realGauge(nil), run: Limited{System: tree.Kernel()}}
		l.peaks.Memory = held
		s := &sample{rows: make([]proc.Info, 1), memory: map[int]uint64{0: c.before}}
		s.measure(func(int) uint64 { return c.exact }, func(int) uint64 { return c.after })
		l.judgeExact(s, nil)
		l.exact.cost = time.Second
		if _, wanted := l.exact.project(&sample{rows: s.rows, memory: map[int]uint64{0: held}}, limit); !wanted {
			t.Errorf("%s: it is still taken to hold %d", name, l.exact.held)
		}
	}
}

func TestPagesCountOnceThoughTheirSharersLetGoDuringTheMeasuring(t *testing.T) {
	const workers, shared, own = 6, 600, 200
	s := sample{memory: map[int]uint64{}}
	for pid := range workers {
		s.rows, s.memory[pid] = append(s.rows, proc.Info{Identity: proc.Identity{PID: pid}}), shared+own
	}
	// Each but the last unmaps the shared pages just after it has been measured.
	s.measure(
		func(pid int) uint64 { return own + shared/uint64(workers-pid) },
		func(pid int) uint64 { return own + shared*uint64(pid/(workers-1)) },
	)
	if got := s.total().Memory; got > shared+workers*own || got < shared {
		t.Errorf("got %d, but there was never more than %d", got, shared+workers*own)
	}
}

func TestWhatGrowsDuringTheMeasuringIsLeftToTheNextSample(t *testing.T) {
	s := sample{rows: make([]proc.Info, 1), memory: map[int]uint64{0: 15 * mega}}
	grown := func(int) uint64 { return 44 * mega }
	s.measure(grown, grown)
	if got := s.total().Memory; got != 15*mega {
		t.Errorf("a sample that found %d has become one of %d", 15*mega, got)
	}
}
