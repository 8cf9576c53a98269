package tree

import (
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/text"
)

// Names is a count of processes that names the first few.
type Names struct {
	Count int
	First []string
}

// NamesOf names members.
func NamesOf(members []*Member) Names {
	var names Names
	for _, member := range members {
		names.add(member.String())
	}
	return names
}

func (n *Names) hasRoom() bool { return n.Count < 10 }

func (n *Names) add(name string) {
	if n.hasRoom() {
		n.First = append(n.First, name)
	}
	n.Count++
}

// String lists the names, and says how many more there are.
func (n *Names) String() string {
	list := strings.Join(n.First, ", ")
	if more := n.Count - len(n.First); more > 0 {
		list += " and " + strconv.Itoa(more) + " more"
	}
	return list
}

// Aftermath is what there is to say about a tree that has been ended.
type Aftermath struct {
	// Killed needed SIGKILL, and Left outlived it or could not be signalled.
	Killed, Left Names
	// Doubtful were left alone, as they may be strangers.
	Doubtful Names
	Spared   int
}

// Eventful reports whether a process needed SIGKILL or was left unasked.
func (a Aftermath) Eventful() bool { return a.Killed.Count+a.Left.Count+a.Doubtful.Count > 0 }

// String gives clauses to end a sentence with, each after a semicolon.
func (a Aftermath) String() string {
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
	if a.Spared > 0 {
		clauses += "; spared " + text.Count(a.Spared)
	}
	return clauses
}
