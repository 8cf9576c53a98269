package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/overview"
)

// question asks whether to carry out a plan.
type question struct {
	plan *ending.Plan
	// rows has the row that each step of the plan is for.
	rows map[*ending.Step]*overview.Part
	// list says what stays and what goes, under each row's name if there are several.
	list []string
	// top is the first line of the list that is in sight.
	top int
	// unseen has the lines of the list that name a row, until they have been on the screen.
	unseen map[int]bool
}

// A question takes two lines above its list and two below. It is not asked on a screen
// that could not show what it is about.
const questionFrame, leastHeight, leastWidth = 4, questionFrame + 1, 30

const tooSmall = "The window is too small to show what would be ended."

func (s *screen) fitsQuestion() bool { return s.height >= leastHeight && s.width >= leastWidth }

// ask plans the ending of the marked rows, or else of the selected one.
func (s *screen) ask() {
	parts := s.markedParts()
	// If the marked rows have all gone, the selected one is not what was meant.
	if len(parts) == 0 && s.selected != nil && len(s.marked) == 0 {
		parts = append(parts, s.selected)
	}
	switch {
	case len(parts) == 0 && len(s.marked) > 0:
		clear(s.marked)
		s.message = "What was marked has gone."
	case len(parts) == 0:
		s.message = "Select a row first, with ↑ or ↓."
	case !s.fitsQuestion():
		s.message = tooSmall
	default:
		s.question, s.message = newQuestion(parts, s.width)
	}
}

// newQuestion returns a question, or else says why there is none.
func newQuestion(parts []*overview.Part, width int) (_ *question, whyNot string) {
	plan, rows, err := overview.PlanEnding(parts...)
	if err != nil {
		return nil, fmt.Sprintf("Cannot end %v.", err)
	}
	q := &question{plan: plan, rows: rows, unseen: map[int]bool{}}
	if !slices.ContainsFunc(plan.Steps, func(step *ending.Step) bool { return !step.Gone }) {
		return nil, q.outcome()
	}
	for _, step := range plan.Steps {
		if len(plan.Steps) > 1 {
			q.unseen[len(q.list)] = true
			q.list = append(q.list, rows[step].String()+":")
		}
		if stays := strings.TrimPrefix(step.Stays(), "; "); stays != "" {
			q.list = append(q.list, display.Wrap(width, "  ", stays)...)
		}
		for _, process := range step.Goes {
			q.list = append(q.list, fmt.Sprintf("  %-7d  %s", process.PID, cmp.Or(overview.Brief(process.Identity), process.Name)))
		}
	}
	return q, ""
}

// name gives some of the plan's rows in a phrase.
func (q *question) name(steps []*ending.Step) string {
	if len(steps) == 1 {
		return q.rows[steps[0]].String()
	}
	return text.Count(len(steps), "row")
}

// lines draws the question, and notes which rows it has then shown.
func (q *question) lines(width, height int) (body, foot []line) {
	room := max(height-questionFrame, 0)
	q.top = max(min(q.top, len(q.list)-room), 0)
	last := min(q.top+room, len(q.list))
	body = []line{{"End " + q.name(q.plan.Steps) + "?", bold}, {text.Count(q.plan.Processes(), "process") + " will go, with any that they start meanwhile:", plain}}
	for i := q.top; i < last; i++ {
		body = append(body, line{q.list[i], plain})
		if width >= leastWidth {
			delete(q.unseen, i)
		}
	}
	more, keys := "", "y end them  n leave them"
	if len(q.list) > room {
		more = fmt.Sprintf("These are lines %d to %d of %d; ↑↓ shows the rest.", q.top+1, last, len(q.list))
	}
	if len(q.unseen) > 0 {
		keys = "y show the next rows  n leave them"
	}
	return body, []line{{more, plain}, {keys, reverse}}
}

// answer takes a key while the question is shown, and returns it if it was agreed to.
func (s *screen) answer(k key) (agreed *question) {
	q := s.question
	if rows := s.distance(k); rows != 0 {
		q.top += rows
		return nil
	}
	switch {
	case !strings.EqualFold(string(k), "y"):
		s.message = "Nothing was ended."
	case !s.fitsQuestion():
		s.message = tooSmall
	case len(q.unseen) > 0:
		q.top = slices.Min(slices.Collect(maps.Keys(q.unseen)))
		return nil
	default:
		clear(s.marked)
		s.message, agreed = "Ending "+q.name(q.plan.Steps)+"…", q
	}
	s.question = nil
	return agreed
}

// carryOut returns when the plan's rows have gone, or nothing more can be done.
func (q *question) carryOut() (message string) {
	q.plan.Refresh() // however quickly the answer came
	if err := q.plan.CarryOut(context.Background()); err != nil {
		return fmt.Sprintf("While ending %s: %v", q.name(q.plan.Steps), err)
	}
	return q.outcome()
}

func (q *question) outcome() string {
	var ended, gone []*ending.Step
	stays := ""
	for _, step := range q.plan.Steps {
		if step.Gone {
			gone = append(gone, step)
		} else {
			ended, stays = append(ended, step), stays+step.Stays()
		}
	}
	var sentences []string
	if len(ended) > 0 {
		sentences = append(sentences, "Ended "+q.name(ended)+stays+".")
	}
	if len(gone) == 1 {
		sentences = append(sentences, "It had gone: "+q.name(gone)+".")
	} else if len(gone) > 1 {
		sentences = append(sentences, q.name(gone)+" had gone.")
	}
	return strings.Join(sentences, " ")
}
