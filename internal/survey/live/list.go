package live

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/sys/proc"
)

// order sorts the rows by a column, greatest first.
type order struct {
	title string
	value func(*overview.Part) float64
}

// orders count what a part holds, so that a run rises with its busiest job.
func orders() []order {
	return []order{
		{"AGE", func(part *overview.Part) float64 { return float64(part.Age) }},
		{"CPU", func(part *overview.Part) float64 { return percent(overview.Total(part).Load) }},
		{"MEMORY", func(part *overview.Part) float64 { return float64(overview.Total(part).Memory) }},
		{"QUIET", func(part *overview.Part) float64 { return float64(overview.Total(part).Quiet) }},
	}
}

// identity names a part from one view to the next.
type identity struct {
	run     string
	process proc.Identity
}

func identify(part *overview.Part) identity {
	if part.Kind == overview.Run {
		return identity{run: part.Run.ID}
	}
	return identity{process: part.Own[0].Identity}
}

// list is the rows of a view, as the user has sorted, folded and filtered them.
type list struct {
	view   overview.View
	order  int
	filter string
	// marked has the rows to end together. One may be folded or filtered out of sight.
	folded, marked map[identity]bool

	rows []overview.Row
	// selected is nil once its processes have gone. It never passes to a neighbour by
	// itself, or a key that was meant for the one could end the other.
	selected *overview.Part
	// cursor is the row that is selected, or was last.
	cursor int
	// everSelected tells a selection that has gone from one that has yet to be made.
	everSelected bool
}

// arrange works the rows out again, and finds the selection in them.
func (l *list) arrange() {
	l.rows = overview.Rows(l.shown(l.view.Parts), func(part *overview.Part) []*overview.Part {
		if l.isFolded(part) {
			return nil
		}
		return l.shown(part.Parts)
	})
	if !l.everSelected {
		l.selectFirstMatch()
	} else if was := l.selected; was != nil {
		at := slices.IndexFunc(l.rows, func(row overview.Row) bool { return identify(row.Part) == identify(was) })
		if at < 0 { // a job's shell may have exited, and left the rest
			at = slices.IndexFunc(l.rows, func(row overview.Row) bool { return row.Kind != overview.Run && shareAProcess(row.Part, was) })
		}
		l.selected = nil
		if at >= 0 {
			l.cursor, l.selected = at, l.rows[at].Part
		}
	}
}

func shareAProcess(part, was *overview.Part) bool {
	return slices.ContainsFunc(was.Own, func(p proc.Info) bool { return p.Identity == part.Own[0].Identity })
}

func (l *list) isFolded(part *overview.Part) bool {
	return l.folded[identify(part)] && len(part.Parts) > 0 && l.filter == ""
}

// shown sorts the parts that match the filter, or hold one that does.
func (l *list) shown(parts []*overview.Part) []*overview.Part {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *overview.Part) bool {
		for inner := range overview.All(part) {
			if l.matches(inner) {
				return false
			}
		}
		return true
	})
	value, values := orders()[l.order].value, make(map[*overview.Part]float64, len(parts))
	for _, part := range parts {
		values[part] = value(part)
	}
	slices.SortStableFunc(parts, func(a, b *overview.Part) int { return cmp.Compare(values[b], values[a]) })
	return parts
}

func (l *list) matches(part *overview.Part) bool {
	if l.filter == "" {
		return true
	}
	words := []string{part.State(), strconv.Itoa(part.PID()), display.Numbers(part.Ports, " "), part.Label(), part.Command, part.Directory, part.Note()}
	if part.Kind == overview.Run {
		words = append(words, part.Run.ID, part.Run.Name, part.Run.Scope)
	}
	for _, process := range part.Own {
		words = append(words, process.Name)
	}
	return strings.Contains(strings.ToLower(strings.Join(words, "\n")), strings.ToLower(l.filter))
}

func (l *list) setFilter(filter string) {
	l.filter = filter
	l.arrange()
	if filter != "" {
		l.selectFirstMatch()
	}
}

// selectFirstMatch passes over the runs and agents that are shown only for what they hold.
// A PID or a port that was typed in full wins over the same digits in a path.
func (l *list) selectFirstMatch() {
	number, _ := strconv.Atoi(l.filter)
	l.cursor = slices.IndexFunc(l.rows, func(row overview.Row) bool { return row.PID() == number || slices.Contains(row.Ports, number) })
	if l.cursor < 0 {
		l.cursor = slices.IndexFunc(l.rows, func(row overview.Row) bool { return l.matches(row.Part) })
	}
	l.move(0)
}

func (l *list) move(rows int) {
	if l.selected == nil && rows == 1 {
		rows = 0 // the next row has moved up into its place
	}
	if len(l.rows) > 0 {
		l.cursor = max(min(l.cursor+rows, len(l.rows)-1), 0)
		l.selected, l.everSelected = l.rows[l.cursor].Part, true
	}
}

func (l *list) toggleMark() {
	if l.selected == nil {
		return
	}
	if id := identify(l.selected); l.marked[id] {
		delete(l.marked, id)
	} else {
		l.marked[id] = true
	}
	l.move(1)
}

// markedParts leaves out those that have gone.
func (l *list) markedParts() (parts []*overview.Part) {
	for part := range overview.All(l.view.Parts...) {
		if l.marked[identify(part)] {
			parts = append(parts, part)
		}
	}
	return parts
}

// fold goes to the parent of a row that has nothing to fold.
func (l *list) fold(folded bool) {
	switch part := l.selected; {
	case part == nil:
	case !folded:
		delete(l.folded, identify(part))
	case len(part.Parts) > 0 && !l.isFolded(part):
		l.folded[identify(part)] = true
	default:
		if at := slices.IndexFunc(l.rows, func(row overview.Row) bool { return slices.Contains(row.Parts, part) }); at >= 0 {
			l.move(at - l.cursor)
		}
	}
	l.arrange()
}
