package jobs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/end/jobs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// row is a process that was born in the order of its PID.
func row(pid, parent, group, session int) proc.Info {
	return proc.Info{Identity: proc.Identity{PID: pid, Birth: proc.Birth(pid) << 32}, PPID: parent, PGID: group, SID: session}
}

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
		{"parents that form a loop", []proc.Info{command, loopA, loopB}, "10 (20 21)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for range 5 {
				run := jobs.Split(c.rows, command.Identity)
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
	run := jobs.Split([]proc.Info{command, row(11, 10, 9, 2), shell, server, worker}, command.Identity)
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
