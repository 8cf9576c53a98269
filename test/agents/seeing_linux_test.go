package agents

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// scene is a machine with no other agent on it, and a home directory of its own.
type scene struct {
	*testbed.Bed
	t *testing.T
}

func withScene(t *testing.T, body func(scene)) {
	t.Helper()
	testbed.KernelLimit(t, "it does not show what a process holds", testbed.OpenBSD, testbed.Sandbox)
	testbed.RequireTool(t, "bash")
	t.Parallel()
	if testbed.InOwnNamespace(t) {
		s := scene{testbed.New(t), t}
		s.Env = append(s.Env, "HOME="+s.Dir, "CLAUDE_CONFIG_DIR=", "ACTOR="+testbed.Actor(), "DIEWITH="+testbed.Diewith())
		body(s)
	}
}

// agent writes a bash script with an agent's name, and returns its command line. In it,
// `server COMMAND` starts a child on two pipes, and `job SCRIPT` runs a shell command as
// Claude Code does. The agent then waits for a line on its stdin.
func (s scene) agent(name, script string) []string {
	return []string{"bash", s.WriteFile(name, `
server() { { coproc { exec "$@" 2>&5; }; } 5>&2 2>/dev/null; }
job() {
	CLAUDECODE=1 CLAUDE_PID=$$ setsid bash -c "source /dev/null && eval '$1' < /dev/null && pwd -P >| /dev/null" </dev/null >/dev/null 2>&1 &
}
`+script+"\nread -r line\n", 0o755)}
}

func (s scene) pin(p *testbed.Process, word string) testbed.Pinned { return s.Pin(p.Expect(word).PID) }

func (s scene) ps(flags string) string {
	s.t.Helper()
	result := s.Run(append([]string{testbed.Diewith(), "ps"}, strings.Fields(flags)...)...)
	if result.Code != 0 || result.Stderr != "" {
		s.t.Fatalf("ps %s: %+v", flags, result)
	}
	return result.Stdout
}

// wantTree waits until the rows of ps --tree are these. Each is a pattern in which "…"
// stands for the figures.
func (s scene) wantTree(rows ...string) {
	s.t.Helper()
	pattern := regexp.MustCompile(`\AWHAT.*\n` + strings.ReplaceAll(strings.Join(rows, `\n`), "…", ` .* `) + `\n\n`)
	details, shown := regexp.MustCompile(`(?m)^[│ ]+(in /|asleep|awake).*\n`), ""
	defer func() {
		if s.t.Failed() {
			s.t.Log(shown)
		}
	}()
	s.Eventually("ps --tree matches "+pattern.String(), func() bool {
		shown = s.ps("--tree")
		return pattern.MatchString(details.ReplaceAllString(shown, ""))
	})
}

func (s scene) configureServers(scripts map[string]string) {
	servers := map[string]any{}
	for name, script := range scripts {
		servers[name] = map[string]any{"command": testbed.Actor(), "args": []string{script}}
	}
	config, err := json.Marshal(map[string]any{"mcpServers": servers})
	s.Check(err)
	s.WriteFile(".claude.json", string(config), 0o600)
}

const workingAgent = `
server "$ACTOR" 'say docs hold'
server "$ACTOR" 'say search hold'
job '$ACTOR "say dev hold" --token hunter2hunter2; true'
job '$ACTOR "say lost hold" &'`

