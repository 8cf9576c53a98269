package hosts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// onceReleased is a shell command that writes a file, but not before the test has called release.
func onceReleased(file string) string {
	return `touch ` + file + `.begun; until [ -e released ]; do sleep 0.1; done; touch ` + file
}

func (s *session) release() { s.write("released", "") }

// anthropics/claude-code 92187, 84349
func TestAWrappedClaudeCodeLeavesItsBackgroundSession(t *testing.T) {
	withHost(t, claude, func(s *session) {
		c := s.interact(testbed.Diewith(), "--")
		c.startDevServer()
		c.leave()
		c.screen.See("Move to background and exit")
		c.screen.Press("Down")
		c.screen.Await("that choice", func(shown string) bool { return strings.Contains(shown, "❯ 2. Move to background") })
		c.screen.Press("Enter")
		shown := c.screen.See("it has exited with 0")
		s.bed.Eventually("the session runs again", func() bool { return strings.Contains(s.run(s.program, "agents", "--json"), `"pid"`) })
		if !answers(firstPort) {
			t.Errorf("its dev server was ended:\n%s", shown)
		}
	})
}

func TestAWrappedClaudeCodeLeavesItsHooksAndEndsItsJobs(t *testing.T) {
	withHost(t, claude, func(s *session) {
		hook := func(command string, async bool) []object {
			return []object{{"hooks": []object{{"type": "command", "command": command, "async": async}}}}
		}
		s.write(".claude/settings.json", encode(object{"hooks": object{
			"Stop":       hook(onceReleased("stop"), true),
			"SessionEnd": hook(`nohup setsid sh -c '`+onceReleased("end")+`' >/dev/null 2>&1 &`, false),
		}}))
		s.addServer("docs", s.leakyServer("docs")...)
		s.writeProject()
		c := s.interact(testbed.Diewith(), "--")
		_, helper := c.identify("docs", "docs")
		c.shell("npm run dev >dev.log 2>&1 &")
		s.bed.Eventually("the server listens", func() bool { return answers(firstPort) })
		c.leave()
		if shown := c.screen.See("it has exited with 0"); answers(firstPort) || !helper.Gone() {
			t.Errorf("the port answers: %t, and the server's helper has gone: %t, after:\n%s", answers(firstPort), helper.Gone(), shown)
		}
		s.release()
		s.awaitFile("stop")
		s.awaitFile("end")
	})
}

func TestAWrappedCodexLeavesTheWorkThatItSaysWillContinue(t *testing.T) {
	withHost(t, codex, func(s *session) {
		c := s.interact(testbed.Diewith(), "--")
		c.use(toolUse{name: s.shellTool, arguments: object{"cmd": onceReleased("work"), "yield_time_ms": 500}})
		s.awaitFile("work.begun")
		c.leave()
		c.screen.See("it has exited with 0")
		s.release()
		s.awaitFile("work")
	})
}

func TestALimitEndsTheJobThatGrewUnderARealHost(t *testing.T) {
	for _, h := range []host{claude, openCode} {
		t.Run(h.name, func(t *testing.T) {
			withHost(t, h, func(s *session) {
				hog, log := testbed.Program("hog", "test/hog"), filepath.Join(s.bed.Dir, "diewith.log")
				c := s.interact(testbed.Diewith(), "--max-memory", "2G", "--log", log, "--")
				shell := func(command string) string {
					return c.use(toolUse{name: s.shellTool, arguments: object{"command": command, "description": "work"}})
				}
				// The hog would report on descriptor 3, and exit when 4 closes.
				shell("mkfifo never; " + hog + " take 1100 say steady hold 3>steady 4<>never >/dev/null 2>&1 & until [ -s steady ]; do sleep 0.1; done")
				// OpenCode would wait for ever for a shell of its own that a signal has ended.
				shell("setsid -w " + hog + " grow 1500 200 hold 3>/dev/null 4<>never; echo $?")
				said, err := os.ReadFile(log)
				s.bed.Check(err)
				if strings.Count(string(said), "ended job") != 1 || !strings.Contains(string(said), "grown the most lately") || !strings.Contains(string(said), "grow 1500") {
					t.Errorf("the log says:\n%s", said)
				}
				if running := shell("echo $((6*7)); ps -p $(cut -d' ' -f2 steady) -o comm="); !strings.Contains(running, "42") || !strings.Contains(running, "hog") {
					t.Errorf("afterwards the host's shell said %q", running)
				}
			})
		})
	}
}

func TestAWrappedGeminiFinishesItsUpdate(t *testing.T) {
	withHost(t, gemini, func(s *session) {
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"dist-tags": {"latest": "99.0.0"}, "versions": {"99.0.0": {"version": "99.0.0"}}}`)
		}))
		defer registry.Close()
		s.bed.Env = append(s.bed.Env, "npm_config_registry="+registry.URL)
		s.write(".npmrc", "registry="+registry.URL)
		s.write(s.config, strings.Replace(s.readConfig(), `"enableAutoUpdate": false, "enableAutoUpdateNotification": false`, "", 1))
		s.bed.WriteFile("bin/npm", "#!/bin/sh\n[ \"$1\" = install ] || exit\ncd; "+onceReleased("update"), 0o755)
		c := s.interact(testbed.Diewith(), "--")
		s.awaitFile("update.begun")
		c.leave()
		c.screen.See("it has exited with 0")
		s.release()
		s.awaitFile("update")
	})
}
