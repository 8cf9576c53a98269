package result

import (
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
)

// Names is a count of processes that names the first few.
type Names struct {
	Count int
	First []string
}

// Add counts a process. It calls name only if there is room for one more.
func (n *Names) Add(name func() string) {
	if n.HasRoom() {
		n.First = append(n.First, name())
	}
	n.Count++
}

// Join counts the processes of another list too.
func (n *Names) Join(other Names) {
	n.First = append(n.First, other.First[:min(len(other.First), mostNames-len(n.First))]...)
	n.Count += other.Count
}

// mostNames is how many processes a list names.
const mostNames = 10

// HasRoom reports whether the next process will be named.
func (n *Names) HasRoom() bool { return n.Count < mostNames }

// String lists the names, and says how many more there are.
func (n *Names) String() string {
	list := strings.Join(n.First, ", ")
	if more := n.Count - len(n.First); more > 0 {
		list += " and " + strconv.Itoa(more) + " more"
	}
	return list
}

// Aftermath is what became of a tree's processes.
type Aftermath struct {
	// Ended had a signal.
	Ended Names
	// Killed needed SIGKILL, and Left outlived it or could not be signalled.
	Killed, Left Names
	// Doubtful were left alone, as they may be strangers.
	Doubtful Names
	Spared   Names
	// InUse are those of the spared that someone outside is using, each with the reason.
	InUse Names
	// MeantToStay are those of the spared that an agent has detached, each with the reason.
	MeantToStay Names
}

// Eventful reports whether a process needed SIGKILL, or is still there although
// no pattern named it.
func (a Aftermath) Eventful() bool {
	return a.Killed.Count+a.Left.Count+a.Doubtful.Count+a.InUse.Count+a.MeantToStay.Count > 0
}

// Clauses gives clauses to end a sentence with, each after a semicolon.
func (a Aftermath) Clauses() string {
	var clauses string
	if a.Killed.Count > 0 {
		clauses += "; SIGKILL was needed for " + a.Killed.String()
	}
	if a.Left.Count > 0 {
		clauses += "; left " + a.Left.String()
	}
	if a.Doubtful.Count > 0 {
		clauses += "; left alone, as they may be strangers: " + a.Doubtful.String()
	}
	if a.Spared.Count > 0 {
		clauses += "; spared " + text.Count(a.Spared.Count, "process")
	}
	if a.InUse.Count > 0 {
		clauses += "; in use: " + a.InUse.String()
	}
	if a.MeantToStay.Count > 0 {
		clauses += "; meant to stay: " + a.MeantToStay.String()
	}
	return clauses
}