func TestAnUnwrappedAgentIsShownWithItsServersAndJobs(t *testing.T) {
	withScene(t, func(s scene) {
		s.configureServers(map[string]string{"docs": "say docs hold", "search": "say search hold"})
		agent := s.Start(s.agent("claude", workingAgent)...)
		stranger := s.Start(testbed.Shell(`CLAUDECODE=1 CLAUDE_PID=30000 "$ACTOR" 'say stranger hold' &`)...)
		stranger.Expect("stranger")
		s.wantTree(fmt.Sprintf(`agent +%d…Claude Code: bash \S+/claude`, agent.PID),
			`├ job…docs: actor 'say docs hold'`, `├ job…search: actor 'say search hold'`,
			`├ job…actor 'say dev hold' --token '?\*\*\*'?`, `└ job…actor 'say lost hold'`)

		if runs := s.ps("--json --tree"); strings.TrimSpace(runs) != "[]" {
			t.Errorf("without --all, the JSON is %s", runs)
		}
		var all []struct {
			Kind, Name string
			Jobs       []struct{ Name, Label string }
		}
		encoded := s.ps("--json --all")
		s.Check(json.Unmarshal([]byte(encoded), &all))
		if len(all) != 1 || all[0].Kind != "agent" || all[0].Name != "Claude Code" || len(all[0].Jobs) != 4 || all[0].Jobs[0].Name != "docs" || strings.Contains(encoded, "hunter2") {
			t.Errorf("with --all, the JSON is %s", encoded)
		}
		const hint = "diewith ps --tree also shows 1 agent, 4 jobs."
		if onTerminal := s.StartOnTerminal(s.Command(testbed.Diewith(), "ps")).Finish().Stdout; !strings.Contains(onTerminal, hint) || strings.Contains(s.ps(""), "--tree") {
			t.Errorf("ps says %q on a terminal, and %q to a pipe", onTerminal, s.ps(""))
		}
	})
}

func TestEachRowOfAnUnwrappedAgentCanBeEndedOnTheScreen(t *testing.T) {
	testbed.RequireTool(t, "tmux")
	withScene(t, func(s scene) {
		agent := s.Start(s.agent("claude", workingAgent)...)
		spared, screen := s.pin(agent, "search"), s.StartTmux(100, 24, testbed.Diewith(), "ps", "--live")
		for _, word := range []string{"docs", "dev", "lost"} {
			process := s.pin(agent, word)
			screen.Press("/", word+" hold")
			screen.Await("the row", regexp.MustCompile(`(?ms)^> └ job .*say `+word).MatchString)
			screen.Press("Enter", "x")
			screen.See("will go", " "+strconv.Itoa(process.PID)+" ")
			screen.Press("y")
			screen.See("Ended the job")
			if !process.Gone() || spared.Gone() || agent.Exited() {
				t.Fatalf("after ending %s: it has gone: %t; the other server: %t; the agent: %t", word, process.Gone(), spared.Gone(), agent.Exited())
			}
			screen.Press("Escape")
			screen.Await("no filter", func(shown string) bool { return !strings.Contains(shown, "Ended") })
		}
	})
}

func TestWrappedServersAreNamedUnderTheirOwnAgents(t *testing.T) {
	withScene(t, func(s scene) {
		s.configureServers(map[string]string{"search": "say search hold"})
		first := s.Start(s.agent("claude", `server "$DIEWITH" --name docs -- "$ACTOR" 'say docs hold'`)...)
		first.Expect("docs")
		// Codex passes few variables on, so this server's record is out of sight.
		second := s.Start(s.agent("codex", `DIEWITH_STATE_DIR=`+filepath.Join(s.Dir, "elsewhere")+` server "$DIEWITH" -- "$ACTOR" 'say search hold'`)...)
		second.Expect("search")
		s.wantTree(`agent…Claude Code: .*`, `└ run…docs: actor 'say docs hold'`, `agent…Codex: .*`, `└ job…search: actor 'say search hold'`)
	})
}

func TestASharedDaemonIsAnAgentOfItsOwn(t *testing.T) {
	withScene(t, func(s scene) {
		s.Start(s.agent("codex", `setsid bash -c 'exec -a codex "$ACTOR" "launch-detached hold" "$ACTOR" "say dev hold" --managed-daemon' &`)...).Expect("dev")
		s.wantTree(`agent…Codex: .*`, `agent…Codex daemon: .*`, `└ job…actor 'say dev hold'.*`)
	})
}

func TestZombiesAreCountedOnTheRowThatShouldReapThem(t *testing.T) {
	withScene(t, func(s scene) {
		agent := s.Start("bash", "-c", `exec 5<&0; for i in 1 2 3; do cat <&5 & done; exec -a claude "$ACTOR" 'say ready hold'`)
		agent.Expect("ready")
		s.Check(agent.Stdin.Close())
		s.wantTree(`agent +\d+ +\w+ +1…Claude Code: .* \[3 zombies\]`)
	})
}
