package ending

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// listening is a Python server that reports its port in place of its parent, and then runs
// the rest of its arguments, if there are any.
const listening = `
import os, socket, subprocess, sys
s = socket.create_server(("127.0.0.1", 0))
if sys.argv[2:]: subprocess.Popen(sys.argv[2:], pass_fds=(3, 4))
os.write(3, b"server %d %d\n" % (os.getpid(), s.getsockname()[1]))
os.read(4, 1)`

// npm is a shell script that waits for the command in its arguments.
const npm = `echo npm $$ $PPID >&3; "$@"; read -r never <&4`

const secret = "hunter2hunter2"

func (b bed) server(starts ...string) []string {
	return testbed.Python(b.t, listening, append([]string{"--password=" + secret}, starts...)...)
}

func (b bed) devServer() []string { return shell(npm, b.server()...) }

func (b bed) awaitServer(p *testbed.Process) (server testbed.Pinned, port string) {
	b.t.Helper()
	report := p.Expect("server")
	return b.Pin(report.PID), itoa(report.PPID)
}

// awaitListed is record for a ledger that is another user's.
func (b bed) awaitListed() {
	b.t.Helper()
	b.Eventually("ps lists the command", func() bool {
		var listed []struct{ PID int }
		return json.Unmarshal([]byte(b.diewith("ps", "--json").Stdout), &listed) == nil && len(listed) == 1 && listed[0].PID != 0
	})
}

// typedIn starts an interactive shell, and types a line that has the command as "$@".
func (b bed) typedIn(line string, command ...string) *testbed.Process {
	b.t.Helper()
	screen := b.StartOnTerminal(b.Command(append([]string{testbed.RequireTool(b.t, "bash"), "--norc", "-is", "--"}, command...)...))
	screen.Type(line + "\n")
	b.t.Cleanup(func() { screen.Type("exit\nexit\n") })
	return screen.Process
}

// asOrdinaryUser is isolated for the tests that need to see descriptors.
func asOrdinaryUser(t *testing.T, test func(b bed)) {
	t.Helper()
	testbed.KernelLimit(t, "it does not show another process's sockets", testbed.Sandbox)
	isolated(t, func(b bed) { test(bed{b.AsOrdinaryUser(), b.t}) })
}

func TestAPortOrAPIDMeansItsJobWhoeverStartedIt(t *testing.T) {
	for name, start := range map[string]func(b bed) (_ *testbed.Process, hasLauncher bool){
		"an unwrapped agent": func(b bed) (*testbed.Process, bool) {
			return b.Start(asAgent(b, act("launch-detached hold", b.devServer()...))...), true
		},
		"an agent, in its own group": func(b bed) (*testbed.Process, bool) {
			return b.Start(asAgent(b, act("launch hold", b.devServer()...))...), true
		},
		"a terminal":      func(b bed) (*testbed.Process, bool) { return b.typedIn(`"$@"`, b.devServer()...), true },
		"a dead launcher": func(b bed) (*testbed.Process, bool) { return b.Start(act("launch", b.devServer()...)...), false },
		"nohup and setsid": func(b bed) (*testbed.Process, bool) {
			return b.Start(shell(`exec nohup setsid -f "$@" >/dev/null 2>&1`, b.devServer()...)...), false
		},
	} {
		for _, byPort := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, by port %t", name, byPort), func(t *testing.T) {
				asOrdinaryUser(t, func(b bed) {
					p, hasLauncher := start(b)
					starter := b.pin(p, "npm")
					server, port := b.awaitServer(p)
					if !hasLauncher {
						p.Wait()
					}
					stop := []string{"stop", itoa(server.PID)}
					if byPort {
						stop = []string{"stop", "--port", port}
					}
					what := fmt.Sprintf("the job sh (pid %d): 2 processes", starter.PID)
					b.want(b.diewith(stop...), 2, "would end "+what, "add --yes")
					b.want(b.diewith(append(stop, "--dry-run", "--yes")...), 0, "would end "+what, itoa(server.PID)+"  ")
					b.wantAlive(starter, server)
					b.want(b.diewith(append(stop, "--yes")...), 0, "ended "+what)
					b.wantGone(starter, server)
					if hasLauncher && p.Exited() {
						b.t.Errorf("its launcher was ended%s", p)
					}
				})
			})
		}
	}
}

