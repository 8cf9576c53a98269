package limit

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// heldUp is a finder that a busy machine holds up once it has visited one process.
type heldUp struct {
	tree.Finder
	after     int
	meanwhile func()
}

func (h heldUp) Walk(visit func(*tree.Member)) bool {
	return h.Finder.Walk(func(member *tree.Member) {
		visit(member)
		if member.PID() == h.after {
			h.meanwhile()
		}
	})
}

// trial is a limiter on a real command, which advances when the test says so.
type trial struct {
	*Limiter
	own      *drive.Driver
	overruns []Overrun
}

// startHog starts a command that holds little, with a child that plays a script.
func startHog(b *testbed.Bed, script string) *testbed.Process {
	return b.Start(testbed.Act("launch hold", append([]string{testbed.Program("hog", "test/hog")}, strings.Fields(script)...)...)...)
}

func beginTrial(limits Limits, command testbed.Pinned, finder tree.Finder) *trial {
	log := eventlog.New(eventlog.Options{}, syscall.Stderr)
	options := drive.Options{Signal: syscall.SIGTERM, CommandSignal: syscall.SIGTERM}

	t := &trial{Limiter: New(limits, false), own: drive.New(options, drive.Subject{Finder: finder, Command: tree.Process(command.Info), Log: log})}
	t.Begin(Limited{
		Finder: finder, Command: command.Info, Stop: options, Log: log,
		OuterPID: func(pid int) int { return pid },
		Report:   func(o Overrun) { t.overruns = append(t.overruns, o) },
	})
	return t
}

func TestAJobThatBeginsDuringASampleIsNotTakenForTheCommand(t *testing.T) {
	for growth, limits := range map[string]Limits{"take 40": {Memory: 32 * mega}, "fork 8": {Processes: 6}} {
		t.Run(growth, func(t *testing.T) {
			b := testbed.New(t)
			p := startHog(b, "say ready line setsid "+growth+" say grown hold")
			job := p.Expect("ready").PID
			grow := sync.OnceFunc(func() { p.Send(""); p.Expect("grown") })
			trial := beginTrial(limits, b.Pin(p.PID), heldUp{tree.Descendants(0), job, grow})
			b.Eventually("there is an overrun", func() bool {
				trial.Advance(trial.own)
				return len(trial.overruns) > 0
			})
			if o := trial.overruns[0]; o.WholeRun || o.PID != job {
				t.Errorf("%s; want job %d ended", o, job)
			}
		})
	}
}

func TestAJobThatExitsOnceItHasBeenMeasuredCostsNothing(t *testing.T) {
	b := testbed.New(t)
	p := startHog(b, "setsid take 40 say ready line")
	job := b.Pin(p.Expect("ready").PID)
	trial := beginTrial(Limits{Memory: 32 * mega}, b.Pin(p.PID), tree.Descendants(0))
	b.Eventually("the meter is asked", func() bool {
		trial.Advance(trial.own)
		return trial.measuring != nil
	})
	measured := <-trial.measured
	if measured.total().Memory <= 32*mega {
		t.Fatalf("the run held only %+v", measured.total())
	}
	p.Send("")
	job.AwaitGone()
	trial.judgeExact(measured, trial.own)
	if len(trial.overruns) > 0 {
		t.Errorf("%s; but the job had gone", trial.overruns[0])
	}
}
