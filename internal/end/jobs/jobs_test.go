package jobs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/end/agents"
	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// row is a process that was born in the order of its PID.
func row(pid, parent, group, session int) proc.Info {
	return proc.Info{Identity: proc.Identity{PID: pid, Birth: proc.Birth(pid) << 32}, PPID: parent, PGID: group, SID: session}
}

// named gives a row the command line that byName goes by.
func named(line string, p proc.Info) proc.Info {
	p.Name = line
	return p
}

// byName has the facts in each row's name. "-bash" is interactive, and a parent talks to
// a child with the flag --stdio.
type byName struct{}

func (byName) Identify(p proc.Info) agents.Match { return agents.Identify(strings.Fields(p.Name)) }
func (byName) IsInteractive(p proc.Info) bool    { return p.Name == "-bash" }
func (byName) TalksTo(_, child proc.Info) bool   { return strings.HasSuffix(child.Name, "--stdio") }

// The command is in a group that it does not lead, under the keeper 2.
var command = row(10, 2, 9, 2)

// draw gives a job's own PIDs, then each nested job in brackets.
func draw(job *jobs.Job) string {
	var words []string
	for _, p := range job.Own {
		words = append(words, fmt.Sprint(p.PID))
	}
	for _, nested := range job.Jobs {
		words = append(words, "("+draw(nested)+")")
	}
	return strings.Join(words, " ")
}

func TestSplit(t *testing.T) {
	zombie := row(20, 10, 20, 20)
	zombie.Zombie = true
	stranger := row(10, 2, 9, 2)
	stranger.Birth = 50 << 32
	loopA, loopB := row(20, 21, 9, 2), row(21, 20, 9, 2)
	loopB.Birth = loopA.Birth
	for _, c := range []struct {
		name string
		rows []proc.Info
		want string
	}{
		{"nothing", nil, ""},
		{"helpers in the command's group", []proc.Info{command, row(11, 10, 9, 2), row(12, 11, 9, 2)}, "10 11 12"},
		{"a command that leads a session is no job", []proc.Info{row(10, 2, 10, 10), row(11, 10, 10, 10)}, "10 11"},
		{"an agent's shell commands", []proc.Info{command, row(20, 10, 20, 20), row(21, 20, 20, 20), row(30, 10, 30, 30)}, "10 (20 21) (30)"},
		{"a group of its own", []proc.Info{command, row(20, 10, 20, 2), row(21, 20, 20, 2)}, "10 (20 21)"},
		{"a browser inside its server", []proc.Info{command, row(20, 10, 20, 20), row(21, 20, 21, 21), row(22, 21, 21, 21)}, "10 (20 (21 22))"},
		{"a lost parent", []proc.Info{command, row(21, 2, 9, 2), row(22, 21, 9, 2)}, "10 (21 22)"},
		{"two servers left by one shell", []proc.Info{command, row(21, 1, 20, 20), row(22, 1, 20, 20), row(23, 21, 20, 20)}, "10 (21 23) (22)"},
		{"two servers adopted inside the run", []proc.Info{command, row(21, 10, 20, 20), row(22, 10, 20, 20)}, "10 (21) (22)"},
		{"a pipeline", []proc.Info{command, row(20, 10, 20, 2), row(21, 10, 20, 2), row(30, 10, 30, 2)}, "10 (20 21) (30)"},
		{"a pipeline whose first stage has exited", []proc.Info{command, row(21, 10, 20, 2), row(22, 10, 20, 2)}, "10 (21 22)"},
		{"the command has exited", []proc.Info{row(11, 2, 9, 2), row(12, 2, 9, 2)}, "(11) (12)"},
		{"a zombie", []proc.Info{command, zombie}, "10"},
		{"the command's PID was reused", []proc.Info{stranger, row(11, 10, 9, 2)}, "(11) (10)"},
		{"an agent's server", []proc.Info{named("claude", command), named("npx --stdio", row(11, 10, 9, 2)), row(12, 11, 9, 2), row(13, 10, 9, 2)}, "10 13 (11 12)"},
		{"a server's own helper", []proc.Info{named("claude", command), named("a --stdio", row(11, 10, 9, 2)), named("b --stdio", row(12, 11, 9, 2))}, "10 (11 12)"},
		{"another command's helper", []proc.Info{named("vite", command), named("esbuild --stdio", row(11, 10, 9, 2))}, "10 11"},
		{"an agent behind a script", []proc.Info{command, named("gemini", row(11, 10, 9, 2)), named("a --stdio", row(12, 11, 9, 2))}, "10 11 (12)"},
		{"an editor's helper", []proc.Info{named("nvim", command), named("nvim --embed --stdio", row(11, 10, 11, 11)), named("a --stdio", row(12, 11, 11, 11))}, "10 11 (12)"},
		{"parents that form a loop", []proc.Info{command, loopA, loopB}, "10 (20 21)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for range 5 {
				run := jobs.SplitRun(c.rows, command.Identity, byName{})
				if got := draw(&run.Job); got != c.want {
					t.Fatalf("got %q, want %q", got, c.want)
				}
				random.Shuffle(len(c.rows), func(i, j int) { c.rows[i], c.rows[j] = c.rows[j], c.rows[i] })
			}
		})
	}
}

