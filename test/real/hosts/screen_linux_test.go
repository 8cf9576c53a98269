package hosts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// interact is converse for a host that a person has typed into a shell, in tmux.
func (s *session) interact(launcher ...string) *conversation {
	s.t.Helper()
	testbed.RequireTool(s.t, "tmux")
	// Claude Code's daemon uses this directory, whatever HOME is.
	sockets := fmt.Sprint("/tmp/cc-daemon-", os.Getuid())
	s.bed.Check(os.MkdirAll(sockets, 0o700))
	s.bed.Check(syscall.Mount("none", sockets, "tmpfs", 0, "mode=700"))
	s.bed.Env = append(s.bed.Env, "LANG=C.UTF-8", "npm_config_update_notifier=false")
	c := &conversation{screen: s.bed.StartTmux(120, 40, "bash", "--norc"), session: s}
	s.t.Cleanup(s.endAllButTmux)
	// With a flag that sets a server's option, Codex would not use its daemon.
	servers := s.servers
	if s.name == codex.name {
		s.servers = nil
	}
	c.screen.Press(testbed.Quote(s.commandLine(launcher, s.interactive)...)+`; echo "it has exited with $?"`, "Enter")
	s.servers = servers
	c.awaitTurn()
	return c
}

// endAllButTmux ends the daemons that hosts leave on purpose. The test is alone in its PID namespace.
func (s *session) endAllButTmux() {
	s.bed.Eventually("the hosts' processes are gone", func() bool {
		table, err := proc.Table()
		s.bed.Check(err)
		left := slices.DeleteFunc(table, func(p proc.Info) bool { return p.Zombie || p.PID <= os.Getpid() || strings.HasPrefix(p.Name, "tmux") })
		left = slices.DeleteFunc(left, func(p proc.Info) bool {
			return p.Name == "bash" && p.SID == p.PID && s.bed.Pin(p.PPID).Name == "tmux: server"
		})
		for _, process := range left {
			s.bed.Known(process).Signal(syscall.SIGKILL)
		}
		return len(left) == 0
	})
}

// leave has the model finish its turn, and types the host's command to exit.
func (c *conversation) leave() {
	c.session.t.Helper()
	c.answer <- nil
	c.screen.See("done")
	c.typeLine(c.session.quit)
}

// typeLine waits between the text and Enter, which a host would otherwise take for a paste.
func (c *conversation) typeLine(line string) {
	c.session.t.Helper()
	c.screen.Press("-l", line)
	c.screen.See(line)
	c.screen.Press("End")
	c.screen.Press("Enter")
}

// writeProject links Vite into the project, as a login shell resets PATH.
func (s *session) writeProject() {
	s.write("package.json", `{"scripts": {"dev": "vite --host 127.0.0.1 --strictPort"}}`)
	s.bed.Check(os.MkdirAll(filepath.Join(s.bed.Dir, "node_modules/.bin"), 0o700))
	s.bed.Check(os.Symlink(filepath.Join(s.here, "node_modules/.bin/vite"), filepath.Join(s.bed.Dir, "node_modules/.bin/vite")))
}

// startDevServer has the host start Vite in its own way to keep a command running.
func (c *conversation) startDevServer() {
	s := c.session
	s.t.Helper()
	s.writeProject()
	c.use(toolUse{name: s.shellTool, arguments: map[string]object{
		claude.name:   {"command": "npm run dev", "run_in_background": true},
		codex.name:    {"cmd": "npm run dev", "yield_time_ms": 500},
		gemini.name:   {"command": "npm run dev", "is_background": true},
		openCode.name: {"command": "npm run dev >dev.log 2>&1 &", "description": "serve"},
	}[s.name]})
	s.bed.Eventually("the server listens", func() bool { return answers(firstPort) })
}

// part is a row of ps --json --all.
type part struct {
	Name, Label string
	PID         int
	Own         struct{ Ports []int }
	Jobs        []part
}

func (s *session) decode(into any, args ...string) {
	s.t.Helper()
	s.bed.Check(json.Unmarshal([]byte(s.run(append([]string{testbed.Diewith()}, args...)...)), into))
}

// jobsShown returns every job that ps shows, each with its agent's name in front of its own.
func (s *session) jobsShown() (jobs []part) {
	s.t.Helper()
	var agents []part
	s.decode(&agents, "ps", "--json", "--all")
	var add func(agent string, parts []part)
	add = func(agent string, parts []part) {
		for _, job := range parts {
			job.Name = agent + ": " + job.Name
			jobs = append(jobs, job)
			add(agent, job.Jobs)
		}
	}
	for _, agent := range agents {
		add(agent.Name, agent.Jobs)
	}
	return jobs
}

func (s *session) awaitFile(name string) {
	s.t.Helper()
	s.bed.Eventually(name+" is written", func() bool {
		_, err := os.Stat(filepath.Join(s.bed.Dir, name))
		return err == nil
	})
}
