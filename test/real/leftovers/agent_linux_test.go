package leftovers

import (
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// The agent gives each command a new session, no input and a file for its output,
// as Claude Code does. npm overwrites the start of its own environment.
func TestServerAndLoopThatAnAgentLeftAreFoundAndEndedAlone(t *testing.T) {
	for name, wrapped := range map[string]bool{"the agent is killed": false, "it lives, under diewith": true} {
		t.Run(name, func(t *testing.T) {
			atDesk(t, "node npm", func(d desk) {
				d.Env = append(d.Env, `DEV=require("net").createServer().listen(0, "127.0.0.1", function () { process.title = "dev:" + this.address().port })`)
				d.WriteFile("package.json", `{"scripts": {"dev": "node -e \"$DEV\""}}`, 0o644)
				command := testbed.Shell(`for command; do CLAUDECODE=1 CLAUDE_PID=$$ setsid -w bash -c "$command" </dev/null >output 2>&1; done
					echo agent $$ >&3; read _`, "npm run dev >log 2>&1 &", "nice yes >/dev/null &")
				if wrapped {
					command = testbed.Wrap("", command...)
				}
				agent, fate := d.Pin(d.Start(command...).Expect("agent").PID), "is still running"
				server, npm, loop := d.await("dev:"), d.await("npm run dev"), d.await("yes")
				if !wrapped {
					agent.Signal(syscall.SIGKILL)
					agent.AwaitGone()
					fate = "has exited"
				}
				rows := d.orphans("--end", "--yes")
				d.wantState(rows, npm, "suspect", "Claude Code, which "+fate)
				d.wantState(rows, loop, "suspect", "Claude Code, which "+fate)
				t.Log("\n" + d.Run(testbed.Diewith(), "orphans").Stdout)

				d.orphans("--end", "--yes", "--port", strings.TrimPrefix(server.Name, "dev:"))
				if len(rows) != 2 || !npm.Gone() || !server.Gone() || loop.Gone() || agent.Gone() == wrapped {
					t.Errorf("want only the server ended, with npm, of %+v", rows)
				}
			})
		})
	}
}
