package live

import (
	"strconv"
	"unicode/utf8"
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
	// helping says that the help is shown in place of the rows.
	helping bool
	// question is nil unless the user is being asked whether to end something.
	question *question
	// message is news of an ending, and lasts until the next key.
	message string
}

// distance is how many rows a key moves by.
func (s *screen) distance(k key) int {
	const allTheWay = 1 << 24
	return map[key]int{up: -1, "k": -1, down: 1, "j": 1, pageUp: -s.room(), pageDown: s.room(), home: -allTheWay, end: allTheWay}[k]
}

// browse takes a key while the rows are shown.
func (s *screen) browse(k key) {
	s.message = ""
	switch k {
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
		// A filter may have been a way to find rows to mark, so it goes first.
		if s.filter == "" {
			clear(s.marked)
		}
		s.setFilter("")
	case " ":
		s.toggleMark()
	case "?":
		s.helping = true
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
