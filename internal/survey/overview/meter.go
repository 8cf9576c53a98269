package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Usage is what some processes use between them.
type Usage struct {
	Processes int
	// Memory is in bytes. A shared page is divided among those that share it.
	Memory uint64
	CPU    time.Duration
	// Ports are listened on, and in order.
	Ports []int

	// Load is the number of processors used since the meter's last reading.
	Load float64
	// Quiet is how long ago any of them last worked. AtLeast says that this was
	// before the meter's first reading.
	Quiet   time.Duration
	AtLeast bool
}

// Add counts other processes in.
func (u *Usage) Add(other Usage) {
	if other.Processes > 0 && (u.Processes == 0 || other.Quiet < u.Quiet) {
		u.Quiet, u.AtLeast = other.Quiet, other.AtLeast
	}
	u.Processes, u.Memory, u.CPU, u.Load = u.Processes+other.Processes, u.Memory+other.Memory, u.CPU+other.CPU, u.Load+other.Load
	if len(other.Ports) > 0 {
		u.Ports = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.Ports, other.Ports))))
	}
}

// String gives the processes and their memory.
func (u Usage) String() string { return text.Count(u.Processes) + ", " + display.Bytes(u.Memory) }

// Total adds up parts, with all that they hold.
func Total(parts ...*Part) (total Usage) {
	for part := range All(parts...) {
		total.Add(part.Usage)
	}
	return total
}

const (
	// workingLoad is more than the timers of an idle server take.
	workingLoad = 0.01
	// A process that has hardly run has hardly changed, so its memory and ports are
	// read again only after this much CPU time, or after this long.
	rereadCPU, rereadAge = 2 * time.Millisecond, 20 * time.Second
)

// Meter measures parts. Used again, it also gives Load and Quiet, and reads little of
// a process that has not run meanwhile. The zero value is ready.
type Meter struct {
	samples map[proc.Identity]*sample
	last    time.Time
}

// sample is what is known of one process.
type sample struct {
	Usage
	command, brief, directory string
	// name, readCPU and readAt are as they were when all of it was last read.
	name    string
	readCPU time.Duration
	readAt  time.Time
}

// Measure fills in the parts, and all that they hold.
func (m *Meter) Measure(parts []*Part, inspector *inspect.Inspector) {
	now, mark, earlier := time.Now(), proc.Now(), m.samples
	m.samples = make(map[proc.Identity]*sample, len(earlier))
	for part := range All(parts...) {
		for _, process := range part.Own {
			s := m.advance(earlier[process.Identity], process, now, mark)
			// A young process may call exec or listen with no work to speak of.
			young := mark.Age(process.Identity)-now.Sub(s.readAt) < time.Second
			if s.readAt.IsZero() || now.Sub(s.readAt) > rereadAge || s.CPU-s.readCPU > rereadCPU || s.name != process.Name || young {
				s.read(process, now, inspector)
			}
			m.samples[process.Identity] = s
			part.Add(s.Usage)
		}
		m.describe(part, mark)
	}
	m.last = now
}

// advance brings a sample's CPU time up to date. s is nil for a process that is new to us.
func (m *Meter) advance(s *sample, process proc.Info, now time.Time, mark proc.Mark) *sample {
	cpu, interval := usage.CPU(process.PID), now.Sub(m.last)
	if s == nil {
		s = &sample{Usage: Usage{Processes: 1}}
		if m.last.IsZero() || mark.Age(process.Identity) > interval {
			s.CPU, s.AtLeast = cpu, true
		}
		s.Load = float64(cpu-s.CPU) / float64(interval)
	} else if s.Load = float64(max(cpu-s.CPU, 0)) / float64(interval); s.Load < workingLoad {
		s.Quiet += interval
	} else {
		s.Quiet, s.AtLeast = 0, false
	}
	s.CPU = max(cpu, s.CPU) // it reads as 0 once the process has gone
	return s
}

func (s *sample) read(process proc.Info, now time.Time, inspector *inspect.Inspector) {
	sockets, _ := inspector.Sockets(process.PID) // ports are then left out
	s.Memory, s.Ports = usage.Share(process.PID), sockets.Ports()
	s.command, s.name, s.readCPU, s.readAt = "", process.Name, s.CPU, now
}

func (m *Meter) describe(part *Part, mark proc.Mark) {
	if part.Kind == Run {
		part.Command, part.Brief, part.Age = part.Run.Name, part.Run.Name, mark.Age(proc.Identity(part.Run.Keeper))
	} else {
		part.Age = mark.Age(part.Own[0].Identity)
	}
	if len(part.Own) == 0 {
		return
	}
	face := faceOf(part)
	s := m.samples[face.Identity]
	if s.command == "" {
		args := argumentsOf(face.Identity)
		if part.Kind == Run && part.Run.Sleep != nil && face.PID == part.Run.Keeper.PID {
			args = args[slices.Index(args, "--")+1:] // the proxy stands for its server
		}
		s.command, s.brief, s.directory = cmp.Or(commandLine(args), face.Name), cmp.Or(brief(args), face.Name), inspect.Directory(face.PID)
	}
	part.Command, part.Brief, part.Directory = s.command, s.brief, s.directory
}
