package hosts

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

const firstPort, secondPort = "5173", "5174"

func answers(port string) bool {
	connection, err := net.Dial("tcp", "127.0.0.1:"+port)
	return err == nil && connection.Close() == nil
}

// workplace is an agent that has started two Vite servers and a busy loop.
type workplace struct {
	*session
	agent  *conversation
	screen *testbed.Tmux
	loop   testbed.Pinned
}

// startWork has the agent start the first server by firstServer.
func startWork(s *session, firstServer object, launcher ...string) workplace {
	testbed.RequireTool(s.t, "tmux")
	s.writeProject()
	s.bed.Env = append(s.bed.Env, "npm_config_update_notifier=false")
	w := workplace{session: s, agent: s.converse(launcher...)}
	w.agent.use(toolUse{name: s.shellTool, arguments: firstServer})
	w.agent.shell("npm run dev -- --port " + secondPort + " >second.log 2>&1 &")
	s.bed.Eventually("both servers listen", func() bool { return answers(firstPort) && answers(secondPort) })
	pid, err := strconv.Atoi(strings.TrimSpace(w.agent.shell("while :; do :; done & echo $!")))
	s.bed.Check(err)
	w.loop, w.screen = s.bed.Pin(pid), s.bed.StartTmux(80, 24, testbed.Diewith(), "ps", "--live")
	return w
}

func (w workplace) wantEachSeen() {
	w.t.Helper()
	for _, row := range []string{` +\d+ +` + firstPort + ` .* npm run dev`, ` +\d+ +` + secondPort + ` .* npm run dev`, ` +` + strconv.Itoa(w.loop.PID) + ` +- +[1-9]\d*% .* while`} {
		w.screen.Await("job"+row, regexp.MustCompile("job"+row).MatchString)
	}
}

func (w workplace) endLoopOnScreen() {
	w.t.Helper()
	w.screen.Press("/", "while", "Enter", "x")
	w.screen.See("1 process will go", strconv.Itoa(w.loop.PID))
	w.screen.Press("y")
	w.screen.See("Ended the")
}

// want takes which servers still run. The loop must be gone, and the agent must go on.
func (w workplace) want(first, second bool) {
	w.t.Helper()
	if got := [3]bool{answers(firstPort), answers(secondPort), !w.loop.Gone()}; got != [3]bool{first, second, false} {
		w.t.Fatalf("the first server, the second and the loop are running: %v", got)
	}
	if said := w.agent.shell("echo $((6*7))"); !strings.Contains(said, "42") {
		w.t.Fatalf("the agent's shell said %q", said)
	}
}

func TestWhatAWrappedAgentLeftRunningIsSeenAndEndedPieceByPiece(t *testing.T) {
	withHost(t, claude, func(s *session) {
		// The agent remains the parent of a command that it runs in the background itself.
		w := startWork(s, object{"command": "npm run dev", "run_in_background": true}, testbed.Diewith(), "--")
		w.wantEachSeen()
		tree := s.run(testbed.Diewith(), "ps", "--tree")
		if !regexp.MustCompile(`(?s)job [^\n]* ` + firstPort + ` .*job [^\n]* ` + secondPort + ` .*1 run, 3 jobs`).MatchString(tree) {
			t.Errorf("ps --tree says:\n%s", tree)
		}
		w.endLoopOnScreen()
		w.want(true, true)
		s.run(testbed.Diewith(), "stop", "--only", "--port", firstPort)
		w.want(false, true)
		if said := w.agent.shell(testbed.Diewith() + " stop --port " + secondPort); !strings.Contains(said, "ended the job npm run dev") {
			t.Errorf("the agent's own stop said %q", said)
		}
		w.want(false, false)
		s.bed.WantExit(w.agent.end(), 0)
	})
}

func TestWhatAnUnwrappedAgentLeftRunningIsSeenAndEndedPieceByPiece(t *testing.T) {
	withHost(t, claude, func(s *session) {
		w := startWork(s, object{"command": "npm run dev >first.log 2>&1 &"})
		w.wantEachSeen()
		w.screen.See("Claude Code")
		w.endLoopOnScreen()
		w.want(true, true)
		s.run(testbed.Diewith(), "orphans", "--port", firstPort, "--end", "--yes")
		w.want(false, true)
		w.screen.Press("Escape")
		w.screen.See("1 agent, 1 job:")
		w.screen.Press("End", "x")
		w.screen.See("npm run dev", "vite", "will go")
		w.screen.Press("y")
		w.screen.See("1 agent:")
		w.want(false, false)
		s.bed.WantExit(w.agent.end(), 0)
	})
}
