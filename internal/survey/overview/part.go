// Package overview is the model behind ps and its live screen: runs, agents, their jobs
// and leftovers, with what each of them uses. Every process is in one part only, so the
// figures add up.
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
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Kind is what a part is.
type Kind string

// The kinds.
const (
	Run      Kind = "run"
	Agent    Kind = "agent"
	Job      Kind = "job"
	Leftover Kind = "leftover"
)

// Part is a run, an agent, a job or a leftover.
type Part struct {
	Kind Kind
	// Run is the run that it is, or the innermost that it is in. It is nil outside any run.
	Run *runs.Run
	// Own holds the processes that are in no nested part, parents first. diewith's
	// own are in none, apart from a sleeping server's proxy. Only a run can have none.
	Own   []proc.Info
	Parts []*Part
	// Evidence is set for a leftover, and for a run or a job that diewith orphans lists.
	Evidence *orphans.Tree

	// job is nil for a leftover.
	job *jobs.Job
	// server says that an agent talks to it over stdin and stdout.
	server bool

	// The rest is filled in by Observer.Measure.

	// These are untrusted text, with secrets hidden. Brief is Command as a person would
	// say it. Name is an agent's, or a server's in its host's config. Name and Directory
	// may be "".
	Name, Command, Brief, Directory string
	Age                             time.Duration
	// Usage counts the processes in Own, and not the nested parts.
	Usage
}

// PID is the command's for a run, and otherwise the first process's.
func (p *Part) PID() int {
	if p.Kind == Run && !p.Asleep() {
		return p.Run.Spawn.Command.PID
	}
	return p.Own[0].PID
}

func (p *Part) birth() proc.Birth {
	if p.Kind == Run {
		return p.Run.Keeper.Birth
	}
	return p.Own[0].Birth
}

// Label is what a row says the part is. It is untrusted text.
func (p *Part) Label() string {
	if p.Name == "" || p.Name == p.Brief {
		return p.Brief
	}
	return p.Name + ": " + p.Brief
}

// String names the part in a printable phrase, such as "the job npm run dev (4222)".
func (p *Part) String() string {
	const longestName = 30
	name := cmp.Or(p.Name, p.Brief)
	if p.Kind == Run {
		name = p.Run.Name
	}
	return fmt.Sprintf("the %s %s (%d)", p.Kind, display.Shorten(text.Printable(name), longestName), p.PID())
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
		note := "asleep for " + display.Age(max(time.Since(time.Unix(p.Run.Sleep.Since, 0)), 0))
		if p.Saved > 0 {
			note += ", which saves " + display.Bytes(p.Saved)
		}
		return note
	case p.Kind == Run && p.Run.Sleep != nil:
		return "awake: " + cmp.Or(p.Run.Sleep.Why, "it has just started")
	}
	return ""
}

// WhereAndWho gives the directory and the first few processes. It is untrusted text.
func (p *Part) WhereAndWho() string {
	var names result.Names
	for _, process := range p.Own {
		names.Add(process.Describe)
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

// Census counts the parts of each kind, as in "2 runs, 1 job". It is "" for none.
func Census(parts []*Part, except ...Kind) string {
	counts := map[Kind]int{}
	for part := range All(parts...) {
		counts[part.Kind]++
	}
	var phrases []string
	for _, kind := range []Kind{Agent, Run, Job, Leftover} {
		if counts[kind] > 0 && !slices.Contains(except, kind) {
			phrases = append(phrases, text.Count(counts[kind], string(kind)))
		}
	}
	return strings.Join(phrases, ", ")
}
