package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// The environments are those that Claude Code 2.1.358 gives.
const (
	claudeJob    = "CLAUDECODE=1 AI_AGENT=claude-code_agent CLAUDE_PID=10 CLAUDE_CODE_SESSION_ID=one"
	claudeHook   = "CLAUDECODE=1 AI_AGENT=claude-code_harness CLAUDE_PID=10 CLAUDE_CODE_SESSION_ID=one"
	claudeServer = "CLAUDECODE=1 AI_AGENT=claude-code_harness CLAUDE_CODE_SESSION_ID=one CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS=one"
)

// seenAs makes a process of a run whose keeper is 2 and whose command is 10.
func seenAs(pid, parent, session int, args, env string) sighting {
	return sighting{
		Info: proc.Info{Identity: proc.Identity{PID: pid, Birth: proc.Birth(pid)}, PPID: parent, PGID: session, SID: session},
		args: strings.Split(args, "|"), env: strings.Fields(env), isCommand: pid == 10,
	}
}

func staying(agent, inherited string, seen ...sighting) (pids []int) {
	for id := range lookUp(agent).chooseStaying(seen, strings.Fields(inherited)) {
		pids = append(pids, id.PID)
	}
	slices.Sort(pids)
	return pids
}

func TestWhatAnAgentDetachesStaysAndItsJobsAndServersDoNot(t *testing.T) {
	hiddenHook, hiddenJob := seenAs(20, 2, 20, "/bin/sh|-c|notify", ""), seenAs(30, 2, 30, "/bin/zsh|-c|serve", "")
	hiddenHook.fed = true
	for _, c := range []struct {
		name, agent, inherited string
		seen                   []sighting
		want                   []int
	}{
		{"jobs and servers", "claude", "", []sighting{seenAs(20, 2, 19, "vite", claudeJob), seenAs(21, 2, 1, "server", claudeServer), seenAs(22, 21, 22, "chrome", claudeServer)}, nil},
		{"a job with no environment", "claude", "", []sighting{seenAs(20, 2, 20, "redis-server", "")}, nil},
		{"a hook, its child and its orphan", "claude", "", []sighting{seenAs(20, 2, 20, "sh", claudeHook), seenAs(21, 20, 21, "npm", ""), seenAs(22, 2, 20, "curl", "")}, []int{20, 21, 22}},
		{"hidden environments", "claude", "", []sighting{hiddenHook, hiddenJob}, []int{20}},
		{"the daemon and its sessions", "claude", "", []sighting{seenAs(20, 2, 20, "claude|daemon|run", ""), seenAs(21, 20, 21, "claude", ""), seenAs(22, 21, 22, "vite", claudeJob)}, []int{20, 21, 22}},
		{"an agent that a job has started", "claude", "", []sighting{seenAs(20, 2, 20, "claude|--print", claudeJob)}, nil},
		{"a run that a hook has started", "claude", claudeHook, []sighting{seenAs(10, 2, 1, "sh|wrapper", claudeHook), seenAs(11, 10, 1, "claude", claudeHook)}, nil},
		{"a server that has inherited a PID", "claude", "", []sighting{seenAs(20, 2, 1, "server", claudeServer+" CLAUDE_PID=5")}, nil},
		{"the command is the daemon", "claude", "", []sighting{seenAs(10, 2, 1, "claude|daemon|run", ""), seenAs(11, 10, 11, "vite", claudeJob)}, nil},
		{"another agent's hook", "gemini", "", []sighting{seenAs(20, 2, 20, "sh", claudeHook)}, nil},
		{"an update", "gemini", "", []sighting{seenAs(20, 2, 20, "/bin/sh|-c|npm install -g @google/gemini-cli@0.73.0", ""), seenAs(21, 20, 20, "npm", "")}, []int{20, 21}},
		{"another install", "gemini", "", []sighting{seenAs(20, 2, 20, "npm install left-pad", "GEMINI_CLI=1")}, nil},
		{"Gemini's hook and server", "gemini", "", []sighting{seenAs(20, 2, 20, "sh", "GEMINI_PROJECT_DIR=/p"), seenAs(21, 2, 1, "server", "GEMINI_CLI=1")}, []int{20}},
		{"Codex's daemon", "codex", "", []sighting{
			seenAs(10, 2, 1, "sh|wrapper", ""), seenAs(11, 10, 1, "codex", ""), seenAs(20, 11, 20, "codex|app-server|--managed-daemon", ""),
			seenAs(21, 20, 21, "bash", "CODEX_THREAD_ID=1"), seenAs(23, 2, 22, "vite", "CODEX_THREAD_ID=1"),
		}, []int{20, 21, 23}},
		{"Codex with no daemon", "codex", "", []sighting{seenAs(23, 2, 22, "vite", "CODEX_THREAD_ID=1")}, nil},
	} {
		if got := staying(c.agent, c.inherited, c.seen...); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v stay, want %v", c.name, got, c.want)
		}
	}
}

func TestJobsStayWhileTheirSessionIsInTheBackground(t *testing.T) {
	home := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(home, ".claude", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	want := func(when string, pids ...int) {
		t.Helper()
		got := staying("claude", "", seenAs(20, 2, 20, "vite", claudeJob+" HOME="+home), seenAs(21, 2, 1, "server", claudeServer+" HOME="+home))
		if !slices.Equal(got, pids) {
			t.Errorf("%s, %v stay; want %v", when, got, pids)
		}
	}
	write("jobs/other/state.json", `{"movedFromSessionId": "someone"}`)
	want("when another session has moved")
	state := write("jobs/two/state.json", `{"movedFromSessionId": "one"}`)
	want("while the session is moving", 20)
	if err := os.Chtimes(state, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	want("when the session has ended")
	write(fmt.Sprintf("sessions/%d.json", os.Getpid()), `{"jobId":"two"}`)
	want("while the session runs", 20)
}

func TestNothingStaysForACommandThatIsNoAgent(t *testing.T) {
	self, err := proc.Read(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	if got := MeantToStay("", proc.Identity{}, []proc.Info{self}); got != nil {
		t.Errorf("got %v", got)
	}
}
