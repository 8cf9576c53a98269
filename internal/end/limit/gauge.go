package limit

import (
	"runtime"
	"time"

	"github.com/diewith/diewith/internal/sys/usage"
)

// Gauge measures processes. The first three methods are the functions of package usage.
// It is the real one everywhere but in test/simulator.
type Gauge interface {
	MachineLevel() usage.Level
	Estimate(pid int) uint64
	Held(pid int) uint64
	// ProcessorTime is this process's. Unlike the clock, it does not count a busy machine against us.
	ProcessorTime() time.Duration
	// Aside runs work without holding up the caller. Only one is under way at a time.
	Aside(work func())
}

// realGauge finds exact figures on a thread of its own. That takes long for large
// processes, and for ever if one is stuck in the kernel, and the caller has a launcher to watch.
type realGauge chan func()

func startGauge() realGauge {
	g, started := make(realGauge, 1), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(started)
		for work := range g {
			work()
		}
	}()
	<-started
	return g
}

func (realGauge) MachineLevel() usage.Level    { return usage.MachineLevel() }
func (realGauge) Estimate(pid int) uint64      { return usage.Estimate(pid) }
func (realGauge) Held(pid int) uint64          { return usage.Held(pid) }
func (g realGauge) Aside(work func())          { g <- work }
func (realGauge) ProcessorTime() time.Duration { return usage.OwnCPU() }
