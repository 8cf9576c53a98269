package limit

import (
	"fmt"
	"strings"

	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Overrun says what is being ended for a limit.
type Overrun struct {
	// PID is the job's first process, or the command.
	PID int
	// WholeRun says that it is the command, and so the run ends.
	WholeRun bool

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
	return args
}

// String is a clause for people. It holds untrusted text.
func (o Overrun) String() string {
	line := []rune(strings.TrimSpace(strings.Join(o.args, " ")))
	// An agent's shell command begins with the agent's own set-up, and ends with the work.
	const kept = 120
	if len(line) > 2*kept {
		line = []rune(string(line[:kept]) + " ... " + string(line[len(line)-kept:]))
	}
	_, total := o.passed.spell(o.total)
	limit, _ := o.passed.spell(o.limit)
	_, held := o.passed.spell(o.held)
	what := "ended job %d, which held %s: %s"
	if o.WholeRun {
		what = "the command itself (%d) held %s: %s"
	}
	return fmt.Sprintf("the run held %s, over --%s %s; "+what, total, o.passed.reason(), limit, o.PID, held, string(line))
}

// Entry is the "limit" event.
func (o Overrun) Entry() eventlog.Entry {
	target := "job"
	if o.WholeRun {
		target = "command"
	}
	return eventlog.Entry{Event: "limit", PID: o.PID, Message: o.String(), Vital: true, Fields: []eventlog.Field{
		eventlog.String("reason", string(o.passed.reason())), eventlog.String("target", target), eventlog.Strings("command", o.args),
		eventlog.Uint("held", o.held), eventlog.Uint("total", o.total), eventlog.Uint("limit", o.limit),
	}}
}