func TestOutsideARunATerminalIsShownThePlanAndAsked(t *testing.T) {
	asOrdinaryUser(t, func(b bed) {
		job := b.pin(b.Start(act("say job hold", "--password="+secret)...), "job")
		for _, reply := range []string{"n", "y"} {
			screen := b.StartOnTerminal(b.Command(testbed.Diewith(), "stop", itoa(job.PID)))
			screen.See("say job hold --password=")
			screen.See("End 1 process? [y/N]")
			b.wantAlive(job)
			screen.Type(reply + "\n")
			result := screen.Finish()
			if agreed := reply == "y"; job.Gone() != agreed || (result.Code == 0) != agreed || strings.Contains(result.Stdout, secret) {
				b.t.Errorf("after %q, gone is %t: %+v", reply, job.Gone(), result)
			}
		}
	})
}

func TestAWorkplaceIsEndedOnlyWhenItsOwnPIDIsNamed(t *testing.T) {
	for what, workplace := range map[string]func(b bed) []string{
		"Claude Code": func(b bed) []string { return asAgent(b, act("say workplace hold")) },
		"a window":    func(b bed) []string { b.startDisplay(); return act(windowed + "say workplace hold") },
	} {
		t.Run(what, func(t *testing.T) {
			asOrdinaryUser(t, func(b bed) {
				p := b.Start(b.server(workplace(b)...)...)
				opened := b.pin(p, "workplace")
				server, port := b.awaitServer(p)
				b.want(b.diewith("stop", "--yes", "--port", port), 0, "1 process;", fmt.Sprintf("(%d), which is %s", opened.PID, what))
				b.wantGone(server)
				b.wantAlive(opened)
				b.want(b.diewith("stop", "--yes", itoa(opened.PID)), 0)
				b.wantGone(opened)
			})
		})
	}
}

func TestAWindowIsNotEndedForItsChildsPort(t *testing.T) {
	asOrdinaryUser(t, func(b bed) {
		b.startDisplay()
		p := b.Start(act(windowed+"launch hold", b.devServer()...)...)
		starter := b.pin(p, "npm")
		server, port := b.awaitServer(p)
		b.want(b.diewith("stop", "--yes", "--port", port), 0, "2 processes")
		b.wantGone(starter, server)
		b.wantAlive(b.Pin(p.PID))
	})
}

func TestAWrappedAgentOutlivesAServerInItsOwnGroup(t *testing.T) {
	asOrdinaryUser(t, func(b bed) {
		p := b.Start(wrap("", asAgent(b, act("say agent launch hold", b.devServer()...))...)...)
		agent, starter := b.pin(p, "agent"), b.pin(p, "npm")
		server, port := b.awaitServer(p)
		b.awaitListed()
		b.want(b.diewith("stop", "--port", port), 0, "ended the job sh")
		b.wantGone(starter, server)
		b.wantAlive(agent)
	})
}

func TestAPortThatCannotBeFreedIsRefusedWithTheRemedy(t *testing.T) {
	// holding becomes the program in its arguments, with a listening socket.
	const holding = `
import os, socket, sys
s = socket.create_server(("127.0.0.1", 0))
s.set_inheritable(True)
os.write(3, b"server %d %d\n" % (os.getpid(), s.getsockname()[1]))
os.execv(sys.argv[1], sys.argv[1:])`
	for program, remedy := range map[string]string{"claude": "which is Claude Code; to end that: diewith stop ", "docker-proxy": "docker stop NAME"} {
		t.Run(program, func(t *testing.T) {
			asOrdinaryUser(t, func(b bed) {
				link := filepath.Join(b.Dir, program)
				b.Check(os.Symlink(testbed.Actor(), link))
				p := b.Start(testbed.Python(b.t, holding, link, "say ready hold")...)
				holder, port := b.awaitServer(p)
				p.Expect("ready")
				b.want(b.diewith("stop", "--yes", "--port", port), 1, remedy, "nothing was stopped")
				b.wantAlive(holder)
			})
		})
	}
}

