// Package overview is the model behind ps, its live screen and stop's question:
// runs, their jobs and leftovers, with what each of them uses. Every process is
// in one part only, so the figures add up.
package overview

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Kind is what a part is.
type Kind string

// The kinds.
const (
	Run      Kind = "run"
	Job      Kind = "job"
	Leftover Kind = "leftover"
)

// Part is a run, a job or a leftover.
type Part struct {
	Kind Kind
	// Run is the run that it is, or the innermost that it is in. It is nil for a leftover.
	Run *runs.Run
	// Own holds the processes that are in no nested part, parents first. diewith's
	// own are in none, apart from a sleeping server's proxy. Only a run can have none.
	Own   []proc.Info
	Parts []*Part
	// Evidence is set for a leftover, and for a run or a job that diewith orphans lists.
	Evidence *orphans.Tree

	// The rest is filled in by a Meter.

	// These are untrusted text. Brief is Command for a narrow column, and Directory
	// is "" where it is hidden.
	Command, Brief, Directory string
	Age                       time.Duration
	// Usage is that of Own.
	Usage
}

// PID is the command's for a run, and otherwise the first process's.
func (p *Part) PID() int {
	if p.Kind == Run && !p.Asleep() {
		return p.Run.Spawn.Command.PID
	}
	return p.Own[0].PID
}

// Asleep reports whether it is an MCP server that will be started at its next call.
func (p *Part) Asleep() bool { return p.Kind == Run && p.Run.Sleep != nil && p.Run.Sleep.Asleep }

// State is the one word that says most about the part.
func (p *Part) State() string {
	switch {
	case p.Kind == Run && p.Run.State == runs.Orphaned:
		return string(runs.Orphaned)
	case p.Asleep():
		return "asleep"
	case p.Kind == Leftover:
		return string(p.Evidence.State)
	}
	return string(p.Kind)
}

// Note gives the evidence against a part, or says why it sleeps or does not. It is
// untrusted text, and "" if there is nothing to say.
func (p *Part) Note() string {
	switch {
	case p.Evidence != nil:
		return string(p.Evidence.State) + ": " + strings.Join(p.Evidence.Reasons, "; ")
	case p.Asleep():
		return "asleep for " + display.Age(max(time.Since(time.Unix(p.Run.Sleep.Since, 0)), 0))
	case p.Kind == Run && p.Run.Sleep != nil:
		return "awake: " + cmp.Or(p.Run.Sleep.Why, "it has just started")
	}
	return ""
}

// WhereAndWho gives the directory and the first few processes. It is untrusted text.
func (p *Part) WhereAndWho() string {
	var names result.Names
	for _, process := range p.Own {
		names.Add(func() string { return fmt.Sprintf("%s (%d)", process.Name, process.PID) })
	}
	if p.Directory == "" {
		return names.String()
	}
	return "in " + p.Directory + ": " + names.String()
}

// All visits parts and those nested in them, each before what it holds.
func All(parts ...*Part) iter.Seq[*Part] {
	return func(yield func(*Part) bool) { visitAll(parts, yield) }
}

func visitAll(parts []*Part, yield func(*Part) bool) (more bool) {
	return !slices.ContainsFunc(parts, func(part *Part) bool { return !yield(part) || !visitAll(part.Parts, yield) })
}

// Arrange returns a part for each run that no other holds. The runs come oldest
// first, and so each before those nested in it.
func Arrange(found []*runs.Run) (top []*Part) {
	// owners has the innermost run of each process, or nil for one of diewith's own.
	owners := map[int]*runs.Run{}
	// nested has the runs that are nested in each, by the process that stands for them.
	nested := map[*runs.Run]map[int]*runs.Run{}
	var outermost []*runs.Run
	for _, run := range found {
		anchors := append(run.Diewith(), run.Leader().PID)
		if i := slices.IndexFunc(anchors, func(pid int) bool { return owners[pid] != nil }); i >= 0 {
			nested[owners[anchors[i]]][anchors[i]] = run
		} else {
			outermost = append(outermost, run)
		}
		nested[run] = map[int]*runs.Run{}
		for _, pid := range run.Diewith() {
			owners[pid] = nil
		}
		for _, member := range run.Members {
			owners[member.PID()] = run
		}
	}
	a := arrangement{owners, nested}
	for _, run := range outermost {
		top = append(top, a.ofRun(run))
	}
	return top
}

type arrangement struct {
	owners map[int]*runs.Run
	nested map[*runs.Run]map[int]*runs.Run
}

func (a arrangement) ofRun(run *runs.Run) *Part {
	part := a.ofJob(Run, run, &run.Split().Job)
	if proxy, found := run.Proxy(); found {
		part.Own = append(part.Own, proxy)
	}
	return part
}

func (a arrangement) ofJob(kind Kind, run *runs.Run, job *jobs.Job) *Part {
	part := &Part{Kind: kind, Run: run}
	for _, process := range job.Own {
		if inner := a.nested[run][process.PID]; inner != nil {
			part.Parts = append(part.Parts, a.ofRun(inner))
		} else if a.owners[process.PID] == run {
			part.Own = append(part.Own, process)
		}
	}
	for _, inner := range job.Jobs {
		if nested := a.ofJob(Job, run, inner); len(nested.Own) > 0 {
			part.Parts = append(part.Parts, nested)
		} else {
			part.Parts = append(part.Parts, nested.Parts...) // the job is only a nested run
		}
	}
	return part
}

// Choose returns the runs that match, with all that they hold.
func Choose(parts []*Part, match func(*runs.Run) bool) (chosen []*Part) {
	for _, part := range parts {
		if part.Kind == Run && match(part.Run) {
			chosen = append(chosen, part)
		} else {
			chosen = append(chosen, Choose(part.Parts, match)...)
		}
	}
	return chosen
}

// Row is a part as a table shows it.
type Row struct {
	*Part
	// Branch is the drawing that hangs it from the row of its parent, and Stem
	// continues that drawing on a line below it.
	Branch, Stem string
}

// Rows flattens parts. shown gives those of a part's own that are to be listed.
func Rows(parts []*Part, shown func(*Part) []*Part) (rows []Row) {
	var add func(part *Part, branch, stem string)
	add = func(part *Part, branch, stem string) {
		inner, row := shown(part), Row{part, branch, stem + "  "}
		if len(inner) > 0 {
			row.Stem = stem + "│ "
		}
		rows = append(rows, row)
		for i, nested := range inner {
			if i < len(inner)-1 {
				add(nested, stem+"├ ", stem+"│ ")
			} else {
				add(nested, stem+"└ ", stem+"  ")
			}
		}
	}
	for _, part := range parts {
		add(part, "", "")
	}
	return rows
}

// Census counts the parts of each kind, as in "2 runs, 1 job".
func Census(parts []*Part) string {
	counts := map[Kind]int{}
	for part := range All(parts...) {
		counts[part.Kind]++
	}
	var phrases []string
	for _, kind := range []Kind{Run, Job, Leftover} {
		if counts[kind] > 0 {
			phrases = append(phrases, display.Count(counts[kind], string(kind)))
		}
	}
	return strings.Join(phrases, ", ")
}
