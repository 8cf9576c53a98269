package ending

import (
	"fmt"

	"github.com/diewith/diewith/internal/format/text"
)

// What names the target for a person.
func (s *Step) What() string {
	var name string
	if s.Run != nil {
		name = s.Run.Name
		if s.Run.Scope != "" {
			name += " in " + s.Run.Scope
		}
	}
	switch {
	case s.Kind == Run && s.Run == nil:
		name = "the run " + s.RunID
	case s.Kind == Run:
		name = fmt.Sprintf("%s (%s, pid %d)", name, s.Run.State, s.Run.Spawn.Command.PID)
	case s.Kind == Leftover:
		name = s.Processes[0].Describe()
	case s.Run != nil:
		name = fmt.Sprintf("the job %s (pid %d) in %s", s.Processes[0].Name, s.Processes[0].PID, name)
	default:
		name = fmt.Sprintf("the job %s (pid %d)", s.Processes[0].Name, s.Processes[0].PID)
	}
	return text.Printable(name)
}

// String says in one printable line what would become of the target, or after CarryOut
// what did.
func (s *Step) String() string {
	verb := "would end"
	if s.carriedOut {
		verb = "ended"
	}
	line := fmt.Sprintf("%s %s: %s", verb, s.What(), text.Count(s.Ended.Count, "process"))
	switch {
	case s.Gone:
		return s.What() + " had already gone"
	case s.Kind == Run && s.Run.Sleep != nil && s.Run.Sleep.Asleep && s.Ended.Count == 0:
		line = fmt.Sprintf("%s %s, whose server was asleep", verb, s.Run.Name)
	}
	return text.Printable(line + s.Stays())
}

// Stays gives clauses to end a sentence with, each after a semicolon: what needed SIGKILL,
// and what stays with the reason. They hold untrusted text.
func (s *Step) Stays() string {
	clauses := s.Clauses()
	if s.Unnamed.Count > 0 {
		clauses += "; left alone, as they were not named: " + s.Unnamed.String()
	}
	if s.Ancestors.Count > 0 {
		clauses += "; left alone, as this " + s.caller + " descends from them: " + s.Ancestors.String()
	}
	if s.Unsure.Count > 0 {
		clauses += "; cannot be sure whether these were its daemons, as they hide their environment, so left them: " + s.Unsure.String()
	}
	return clauses
}