func TestStopRefusesItsOwnAncestorsAndWhatIsNotThere(t *testing.T) {
	asOrdinaryUser(t, func(b bed) {
		b.want(b.Run(shell(`"$1" stop --yes $$; echo "status $?"`, testbed.Diewith())...), 0, "descends from sh", "status 1")
		b.want(b.diewith("stop", "--yes", "1"), 1, "cannot be ended from here")
		b.want(b.diewith("stop", "--yes", "--port", "9"), 1, "port 9")
		b.want(b.diewith("stop", "--yes", "--in", ""), 2, "empty path")
		b.want(b.diewith("stop", "--yes", "--older", "1h", "7"), 2, "--older narrows --in")
	})
}

func TestAnotherUsersProcessIsRefused(t *testing.T) {
	testbed.RequireRoot(t)
	asOrdinaryUser(t, func(b bed) {
		roots := bed{testbed.New(b.t), b.t}
		server, port := roots.awaitServer(roots.Start(roots.server()...))
		b.want(b.diewith("stop", "--yes", itoa(server.PID)), 1, "sudo diewith stop "+itoa(server.PID))
		b.want(b.diewith("stop", "--yes", "--port", port), 1, "sudo diewith stop --port "+port)
		b.wantAlive(server)
	})
}

func TestAShortWordIsNotTheStartOfAnID(t *testing.T) {
	isolated(t, func(b bed) {
		command := b.pin(b.Start(wrap("", act("say ready hold")...)...), "ready")
		id := b.record().ID
		b.want(b.diewith("stop", "--yes", id[:7]), 1, "no run matches")
		b.wantAlive(command)
		b.want(b.diewith("stop", id[:8]), 0)
		b.wantGone(command)
	})
}

func TestStopInADirectoryTakesItsJobsAndLeftoversAndNothingWanted(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		t.Run(fmt.Sprintf("deleted %t", deleted), func(t *testing.T) {
			asOrdinaryUser(t, func(b bed) {
				b.want(b.Run(shell(`mkdir -p tree/src tree-2 && ln -s . link`)...), 0)
				b.startDisplay()
				in := func(directory string, command []string) []string {
					return shell(`cd `+directory+` && exec "$@"`, command...)
				}
				started := func(command []string) testbed.Pinned { return b.pin(b.Start(command...), "ready") }
				job := act("say ready hold")
				agent := b.Start(in("tree", asAgent(b, act("launch-detached hold", in("src", job)...)))...)
				script := b.Start(shell(npm, in("tree", job)...)...)
				deadLauncher := b.Start(shell(`exec "$@" >log 2>&1`, act("launch", in("tree/src", job)...)...)...)
				deadLauncher.Wait()
				goes := []testbed.Pinned{
					b.pin(agent, "ready"), b.pin(script, "ready"),
					b.pin(deadLauncher, "ready"),
					started(in("tree", wrap("", job...))),
					b.pin(b.typedIn(`cd tree; "$@" &`, job...), "ready"),
				}
				stays := []testbed.Pinned{
					b.Pin(agent.PID), b.pin(script, "npm"),
					started(in("tree-2", job)),
					started(in("tree", act("connect ../wayland-0 say ready hold"))),
					started(in("tree", shell(`exec nohup "$@" >/dev/null 2>&1`, job...))),
					started(in("tree", shell(`exec setsid -f "$@" </dev/null >/dev/null 2>&1`, job...))),
					b.pin(b.typedIn(`cd tree; "$@"`, job...), "ready"),
				}
				b.awaitListed()
				if deleted {
					b.Check(os.RemoveAll(filepath.Join(b.Dir, "tree")))
				}
				b.want(b.diewith("stop", "--in", "link/tree", "--older", "1h"), 0, "nothing to stop there")
				b.want(b.diewith("stop", "--in", "link/tree"), 2, "add --yes")
				b.wantAlive(goes...)

				result := b.diewith("stop", "--in", "link/tree", "--yes", "--json")
				b.want(result, 0, "as it is Claude Code", "as it is a window", "nohup", "foreground of a terminal")
				var steps []struct{ Kind string }
				if err := json.Unmarshal([]byte(result.Stdout), &steps); err != nil || len(steps) != len(goes) {
					b.t.Errorf("want %d steps, not %d (%v):\n%s", len(goes), len(steps), err, result.Stderr)
				}
				b.wantGone(goes...)
				b.wantAlive(stays...)
			})
		})
	}
}