func TestAProcessBelongsToTheInnermostJob(t *testing.T) {
	shell, server, worker := row(20, 10, 20, 20), row(21, 20, 21, 20), row(22, 21, 21, 20)
	run := jobs.SplitRun([]proc.Info{command, row(11, 10, 9, 2), shell, server, worker}, command.Identity, byName{})
	job := run.Innermost(worker.PID)
	if job.Root != server || job.IsCommand() || job.Parent != run.Innermost(shell.PID) {
		t.Errorf("the worker is in %q, want the server's job inside the shell's", draw(job))
	}
	if got, want := job.Parent.All(), []proc.Info{shell, server, worker}; !slices.Equal(got, want) {
		t.Errorf("the shell's job holds %v, want %v", got, want)
	}
	if helper := run.Innermost(11); !helper.IsCommand() || helper.Root != command {
		t.Errorf("a helper is in %q, want the command itself", draw(helper))
	}
	if run.Innermost(99) != nil {
		t.Error("a stranger is in a job")
	}
}

func TestAServerIsMarkedAsOne(t *testing.T) {
	rows := []proc.Info{named("codex", command), named("a --stdio", row(11, 10, 9, 2)), named("b --stdio", row(12, 10, 12, 2)), row(13, 10, 13, 13)}
	run := jobs.SplitRun(rows, command.Identity, byName{})
	for pid, want := range map[int][2]bool{11: {true, true}, 12: {true, false}, 13: {}} {
		if job := run.Innermost(pid); [2]bool{job.Stdio, job.SharesGroup} != want {
			t.Errorf("%d is in %+v; want Stdio and SharesGroup to be %v", pid, job, want)
		}
	}
}

func TestNamingAProcessMeansItsJobButNoWorkplaceAboveIt(t *testing.T) {
	machine := jobs.SplitAll([]proc.Info{
		row(1, 0, 1, 1),
		// A terminal: npm run dev | tee; a script that starts a server and an agent.
		named("-bash", row(10, 1, 10, 10)), row(11, 10, 11, 10), row(12, 10, 11, 10), row(13, 11, 11, 10), row(14, 13, 11, 10), row(15, 10, 10, 10),
		row(20, 10, 20, 10), row(21, 20, 20, 10), named("node codex", row(22, 20, 20, 10)), named("codex", row(23, 22, 20, 10)),
		// The agent's server, a child in its group, and a shell job.
		named("npx --stdio", row(24, 23, 20, 10)), row(25, 24, 20, 10), row(26, 23, 20, 10), row(27, 26, 20, 10), row(28, 23, 28, 28), row(29, 28, 28, 28),
		// A desktop, with a window, that starts all in its own group. A leftover.
		named("window", row(30, 1, 30, 30)), row(31, 30, 30, 30), row(32, 31, 30, 30),
		row(41, 1, 40, 40), row(42, 41, 40, 40), row(43, 1, 40, 40),
	}, byName{})
	for pid, want := range map[int]string{
		14: "[11 13 14 12]", 12: "[11 13 14 12]", 15: "[15]", 21: "[21]", 25: "[24 25]", 27: "[26 27]", 29: "[28 29]",
		23: "[22 23 26 27 24 25 28 29]", 32: "[31 32]", 30: "[30 31 32]", 42: "[41 42]", 99: "[]",
	} {
		var got []int
		for _, p := range machine.Around(pid, func(p proc.Info) bool { return p.Name == "window" }) {
			got = append(got, p.PID)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%d means %v, want %s", pid, got, want)
		}
	}
	if got := [3]string{machine.Workplace(10), machine.Workplace(23), machine.Workplace(26)}; got != [3]string{"an interactive shell", "Codex", ""} {
		t.Errorf("the shell, the agent and its child are %q", got)
	}
}

func TestADeepChainIsAskedAboutOnce(t *testing.T) {
	const depth = 10000
	chain, asked := make([]proc.Info, depth), 0
	for i := range chain {
		chain[i] = row(i+1, i, 1, 1)
	}
	got := jobs.SplitAll(chain, byName{}).Around(depth, func(proc.Info) bool { asked++; return false })
	if len(got) != depth || asked > depth {
		t.Errorf("got %d processes, after %d questions", len(got), asked)
	}
}
