package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/snapshot"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Usage is what some processes use between them.
type Usage struct {
	Processes int
	// Zombies are children that they have yet to reap. They are not among Processes.
	Zombies int
	// Memory is in bytes. A shared page is divided among those that share it.
	Memory uint64
	// Saved is the memory that sleeping servers held when they were last awake.
	Saved uint64
	// CPU includes the children that they have reaped.
	CPU time.Duration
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
	u.Processes += other.Processes
	u.Zombies += other.Zombies
	u.Memory += other.Memory
	u.Saved += other.Saved
	u.CPU += other.CPU
	u.Load += other.Load
	if len(other.Ports) > 0 {
		u.Ports = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.Ports, other.Ports))))
	}
}

// String gives the processes and their memory.
func (u Usage) String() string {
	summary := text.Count(u.Processes, "process") + ", " + display.Bytes(u.Memory)
	if u.Saved > 0 {
		summary += " (sleep saves " + display.Bytes(u.Saved) + ")"
	}
	return summary
}

// WithZombies adds their count, if there are any, to the label of a row.
func (u Usage) WithZombies(label string) string {
	if u.Zombies == 0 {
		return label
	}
	return label + " [" + text.Count(u.Zombies, "zombie") + "]"
}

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

// meter measures parts. Used again, it also gives Load and Quiet, and reads little of
// a process that has not run meanwhile. The zero value is ready.
type meter struct {
	samples map[proc.Identity]*sample
	last    time.Time
}

// sample is what is known of one process.
type sample struct {
	Usage
	parent int
	// These are read only for a process that a part is named after. command is "" until then.
	command, brief, directory string
	// serverName is nil until the hosts' configs have been asked.
	serverName *string
	// name, readCPU and readAt are as they were when all of it was last read.
	name    string
	readCPU time.Duration
	readAt  time.Time
}

// measure fills in the parts, and all that they hold.
func (m *meter) measure(parts []*Part, table *snapshot.Snapshot, inspector *inspect.Inspector) {
	now, mark, earlier := time.Now(), proc.Now(), m.samples
	var processes []proc.Info
	for part := range All(parts...) {
		processes = append(processes, part.Own...)
	}
	reaped, samples := reapedTime(earlier, processes), make([]*sample, len(processes))
	proc.InParallel(len(processes), func(i int) {
		process := processes[i]
		s := earlier[process.Identity]
		if s == nil {
			s = m.firstSample(process, now.Sub(m.last), mark)
		} else {
			s.advance(usage.CPU(process.PID), reaped[process.PID], now.Sub(m.last))
		}
		// A young process may call exec or listen with no work to speak of.
		young := mark.Age(process.Identity)-now.Sub(s.readAt) < time.Second
		if s.readAt.IsZero() || now.Sub(s.readAt) > rereadAge || s.CPU-s.readCPU > rereadCPU || s.name != process.Name || young {
			s.read(process, now, inspector)
		}
		s.parent, s.Zombies, samples[i] = process.PPID, table.Zombies(process.PID), s
	})
	m.samples, m.last = make(map[proc.Identity]*sample, len(samples)), now
	for i, process := range processes {
		m.samples[process.Identity] = samples[i]
	}
	all := slices.Collect(All(parts...))
	proc.InParallel(len(all), func(i int) {
		for _, process := range all[i].Own {
			all[i].Add(m.samples[process.Identity].Usage)
		}
		m.describe(all[i], mark)
	})
}

// reapedTime adds up the processor time of the processes that have gone since the last reading. The
// map's key is the living ancestor that reaped them, whose own figure has now jumped by that much.
func reapedTime(earlier map[proc.Identity]*sample, living []proc.Info) map[int]time.Duration {
	gone := make(map[int]*sample, len(earlier))
	for id, s := range earlier {
		gone[id.PID] = s
	}
	for _, process := range living {
		delete(gone, process.PID)
	}
	reaped := map[int]time.Duration{}
	for _, s := range gone {
		heir := s.parent
		// The count guards against a loop among parents that were read at different times.
		for steps := 0; gone[heir] != nil && steps < len(gone); steps++ {
			heir = gone[heir].parent
		}
		reaped[heir] += s.CPU
	}
	return reaped
}

// firstSample counts all of a process's time as recent only if it was born since the last reading.
func (m *meter) firstSample(process proc.Info, interval time.Duration, mark proc.Mark) *sample {
	s := &sample{Usage: Usage{Processes: 1, CPU: usage.CPU(process.PID)}}
	s.AtLeast = m.last.IsZero() || mark.Age(process.Identity) > interval
	if !s.AtLeast {
		s.Load = float64(s.CPU) / float64(interval)
	}
	return s
}

// advance updates Load and Quiet from a process's total processor time. counted is the part of the
// rise that was shown earlier, on the rows of children that it has since reaped.
func (s *sample) advance(cpu, counted, interval time.Duration) {
	s.Load = float64(max(cpu-s.CPU-counted, 0)) / float64(interval)
	s.CPU = max(cpu, s.CPU) // it reads as 0 once the process has gone
	if s.Load < workingLoad {
		s.Quiet += interval
	} else {
		s.Quiet, s.AtLeast = 0, false
	}
}

func (s *sample) read(process proc.Info, now time.Time, inspector *inspect.Inspector) {
	sockets, _ := inspector.Sockets(process.PID) // ports are then left out
	s.Memory, s.Ports = usage.Share(process.PID), sockets.Ports()
	s.command, s.name, s.readCPU, s.readAt = "", process.Name, s.CPU, now
}

func (m *meter) describe(part *Part, mark proc.Mark) {
	part.Age = mark.Age(proc.Identity{Birth: part.birth()})
	switch {
	case part.Kind == Agent && part.job.Daemon:
		part.Name = part.job.Agent.Name + " daemon"
	case part.Kind == Agent:
		part.Name = part.job.Agent.Name
	case part.Kind == Run && (part.server || part.Run.Scope != ""):
		part.Name = part.Run.Name
	}
	if part.Kind == Run && (len(part.Own) == 0 || part.Asleep()) {
		part.Command, part.Brief, part.Directory = part.Run.Name, part.Run.Name, part.Run.Directory
		return
	}
	process := namesake(part)
	s := m.samples[process.Identity]
	if s.command == "" {
		args := argumentsOf(process.Identity)
		s.command, s.brief, s.directory = cmp.Or(commandLine(args), process.Name), cmp.Or(brief(args), process.Name), inspect.Directory(process.PID)
	}
	part.Command, part.Brief, part.Directory = s.command, s.brief, s.directory
}

// nameServers names the jobs that an agent talks to, as a wrapped server's run is named already.
func (m *meter) nameServers(parts []*Part, nameServer func(args []string, project string) string) {
	for host := range All(parts...) {
		for _, part := range host.Parts {
			if !part.server || part.Kind != Job {
				continue
			}
			s := m.samples[part.Own[0].Identity]
			if s.serverName == nil {
				// A daemon serves many projects, and starts each server in its own.
				project := host.Directory
				if host.job.Daemon {
					project = part.Directory
				}
				s.serverName = new(nameServer(argumentsOf(part.Own[0].Identity), project))
			}
			part.Name = *s.serverName
		}
	}
}
