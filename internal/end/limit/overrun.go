package limit

import (
	"fmt"
	"strings"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Overrun says what is being ended for a limit.
type Overrun struct {
	// PID is the job's first process, or the command.
	PID int
	// WholeRun says that it is the command, and so the run ends.
	WholeRun bool
	Why      Why

	args   []string
	passed resource
	// held is what the job or the command holds, and total what the run does.
	held, total, limit uint64
}

// commandLine returns the name alone of a process that hides its arguments.
func commandLine(process proc.Info) []string {
	args, _ := proc.Args(process.PID)
	for len(args) > 0 && args[len(args)-1] == "" { // a rewritten title is padded
		args = args[:len(args)-1]
	}
	if len(args) == 0 {
		return []string{process.Name}
	}
	return text.HideSecretArgs(args)
}

// String is a clause for people. It holds untrusted text.
func (o Overrun) String() string {
	const longest = 240
	line := strings.Join(o.args, " ")
	if script, found := agents.ShellScript(o.args); found && agents.WithoutPreamble(script) != strings.TrimSpace(script) {
		line = agents.WithoutPreamble(script)
	}
	if runes := []rune(line); len(runes) > longest {
		line = string(runes[:longest/2]) + " ... " + string(runes[len(runes)-longest/2:])
	}
	_, total := o.passed.spell(o.total)
	limit, _ := o.passed.spell(o.limit)
	_, held := o.passed.spell(o.held)
	what := map[Why]string{
		Grew:    "ended job %d, which had grown the most lately and held %s: %s",
		Largest: "ended job %d, which was the largest and held %s: %s",
	}[o.Why]
	if o.WholeRun {
		what = "the command itself (%d) " + map[Why]string{
			Grew:     "is what grew, and held %s: %s",
			TooLarge: "held %s, so ending its jobs would not do: %s",
			Outran:   "started jobs faster than they could be ended, and held %s with them: %s",
		}[o.Why]
	}
	return fmt.Sprintf("the run held %s, over --%s %s; "+what, total, o.passed.reason(), limit, o.PID, held, line)
}

// Entry is the "limit" event.
func (o Overrun) Entry() eventlog.Entry {
	target := "job"
	if o.WholeRun {
		target = "command"
	}
	return eventlog.Entry{Event: "limit", PID: o.PID, Message: o.String(), Vital: true, Fields: []eventlog.Field{
		eventlog.With("reason", string(o.passed.reason())), eventlog.With("target", target), eventlog.With("why", string(o.Why)),
		eventlog.With("command", o.args),
		eventlog.With("held", o.held), eventlog.With("total", o.total), eventlog.With("limit", o.limit),
	}}
}
