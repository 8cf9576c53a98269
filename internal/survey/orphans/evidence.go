package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

const stdin, stdout, stderr = 0, 1, 2

// process is the evidence about an adopted process, or about a descendant of one.
// gather.go fills it in. verdict.go and trees.go judge it, and make no system call.
type process struct {
	proc.Info
	// parent is nil for an adopted process, and children is oldest first.
	parent   *process
	children []*process

	// adopter is the parent that an adopted process has now.
	adopter proc.Info
	// kept says that a live diewith will end it in time.
	kept bool

	// descriptors and sockets are read only where a verdict can depend on them.
	descriptors []peers.Descriptor
	sockets     peers.Sockets
	// hidden says that the system would not show them.
	hidden bool

	// signs lacks those that streamSigns adds.
	signs            Signs
	runsScript       bool
	directoryDeleted bool
	// origins are the agents that its environment names.
	origins []Origin
}

// stream returns the zero value for a descriptor of the kind Other.
func (p *process) stream(fd int) peers.Descriptor {
	for _, d := range p.descriptors {
		if d.FD == fd {
			return d
		}
	}
	return peers.Descriptor{}
}

func (p *process) holds(kind peers.Kind) bool {
	return slices.ContainsFunc(p.descriptors, func(d peers.Descriptor) bool { return d.Near.Kind == kind })
}

// hasLostChannel reports whether a process was started with a two-way channel, besides its standard
// streams, whose other end has closed. Shells do not count, because Claude Code gives such a channel
// to the shell of every command.
func (p *process) hasLostChannel() bool {
	return !agents.IsShell(p.Name) && slices.ContainsFunc(p.descriptors, func(d peers.Descriptor) bool {
		isStandard := d.Near == p.stream(stdin).Near || d.Near == p.stream(stdout).Near || d.Near == p.stream(stderr).Near
		return d.BrokenPair && d.Inherited && !isStandard
	})
}

// family lists the process and its descendants, parents first.
func (p *process) family() []*process {
	family := []*process{p}
	for i := 0; i < len(family); i++ {
		family = append(family, family[i].children...)
	}
	return family
}

// ends is the ends of pipes and sockets that some processes hold.
type ends map[peers.End]bool

func (held ends) add(processes []*process) ends {
	for _, p := range processes {
		for _, d := range p.descriptors {
			if d.Near.HasPeer() {
				held[d.Near] = true
			}
		}
	}
	return held
}

func socketsOf(processes []*process) (sockets peers.Sockets) {
	for _, p := range processes {
		sockets = append(sockets, p.sockets...)
	}
	return sockets
}
