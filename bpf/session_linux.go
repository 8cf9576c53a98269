package bpf

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

//go:embed kernel/programs.o
var object []byte

// state mirrors struct state in kernel/programs.c.
type state struct {
	Lost              uint64
	Alive             uint64
	IdentifiedAt      uint64
	ObserverNamespace uint64
	ObserverLevel     uint32
	ObserverTGID      uint32
	RootPID           uint32
	_                 uint32
}

// plan is the part of the object that one use needs.
type plan struct {
	programs []string
	// maps gives each map's capacity; 0 keeps the one that it was compiled with.
	maps    map[string]uint32
	rootPID uint32
}

// session owns one loaded copy of the programs and their maps.
type session struct {
	*ebpf.Collection
	ring  *ring
	links []link.Link
	// At the instant identified, the kernel's clock read kernelClock. Ours
	// differs from the kernel's inside a time namespace.
	identified  time.Time
	kernelClock time.Duration
}

// openSession loads the plan and lets setUp attach it.
func openSession(p plan, setUp func(*session) error) (*session, error) {
	if err := checkArchitecture(); err != nil {
		return nil, err
	}
	// The kernel's types take megabytes, and an idle caller never collects them.
	defer debug.FreeOSMemory()
	collection, err := load(p)
	if err != nil {
		return nil, inspectHost().explain(err)
	}
	s := &session{Collection: collection}
	if s.ring, err = mapRing(s.Maps["events"]); err == nil {
		err = s.identify(p.rootPID)
	}
	if err == nil {
		err = setUp(s)
	}
	if err != nil {
		_ = s.close() // the first failure is the one to report
		return nil, inspectHost().explain(err)
	}
	return s, nil
}

func load(p plan) (*ebpf.Collection, error) {
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(spec.Programs, func(name string, _ *ebpf.ProgramSpec) bool {
		return name != "identify" && !slices.Contains(p.programs, name)
	})
	for name, m := range spec.Maps {
		if capacity, wanted := p.maps[name]; !wanted && name != "state" {
			delete(spec.Maps, name)
		} else if capacity != 0 {
			m.MaxEntries = capacity
		}
	}
	// An unprivileged caller should not pay for parsing the kernel's types.
	probe, err := ebpf.NewMap(spec.Maps["state"])
	if err != nil {
		return nil, err
	}
	defer func() { _ = probe.Close() }()

	// Naming the kernel's types saves parsing those of every module too.
	cache := btf.NewCache()
	kernelTypes, err := cache.Kernel()
	if err != nil {
		return nil, err
	}
	return ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{
		Cache:           cache,
		Programs:        ebpf.ProgramOptions{KernelTypes: kernelTypes},
		MapReplacements: map[string]*ebpf.Map{"state": probe},
	})
}

// identify tells the programs who is observing, and what.
func (s *session) identify(rootPID uint32) error {
	if err := s.Maps["state"].Put(uint32(0), &state{RootPID: rootPID}); err != nil {
		return err
	}
	if _, err := s.iterate("identify", 1); err != nil {
		return err
	}
	s.identified = time.Now()
	current, err := s.state()
	s.kernelClock = time.Duration(current.IdentifiedAt)
	return err
}

// iterate runs a program on each task in our PID namespace until it has written
// limit bytes, and returns how many it wrote.
func (s *session) iterate(program string, limit int64) (int64, error) {
	iterator, err := link.AttachIter(link.IterOptions{Program: s.Programs[program]})
	if err != nil {
		return 0, err
	}
	defer iterator.Close() //nolint:errcheck // nothing was written
	output, err := iterator.Open()
	if err != nil {
		return 0, err
	}
	defer output.Close()
	var total int64
	for {
		n, err := io.Copy(io.Discard, io.LimitReader(output, limit-total))
		total += n
		// The kernel pauses after a million tasks without output.
		if !errors.Is(err, unix.EAGAIN) {
			return total, err
		}
	}
}

func (s *session) attach(program, tracepoint string) error {
	attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: tracepoint, Program: s.Programs[program]})
	if err != nil {
		return fmt.Errorf("attach to %s: %w", tracepoint, err)
	}
	s.links = append(s.links, attached)
	return nil
}

func (s *session) state() (state, error) {
	var current state
	err := s.Maps["state"].Lookup(uint32(0), &current)
	return current, err
}

// skippedRuns counts the times that the kernel did not run a program because it
// was already running on that processor.
func (s *session) skippedRuns() uint64 {
	var skipped uint64
	for _, program := range s.Programs {
		if stats, err := program.Stats(); err == nil {
			skipped += stats.RecursionMisses
		}
	}
	return skipped
}

// epoch is when the kernel's monotonic clock read zero. It moves when the wall
// clock is stepped or the machine sleeps.
func (s *session) epoch() time.Time {
	now := time.Now()
	return now.Round(0).Add(-now.Sub(s.identified) - s.kernelClock)
}

// pollableRing returns a descriptor of the ring that Go's poller can wait on.
func (s *session) pollableRing() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(s.Maps["events"].FD()), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(os.NewSyscallError("fcntl", err), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "eBPF ring buffer"), nil
}

func (s *session) close() error {
	var err error
	for _, attached := range s.links {
		err = errors.Join(err, attached.Close())
	}
	if s.ring != nil {
		err = errors.Join(err, s.ring.Close())
	}
	s.Close()
	return err
}
