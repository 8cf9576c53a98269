package hosts

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func (s *session) wantJob(what string, is func(part) bool) part {
	s.t.Helper()
	jobs := s.jobsShown()
	at := slices.IndexFunc(jobs, is)
	if at < 0 {
		s.t.Fatalf("ps does not show %s:\n%s", what, s.run(testbed.Diewith(), "ps", "--tree"))
	}
	return jobs[at]
}

func TestAnUnwrappedHostsServersAreShownAndCanBeEndedAlone(t *testing.T) {
	agents := map[string]string{claude.name: "Claude Code", codex.name: "Codex daemon", gemini.name: "Gemini CLI", openCode.name: "OpenCode"}
	withEachHost(t, func(s *session) {
		s.addServer("docs", s.leakyServer("docs")...)
		s.addServer("search", s.leakyServer("search")...)
		c, agent := s.interact(), agents[s.name]
		c.startDevServer()
		s.wantJob("the dev server", func(job part) bool {
			return strings.HasPrefix(job.Name, agent+":") && job.Label == "npm run dev" && slices.Contains(job.Own.Ports, 5173)
		})
		s.wantJob("the server search", func(job part) bool { return job.Name == agent+": search" })
		docs := s.bed.Pin(s.wantJob("the server docs", func(job part) bool { return job.Name == agent+": docs" }).PID)
		s.t.Log("\n" + s.run(testbed.Diewith(), "ps", "--tree"))

		s.run(testbed.Diewith(), "stop", "--yes", "--port", firstPort, strconv.Itoa(docs.PID))
		if said := c.shell("echo $((6*7))"); answers(firstPort) || !docs.Gone() || !strings.Contains(said, "42") {
			s.t.Errorf("the port answers: %t; docs has gone: %t; the host's shell said %q", answers(firstPort), docs.Gone(), said)
		}
		s.wantJob("the other server", func(job part) bool { return job.Name == agent+": search" })
	})
}

func TestNeovimsLanguageServerIsShownAndCanBeEndedAlone(t *testing.T) {
	testbed.RequireTool(t, "nvim")
	withHost(t, claude, func(s *session) {
		s.write("language.js", `process.stdin.once("data", (request) => {
			const answer = JSON.stringify({ jsonrpc: "2.0", id: Number(/"id":(\d+)/.exec(request)[1]), result: { capabilities: {} } });
			process.stdout.write("Content-Length: " + answer.length + "\r\n\r\n" + answer);
		})`)
		screen := s.bed.StartTmux(100, 24, "nvim", "--clean", "-c",
			`lua vim.lsp.start_client({cmd = {"node", "language.js"}, on_init = function() print("it is ready") end})`)
		screen.See("it is ready")
		server := s.bed.Pin(s.wantJob("the server", func(job part) bool { return job.Name == "Neovim: " && job.Label == "node language.js" }).PID)
		s.run(testbed.Diewith(), "stop", "--yes", strconv.Itoa(server.PID))
		screen.Press("Escape", ":echo 6*7 . ' is the answer'", "Enter")
		screen.See("42 is the answer")
		if !server.Gone() {
			t.Error("the server is still running")
		}
	})
}

// startWatcher returns once the watcher has begun. It runs until the test ends.
func (s *session) startWatcher() *testbed.Process {
	s.t.Helper()
	watcher := s.bed.Start(testbed.Diewith(), "orphans", "--watch", "--after", "2s")
	watcher.ExpectStdout("watching")
	return watcher
}

func TestTheWatcherEndsWhatAKilledHostLeaves(t *testing.T) {
	for _, h := range []host{claude, openCode} {
		t.Run(h.name, func(t *testing.T) {
			withHost(t, h, func(s *session) {
				s.addServer("docs", s.leakyServer("docs")...)
				watcher, c := s.startWatcher(), s.interact()
				c.startDevServer()
				dev := s.bed.Pin(s.wantJob("the dev server", func(job part) bool { return job.Label == "npm run dev" }).PID)
				server := s.bed.Pin(s.wantJob("the server", func(job part) bool { return strings.HasSuffix(job.Name, ": docs") }).PID)
				s.bed.Pin(server.PPID).Signal(syscall.SIGKILL)
				server.AwaitGone()
				dev.AwaitGone()
				said := watcher.ExpectStdout("which has exited")
				if history := s.run(testbed.Diewith(), "orphans", "--history"); answers(firstPort) || !strings.Contains(history, "5173") {
					t.Errorf("the watcher said:\n%s\nand its history is:\n%s", said, history)
				}
			})
		})
	}
}

func TestTheWatcherKeepsCodexsJobsWhileItsDaemonLives(t *testing.T) {
	withHost(t, codex, func(s *session) {
		s.addServer("docs", s.leakyServer("docs")...)
		watcher, c := s.startWatcher(), s.interact()
		c.startDevServer()
		server := s.bed.Pin(s.wantJob("the server", func(job part) bool { return strings.HasSuffix(job.Name, ": docs") }).PID)
		var agents []part
		s.decode(&agents, "ps", "--json", "--all")
		s.bed.Pin(agents[slices.IndexFunc(agents, func(agent part) bool { return agent.Name == "Codex" })].PID).SignalGroup(syscall.SIGKILL)
		c.screen.See("it has exited")

		// That the watcher ends a later leftover shows that it has had the time.
		s.bed.Start(testbed.Shell(`CLAUDECODE=1 CLAUDE_PID=$$ "$@" </dev/null >log 2>&1 &`, testbed.Act("hold")...)...)
		if said := watcher.ExpectStdout("ended actor"); strings.Count(said, "ended") != 1 || server.Gone() || !answers(firstPort) {
			t.Errorf("the watcher said:\n%s", said)
		}
	})
}
