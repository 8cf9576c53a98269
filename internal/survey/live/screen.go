package live

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/overview"
	"github.com/diewith/diewith/internal/sys/proc"
)

// screen is all that is shown, and what the keys do to it.
type screen struct {
	list
	width, height int
	colour        bool
	// knowsCPU is false on a system that does not give CPU time.
	knowsCPU bool
	// looked says that the first view has come.
	looked       bool
	withDetached bool
	// top is the first row in sight.
	top int
	// typing says that keys go to the filter.
	typing bool
	// question is nil unless the user is being asked whether to end something.
	question *question
	// message is news of an ending, and lasts until the next key.
	message string
}

// question asks whether to end a part.
type question struct {
	plan      *ending.Plan
	Processes []proc.Info
	name      string
	// commands has a command line for each of the processes, and top is the first in sight.
	commands []string
	top      int
}

func nameOf(part *overview.Part) string {
	name := part.Brief
	if part.Kind == overview.Run {
		name = part.Run.Name
	}
	return fmt.Sprintf("the %s %s (%d)", part.Kind, shortName(name), part.PID())
}

// distance is how many rows a key moves by.
func (s *screen) distance(k key) int {
	const allTheWay = 1 << 24
	return map[key]int{up: -1, "k": -1, down: 1, "j": 1, pageUp: -s.room(), pageDown: s.room(), home: -allTheWay, end: allTheWay}[k]
}

// browse takes a key while the rows are shown.
func (s *screen) browse(k key) {
	switch s.message = ""; k {
	case left, "h":
		s.fold(true)
	case right, "l":
		s.fold(false)
	case "s":
		s.order = (s.order + 1) % len(orders())
		s.arrange()
	case "/":
		s.typing = true
	case escape:
		s.setFilter("")
	case "a":
		s.withDetached = !s.withDetached
	case "x":
		s.ask()
	default:
		if rows := s.distance(k); rows != 0 {
			s.move(rows)
		}
	}
}

// edit takes a key while the filter is being typed.
func (s *screen) edit(k key) {
	switch r, size := utf8.DecodeRuneInString(string(k)); {
	case k == enter || k == "\n":
		s.typing = false
	case k == escape:
		s.typing = false
		s.setFilter("")
	case k == backspace || k == ctrlH:
		_, size = utf8.DecodeLastRuneInString(s.filter)
		s.setFilter(s.filter[:len(s.filter)-size])
	case size < len(k):
		s.move(s.distance(k))
	case strconv.IsPrint(r):
		s.setFilter(s.filter + string(r))
	}
}

func (s *screen) ask() {
	if s.selected == nil {
		s.message = "Select a row first, with ↑ or ↓."
		return
	}
	plan, err := overview.PlanEnding(s.selected)
	if err != nil {
		s.message = fmt.Sprintf("Cannot end %s: %v.", nameOf(s.selected), err)
		return
	}
	s.question = &question{plan: plan, Processes: plan.Steps[0].Goes, name: nameOf(s.selected)}
	for _, process := range s.question.Processes {
		s.question.commands = append(s.question.commands, cmp.Or(overview.Brief(process.Identity), process.Name))
	}
}

// answer takes a key while the question is shown, and returns it if it was agreed to.
func (s *screen) answer(k key) (agreed *question) {
	q := s.question
	if rows := s.distance(k); rows != 0 {
		q.top += rows
		return nil
	}
	if s.question = nil; !strings.EqualFold(string(k), "y") {
		s.message = "Nothing was ended."
		return nil
	}
	s.message = "Ending " + q.name + "…"
	return q
}
