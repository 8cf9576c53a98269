package orphans

import (
	"os"
	"slices"

	"github.com/diewith/diewith/internal/sys/proc"
)

// family is one reading of the process table.
type family struct {
	// table is oldest first.
	table []proc.Info
	rows  map[int]proc.Info
	// children is oldest first.
	children map[int][]proc.Info
	// tops have no parent that we can see.
	tops []proc.Info
	// ours holds this process and its ancestors.
	ours map[int]bool
}

func newFamily(table []proc.Info) *family {
	f := &family{table: table, rows: make(map[int]proc.Info, len(table)), children: map[int][]proc.Info{}, ours: map[int]bool{}}
	slices.SortFunc(table, byAge)
	for _, process := range table {
		f.rows[process.PID] = process
	}
	for _, process := range table {
		// The table is not read in one instant, so a parent's PID may have been reused.
		if parent, found := f.rows[process.PPID]; found && parent.Birth <= process.Birth && parent.PID != process.PID {
			f.children[parent.PID] = append(f.children[parent.PID], process)
		} else {
			f.tops = append(f.tops, process)
		}
	}
	f.ours[os.Getpid()] = true
	for _, ancestor := range f.ancestors(f.rows[os.Getpid()]) {
		f.ours[ancestor.PID] = true
	}
	return f
}

// parent has only its PID if the table does not show it.
func (f *family) parent(process proc.Info) proc.Info {
	parent := f.rows[process.PPID]
	parent.PID = process.PPID
	return parent
}

// ancestors is nearest first.
func (f *family) ancestors(process proc.Info) (chain []proc.Info) {
	// Reused PIDs could make a loop.
	for process.PPID != 0 && len(chain) <= len(f.rows) {
		process = f.parent(process)
		chain = append(chain, process)
	}
	return chain
}

// descend visits a process, and its descendants as far as visit returns true.
func (f *family) descend(process proc.Info, visit func(proc.Info) (further bool)) {
	if process.Zombie || visit(process) {
		for _, child := range f.children[process.PID] {
			f.descend(child, visit)
		}
	}
}

// has reports whether that very process is alive.
func (f *family) has(id proc.Identity) bool {
	row, found := f.rows[id.PID]
	return found && !row.Zombie && row.Is(id)
}
