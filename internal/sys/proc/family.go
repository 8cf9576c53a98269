package proc

import (
	"errors"
	"os"
	"slices"
)

// Family answers who a process's children are. Where the kernel lists them, it
// asks each time, at a cost that does not grow with the rest of the machine.
// Elsewhere it answers from one reading of the whole table.
type Family struct {
	// byParent is nil where the kernel lists children.
	byParent map[int][]int
	own      []int
}

// NewFamily starts a round of questions.
func NewFamily() (*Family, error) {
	self := os.Getpid()
	if own, err := Children(self); err == nil {
		return &Family{own: own}, nil
	}
	table, err := Table()
	if err != nil {
		return nil, err
	}
	family := &Family{byParent: make(map[int][]int)}
	for _, info := range table {
		family.byParent[info.PPID] = append(family.byParent[info.PPID], info.PID)
	}
	family.own = family.byParent[self]
	return family, nil
}

// Own returns our children as they were when the round started.
func (f *Family) Own() []int { return f.own }

// Children returns the children of a process, or none if it cannot be read.
func (f *Family) Children(pid int) []int {
	if f.byParent != nil {
		return f.byParent[pid]
	}
	children, _ := Children(pid)
	return children
}

// ChildrenAnyhow is Children, from the whole table where the kernel has no list.
func ChildrenAnyhow(pid int) []int {
	children, err := Children(pid)
	if errors.Is(err, errors.ErrUnsupported) {
		if family, err := NewFamily(); err == nil {
			return family.Children(pid)
		}
	}
	return children
}

// Ancestors lists the ancestors of a process, nearest first, as far as our PID
// namespace shows them. On an error it returns those that it could read.
func Ancestors(pid int) ([]int, error) {
	var chain []int
	// Recycled PIDs could make a loop of a chain that is read step by step.
	const deepest = 1 << 16
	for len(chain) < deepest {
		info, err := Read(pid)
		if err != nil {
			return chain, err
		}
		pid = info.PPID
		if pid == 0 {
			break
		}
		chain = append(chain, pid)
		if pid == 1 {
			break
		}
	}
	return chain, nil
}

// Surroundings is what a process's descendants cannot get away from, even as orphans.
// The zero value says nothing.
type Surroundings struct {
	// Adopters are the process and its ancestors. No other process can adopt its orphans.
	Adopters []int
	// Coalition is macOS's number for an app with all that it forks, and 0 elsewhere.
	Coalition uint64
}

// OwnSurroundings returns this process's.
func OwnSurroundings() Surroundings {
	self := os.Getpid()
	own := Surroundings{Coalition: Coalition(self)}
	if ancestors, err := Ancestors(self); err == nil {
		own.Adopters = slices.Concat(ancestors, []int{self})
	}
	return own
}
