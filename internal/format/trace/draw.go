package trace

import (
	"strconv"

	"github.com/diewith/diewith/internal/format/text"
)

// Lines draws the latest failures, each under its chain of ancestors, and says
// how many earlier ones it leaves out. It is empty if nothing failed. The lines
// are safe to print.
func (s *Summary) Lines() []string {
	d := drawing{children: make(map[*process][]*process)}
	placed := make(map[*process]bool)
	var roots []*process
	for _, p := range s.failures {
		for ; p != nil && !placed[p]; p = p.parent {
			placed[p] = true
			if p.parent == nil {
				roots = append(roots, p)
			} else {
				d.children[p.parent] = append(d.children[p.parent], p)
			}
		}
	}
	for _, root := range roots {
		if root.seen {
			d.draw(root, "", "")
			continue
		}
		// Nothing is known of the parent of the tree but its number.
		for _, child := range d.children[root] {
			d.draw(child, "", "")
		}
	}

	leftOut := s.Failed
	for p := range placed {
		if p.failure != nil {
			leftOut--
		}
	}
	if leftOut > 0 {
		d.lines = append(d.lines, "("+text.Count(leftOut, "earlier failure")+" left out)")
	}
	return d.lines
}

type drawing struct {
	children map[*process][]*process
	lines    []string
}

func (d *drawing) draw(p *process, branch, indent string) {
	d.lines = append(d.lines, branch+p.describe())
	children := d.children[p]
	for i, child := range children {
		if i == len(children)-1 {
			d.draw(child, indent+"└─ ", indent+"   ")
		} else {
			d.draw(child, indent+"├─ ", indent+"│  ")
		}
	}
}

func (p *process) describe() string {
	line := label(p.comm, p.pid)
	if p.skipped > 0 {
		line = "(" + text.Count(p.skipped, "generation") + " left out) " + line
	}
	if p.failure == nil {
		return line
	}
	if p.failure.Signal == 0 {
		line += " exited with code " + strconv.Itoa(p.failure.Code)
	} else {
		line += " killed by " + SignalName(p.failure.Signal) + killer(p.failure)
	}
	if p.failure.Lifetime > 0 {
		line += " after " + formatLifetime(p.failure.Lifetime)
	}
	return line
}

func killer(exit *Event) string {
	switch exit.Cause {
	case CauseProcess:
		switch exit.SenderPID {
		case exit.PID:
			return " from itself"
		case 0:
			return " from " + Escape(exit.SenderComm) + " (outside this PID namespace)"
		}
		return " from " + label(exit.SenderComm, exit.SenderPID)
	case CauseFault:
		return " from the kernel (a fault)"
	case CauseOOM:
		return " from the kernel (the OOM killer)"
	case CauseKernel:
		return " from the kernel"
	default:
		return ""
	}
}

func label(comm string, pid int) string {
	if comm == "" {
		return "[" + strconv.Itoa(pid) + "]"
	}
	return Escape(comm) + "[" + strconv.Itoa(pid) + "]"
}
