package orphans

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// devServer stands in for npm: it has lost its environment, and a shell lies
// between it and the server, which alone holds the port, on descriptor 5.
const devServer = `env -i sh -c 'echo npm $$ >&3; CLAUDECODE=1 CLAUDE_PID=$1 sh -c "\"$0\" \"say server hold\" & exec 5<&-; wait" & exec 5<&-; wait' "$A" $CLAUDE_PID`

// agent is a shell that gives each command a new session, no input and a file
// for its output, as Claude Code does.
type agent struct {
	testbed.Pinned
	*testbed.Process
	bed  bed
	port string
}

func (b bed) startAgent(wrapper []string, commands ...string) agent {
	b.t.Helper()
	const script = `export A=$1 SECRET=hunter2; shift
		for command; do CLAUDECODE=1 CLAUDE_PID=$$ setsid sh -c "$command" </dev/null >>log 2>&1 & exec 5<&-; done
		echo agent $$ >&3; wait; echo idle >&3; read _ <&4`
	l := b.listenTCP()
	defer l.handOver()
	cmd := b.Command(append(wrapper, shell(script, append([]string{testbed.Actor()}, commands...)...)...)...)
	cmd.ExtraFiles = []*os.File{l.file}
	p := b.StartCommand(cmd)
	a := agent{b.Pin(p.Expect("agent").PID), p, b, itoa(l.port)}
	socket, err := l.file.Stat()
	b.Check(err)
	// A wrapper lets go of what it inherited only once its command is running.
	b.Eventually("nothing above the agent holds the port", func() bool {
		return !slices.ContainsFunc([]int{p.PID, a.PPID}, func(pid int) bool {
			held, err := os.Stat("/proc/" + itoa(pid) + "/fd/5")
			return pid != os.Getpid() && err == nil && os.SameFile(held, socket)
		})
	})
	return a
}

func (a agent) reported(word string) testbed.Pinned { return a.bed.Pin(a.Expect(word).PID) }

func TestWhatAnAgentLeftIsASuspectAndCanBeEndedAlone(t *testing.T) {
	for name, wrapped := range map[string]bool{"alone": false, "under diewith": true} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(b bed) {
				var wrapper []string
				if wrapped {
					wrapper = testbed.Wrap("")
				}
				a := b.startAgent(wrapper, devServer+" &", `"$A" 'say loop hold' &`)
				npm, server, loop := a.reported("npm"), a.reported("server"), a.reported("loop")
				a.Expect("idle")
				result := b.orphans("--end --yes --json")
				rows := b.parse(result.Stdout)
				for pid, processes := range map[int]int{npm.PID: 3, loop.PID: 1} {
					got := rowOf(rows, pid)
					if len(rows) != 2 || got.State != "suspect" || got.Ended || got.Processes != processes {
						t.Errorf("the list is %+v", rows)
					}
					b.wantPhrases(strings.Join(got.Reasons, "\n"), "a shell of Claude Code, which is still running")
				}
				if got := rowOf(rows, loop.PID); (got.RunID != "") != wrapped {
					t.Errorf("the run of the loop is %q", got.RunID)
				}
				if strings.Contains(result.Stdout, "hunter2") {
					t.Errorf("an environment was shown: %s", result.Stdout)
				}

				b.wantExit(b.orphans("--end --yes --port "+a.port), 0, "ended sh ("+itoa(npm.PID)+"): 3 processes")
				if !npm.Gone() || !server.Gone() || loop.Gone() || a.Gone() {
					t.Error("want only the server ended, with what is above it")
				}
				if !wrapped {
					a.Process.Signal(syscall.SIGKILL)
					a.AwaitGone()
					b.wantRow("", loop.PID, "suspect", "a shell of Claude Code, which has exited")
				}
				b.wantExit(b.orphans("--end --yes "+itoa(loop.PID)), 0)
				if !loop.Gone() || wrapped && a.Gone() {
					t.Error("want only the loop ended")
				}
			})
		})
	}
}

