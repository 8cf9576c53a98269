package orphans

import (
	"os"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// question is a command that is waiting for an answer on a terminal.
type question struct {
	*testbed.Process
	bed      bed
	keyboard *os.File
}

func (b bed) ask(args string) question {
	b.t.Helper()
	terminal, cmd := b.terminal(), b.Command(command(args)...)
	cmd.Stdin = terminal.near
	p := b.StartCommand(cmd)
	p.ExpectStderr("? [y/N] ")
	return question{p, b, terminal.far}
}

func (q question) answer(reply string) testbed.Result {
	q.bed.t.Helper()
	_, err := q.keyboard.WriteString(reply + "\n")
	q.bed.Check(err)
	return q.Finish()
}

func TestEndShowsTheListAndTakesOnlyYes(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon()
		const endOfFile = "\x04"
		for _, reply := range []string{"", "n", "yesterday", endOfFile} {
			b.wantExit(b.ask("--end").answer(reply), 1, itoa(s.PID), "no reader", "End 1 tree (1 process, ", "nothing was ended")
			b.wantAlive(s)
		}
		result := b.ask("--end --json").answer(" Y")
		b.wantExit(result, 0)
		if !b.parse(result.Stdout)[0].Ended {
			t.Errorf("it printed %s", result.Stdout)
		}
		b.wantGone(s)
	})
}

func TestEndWithNoTerminalEndsNothing(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.abandon()
		p := b.Start(command("--end")...)
		_, _ = p.Stdin.WriteString("y\n") // it may have exited already
		b.wantExit(p.Finish(), 2, itoa(s.PID), "nothing was ended", "--yes")
		b.wantAlive(s)
	})
}

func TestOnlyWhatWasShownAndIsStillAbandonedIsEnded(t *testing.T) {
	isolated(t, func(b bed) {
		l := b.listenTCP()
		wanted := b.start(server{in: b.input().broken(), out: b.output().broken(), holds: []*os.File{l.file}})
		shown := b.abandon()
		asking := b.ask("--end")
		b.dial(l)
		late := b.abandon()
		b.wantExit(asking.answer("yes"), 0, "leaving out 1 tree")
		b.wantGone(shown)
		b.wantAlive(wanted, late)
	})
}