func TestRefusalGivesACommandThatEndsOnlyTheJob(t *testing.T) {
	isolated(t, func(b bed) {
		a := b.startAgent(testbed.Wrap(""), "exec "+devServer)
		npm, server := a.reported("npm"), a.reported("server")
		b.awaitCommandRecorded(1)
		result := b.orphans("--end --yes --port " + a.port)
		b.wantExit(result, 1, "is alive", "diewith stop "+itoa(server.PID))
		remedy := regexp.MustCompile(`: diewith (stop .*)`).FindStringSubmatch(result.Stderr)
		if remedy == nil || server.Gone() {
			t.Fatalf("it said: %s", result.Stderr)
		}
		b.wantExit(b.diewith(strings.Fields(remedy[1])...), 0)
		if !npm.Gone() || !server.Gone() || a.Gone() {
			t.Errorf("%s did not end just the job", remedy[1])
		}
	})
}

func TestEachAgentIsNamed(t *testing.T) {
	isolated(t, func(b bed) {
		wants := map[int]string{}
		for variable, want := range map[string]string{
			"CLAUDECODE=1": "Claude Code", "CODEX_THREAD_ID=0199": "Codex", "CODEX_SANDBOX=seatbelt": "Codex",
			"CURSOR_AGENT=1": "Cursor", "GEMINI_CLI=1": "Gemini CLI", "OPENCODE=1": "OpenCode", "CLAUDE_PID=-1": "Claude Code",
			"CLAUDECODE=": "", "GEMINI_CLI_HOME=/": "", "X=CLAUDECODE=1": "",
		} {
			wants[b.start(server{in: b.null(), out: b.log(), program: append([]string{"env", variable}, act(obedient)...)}).PID] = want
		}
		// An agent that was itself left running is not its own leftover.
		headless := b.start(server{in: b.null(), out: b.log(), program: shell(`CLAUDE_PID=$$ "$@"; :`, act(obedient)...)})
		wants[headless.PID] = ""
		rows := b.rows("")
		for pid, want := range wants {
			if got := rowOf(rows, pid); (want == "") != (got.PID == 0) || want != "" && got.Reasons[1] != "it was started from a shell of "+want {
				t.Errorf("got %+v, want %q", got, want)
			}
		}
	})
}

func TestDeletedDirectoryMakesASuspect(t *testing.T) {
	isolated(t, func(b bed) {
		in := func(name string) started {
			b.Check(os.Mkdir(filepath.Join(b.Dir, name), 0o755))
			return b.start(server{in: b.null(), out: b.null(), program: shell(`cd "$1"; exec "$2" 'say ready hold'`, name, testbed.Actor())})
		}
		s := in("worktree")
		in("notes (deleted)")
		b.wantListed()
		b.Check(os.Remove(filepath.Join(b.Dir, "worktree")))
		b.wantRow("--end --yes", s.PID, "suspect", "working directory has been deleted")
		b.wantAlive(s)
	})
}

func TestAnyInheritedStreamThatIsLostMakesASuspect(t *testing.T) {
	isolated(t, func(b bed) {
		start := func(redirection string, l link) started {
			return b.start(server{in: b.null(), out: b.log(), holds: []*os.File{l.near}, program: shell(`exec "$@" `+redirection, act(obedient)...)})
		}
		errors, channel := start("2>&7", b.output().broken()), start("", b.socketPair().broken())
		live, connection := start("2>&7", b.output()), start("", b.connect(b.listenTCP()).broken())
		b.wantListed(errors, channel)
		b.wantExit(b.orphans("--end --yes"), 0, "its stderr has no reader", "descriptor 7, which it inherited, has lost its other end")
		b.wantAlive(errors, channel, live, connection)
	})
}

func TestDetachedAreCountedOrListed(t *testing.T) {
	isolated(t, func(b bed) {
		daemon, port := b.serve(server{in: b.null(), out: b.null()})
		const note = "not shown: 1 detached tree; to list them: diewith orphans --all\n"
		b.wantExit(b.orphans(""), 0, "no orphans found\n"+note)
		if got := b.wantRow("--all", daemon.PID, "detached", "nothing shows"); len(got.Ports) != 1 || itoa(got.Ports[0]) != port {
			t.Errorf("the row is %+v", got)
		}
		s := b.abandon()
		b.wantExit(b.orphans(""), 0, "abandoned: 1 tree", note)
		result := b.orphans("--all --end --yes")
		b.wantExit(result, 0, "detached: 1 tree")
		if strings.Contains(result.Stdout, "not shown") {
			t.Errorf("it printed:\n%s", result.Stdout)
		}
		b.wantGone(s)
		b.wantAlive(daemon)
	})
}
