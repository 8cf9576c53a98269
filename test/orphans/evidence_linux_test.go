package orphans

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

func underNohup(program ...string) []string { return append([]string{"nohup"}, program...) }

func (b bed) halfClosed(l link) link {
	b.Check(syscall.Shutdown(int(l.far.Fd()), syscall.SHUT_WR))
	return l
}

func TestStreamsDecideTheState(t *testing.T) {
	isolated(t, func(b bed) {
		both := func(l link) server { return server{in: l, out: l} }
		fifo := filepath.Join(b.Dir, "fifo")
		b.Check(unix.Mkfifo(fifo, 0o666))
		reader, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		b.Check(err)
		unread := b.input()
		_, err = unread.far.WriteString("request\n")
		b.Check(err)
		tcp, local := b.listenTCP(), b.listen("unix", filepath.Join(b.Dir, "socket"))
		cases := []struct {
			name string
			server
			// state is "" for a process that must not be listed.
			state, reason string
		}{
			{"broken pipes", server{in: b.input().broken(), out: b.output().broken()}, "abandoned", "stdin has no writer"},
			{"broken pipes with unread input", server{in: unread.broken(), out: b.output().broken()}, "abandoned", "adopted by"},
			{"broken socket pairs", server{in: b.socketPair().broken(), out: b.socketPair().broken()}, "abandoned", "no reader"},
			{"one broken socket for both", both(b.socketPair().broken()), "abandoned", "no reader"},
			{"a closed TCP connection", both(b.connect(tcp).broken()), "abandoned", "no reader"},
			{"only the reader is gone", server{in: b.input(), out: b.output().broken()}, "suspect", "stdout has no reader"},
			{"no input, and no reader", server{in: b.null(), out: b.socketPair().broken()}, "suspect", "stdout has no reader"},
			{"a FIFO, and no reader", server{in: b.keep(reader, nil), out: b.output().broken()}, "suspect", "stdout has no reader"},
			{"a closed terminal", both(b.terminal().broken()), "suspect", "terminal has closed"},
			{"a closed terminal, piped on", server{in: b.terminal().broken(), out: b.output()}, "suspect", "terminal has closed"},
			{"nohup on broken pipes", server{in: b.input().broken(), out: b.output().broken(), program: underNohup(act(obedient)...)}, "suspect", "nohup"},
			{name: "live pipes", server: server{in: b.input(), out: b.output()}},
			{name: "live socket pairs", server: server{in: b.socketPair(), out: b.socketPair()}},
			{name: "only the writer is gone", server: server{in: b.input().broken(), out: b.output()}},
			{name: "input used up, output to a file", server: server{in: b.input().broken(), out: b.log()}},
			{name: "a half-closed socket", server: both(b.halfClosed(b.socketPair()))},
			{name: "a half-closed TCP connection", server: both(b.halfClosed(b.connect(tcp)))},
			{name: "a connection that is not accepted yet", server: both(link{near: b.dial(local)})},
			{name: "an open terminal", server: both(b.terminal())},
			{name: "disowned, with its output in a file", server: server{in: b.terminal().broken(), out: b.log()}},
			{name: "a daemon", server: both(b.null())},
			{name: "nohup with no reader", server: server{in: b.null(), out: b.output().broken(), program: underNohup(act(obedient)...)}},
			{name: "a live host that closed both pipes", server: server{in: b.input().broken(), out: b.output().broken(), launcher: "launch wait"}},
			{name: "the same, in a new session", server: server{in: b.input().broken(), out: b.output().broken(), launcher: "launch-detached wait"}},
		}
		for i, c := range cases {
			if c.name == "a closed TCP connection" && onMacOS() { // it looks half closed there
				cases[i].state, cases[i].reason = "", ""
			}
		}
		servers := make([]started, len(cases))
		for i, c := range cases {
			servers[i] = b.start(c.server)
		}
		rows := b.rows("")
		b.wantAlive(servers...)
		b.wantExit(b.orphans("--end --yes"), 0, "left 6 suspects")
		for i, c := range cases {
			var got row
			if at := slices.IndexFunc(rows, func(r row) bool { return r.PID == servers[i].PID }); at >= 0 {
				got = rows[at]
				rows = slices.Delete(rows, at, at+1)
			}
			if got.State != c.state || !strings.Contains(strings.Join(got.Reasons, "\n"), c.reason) {
				t.Errorf("%s: got %+v, want %q for %q", c.name, got, c.state, c.reason)
			}
			if gone := servers[i].Gone(); gone != (c.state == "abandoned") {
				t.Errorf("%s: after --end, gone is %t", c.name, gone)
			}
		}
		if len(rows) > 0 {
			t.Errorf("also listed: %+v", rows)
		}
	})
}

func TestLookingConsumesNothingAndKeepsPipesOpen(t *testing.T) {
	isolated(t, func(b bed) {
		for _, in := range []link{b.input(), b.socketPair()} {
			_, err := in.far.WriteString("unread")
			b.Check(err)
			b.start(server{in: in.broken(), out: b.output().broken()})
			live := b.output()
			b.start(server{in: b.input(), out: live})
			b.rows("")
			if got, err := io.ReadAll(in.near); string(got) != "unread" {
				t.Errorf("the input is now %q (%v)", got, err)
			}
			polled := []unix.PollFd{{Fd: int32(live.far.Fd()), Events: unix.POLLIN}}
			if n, _ := unix.Poll(polled, 0); n > 0 {
				t.Errorf("the host's end has the events %#x", polled[0].Revents)
			}
		}
	})
}

// Closing a second handle of a broken pipe would send SIGIO, which is fatal.
func TestPipeThatSignalsItsHolderIsNotOpened(t *testing.T) {
	testbed.OnlyLinux(t)
	isolated(t, func(b bed) {
		in := b.input().broken()
		s := b.start(server{in: in, out: b.output().broken(), program: act("report IO report USR1 " + obedient)})
		for _, call := range [][2]int{{unix.F_SETOWN, s.PID}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, err := unix.FcntlInt(in.near.Fd(), call[0], call[1])
			b.Check(err)
		}
		b.wantExit(b.orphans(""), 0, "cannot judge 1 process", "PID "+itoa(s.PID))
		s.Signal(syscall.SIGUSR1)
		s.launcher.Expect("got-USR1")
		if s.launcher.Count("got-IO") > 0 {
			t.Error("looking sent SIGIO")
		}
	})
}

func TestServingAClientMakesASuspect(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		t.Run(network, func(t *testing.T) {
			isolated(t, func(b bed) {
				l := b.listen(network, map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(b.Dir, "socket")}[network])
				other := b.listen(network, map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(b.Dir, "other")}[network])
				client, own, outgoing := b.connect(l), b.connect(l), b.connect(other)
				s := b.start(server{
					in: b.input().broken(), out: b.output().broken(),
					holds: []*os.File{l.file, client.near, own.near, own.far, outgoing.far},
				})
				b.wantRow("", s.PID, "suspect", "serving a client")
				b.wantExit(b.orphans("--end --yes"), 0)
				b.wantAlive(s)

				// Neither its own connection nor one that it has made is a client.
				client.broken()
				b.wantRow("", s.PID, "abandoned")

				b.dial(l)
				b.wantRow("", s.PID, "suspect", "serving a client")
			})
		})
	}
}

func TestClientOfASandboxedServerCounts(t *testing.T) {
	testbed.OnlyLinux(t)
	python := testbed.RequireTool(t, "/usr/bin/python3")
	isolated(t, func(b bed) {
		path := filepath.Join(b.Dir, "socket")
		const script = `import os, socket, sys
s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen()
os.write(3, b"ready %d\n" % os.getpid())  # say ready
c = s.accept(); os.write(3, b"accepted\n"); os.read(4, 1)`
		s := b.abandon("unshare", "--map-current-user", "--net", python, "-c", script, path)
		b.wantRow("", s.PID, "abandoned")
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		b.Check(err)
		defer unix.Close(fd)
		b.Check(unix.Connect(fd, &unix.SockaddrUnix{Name: path}))
		s.launcher.Expect("accepted")
		b.wantRow("", s.PID, "suspect", "serving a client")
	})
}

func TestClientInASandboxCounts(t *testing.T) {
	testbed.OnlyLinux(t)
	python := testbed.RequireTool(t, "/usr/bin/python3")
	isolated(t, func(b bed) {
		path := filepath.Join(b.Dir, "socket")
		l := b.listen("unix", path)
		b.Check(os.Chmod(path, 0o666))
		const script = `import os, socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); os.read(4, 1)`
		b.Start("unshare", "--map-current-user", "--net", python, "-c", script, path)
		accepted, err := l.Accept()
		b.Check(err)
		s := b.start(server{in: b.input().broken(), out: b.output().broken(), holds: []*os.File{l.file, b.toFile(accepted)}})
		b.wantRow("", s.PID, "suspect", "serving a client")
	})
}

func TestAdoptionByASubreaperCounts(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.start(server{in: b.socketPair().broken(), out: b.socketPair().broken(), launcher: "subreaper detach [ launch ] hold"})
		b.awaitParent(s, s.launcher.PID)
		b.wantRow("", s.PID, "abandoned", "adopted by actor ("+itoa(s.launcher.PID)+")")
		b.wantExit(b.orphans("--end --yes"), 0)
		b.wantGone(s)
		if s.launcher.Exited() {
			t.Error("the subreaper was ended")
		}
	})
}

// A server that leads a session shows nothing of who forked it.
func TestSubreaperAboveUsIsRecognised(t *testing.T) {
	isolated(t, func(b bed) {
		const script = `"$1" launch-detached "$1" 'say ready hold' <&5 >&6; echo adopted >&3; read go; "$2" orphans --json; :`
		for launcher, want := range map[string]int{"subreaper exec": 1, "exec": 0} {
			inner := script
			if want == 0 { // the same shell as a live launcher
				inner = strings.Replace(script, `"$1" launch-detached "$1" 'say ready hold' <&5 >&6;`, `"$1" 'setsid say ready hold' <&5 >&6 &`, 1)
			}
			cmd := b.Command(act(launcher, shell(inner, testbed.Actor(), testbed.Diewith())...)...)
			cmd.ExtraFiles = []*os.File{b.input().broken().near, b.output().broken().near}
			p := b.StartCommand(cmd)
			server := b.Pin(p.Expect("ready").PID)
			p.Expect("adopted")
			p.Send("")
			p.Wait()
			server.Signal(syscall.SIGKILL)
			if rows := b.parse(p.Finish().Stdout); len(rows) != want || want == 1 && rows[0].ParentPID != p.PID {
				t.Errorf("under %q the list is %+v, want %d rows", launcher, rows, want)
			}
		}
	})
}

func TestDetachedHelperOfALiveServerIsNotListed(t *testing.T) {
	isolated(t, func(b bed) {
		s := b.start(server{
			in: b.socketPair().broken(), out: b.socketPair().broken(), launcher: "launch wait",
			program: act("detach [ spawn [ say ready hold ] ] wait say ready hold"),
		})
		b.wantListed()
		s.launcher.Signal(syscall.SIGKILL)
		s.launcher.Wait()
		if rows := b.rows("--end --yes"); len(rows) != 2 {
			t.Errorf("once the host is dead, the list is %+v", rows)
		}
		b.wantGone(s)
	})
}

func TestDetachedHelperOfAServerWithAClientIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		l, in, out := b.listenTCP(), b.input().broken(), b.output().broken()
		s := b.start(server{in: in, out: out, holds: []*os.File{l.file, b.connect(l).near}})
		helper := b.start(server{in: in, out: out})
		b.wantExit(b.orphans("--end --yes"), 0, "shares its stdout with "+named(s))
		b.wantAlive(s, helper)
	})
}

func TestOurOwnAncestorsAreNotListed(t *testing.T) {
	isolated(t, func(b bed) {
		out := filepath.Join(b.Dir, "out")
		in := b.input()
		s := b.start(server{in: in, out: b.output().broken(), program: shell(
			`read go; "$1" orphans --json >"$2"; "$1" orphans --end --yes $$ >/dev/null; echo exit-$? >&3`, testbed.Diewith(), out)})
		in.broken()
		s.launcher.Expect("exit-1")
		b.wantPhrases(s.launcher.ExpectStderr("not ended"), "this command runs under it")
		if listed, _ := os.ReadFile(out); len(b.parse(string(listed))) > 0 {
			t.Errorf("the list is %s", listed)
		}
	})
}

func TestAnotherUsersProcessesAreLeft(t *testing.T) {
	testbed.RequireRoot(t)
	isolated(t, func(b bed) {
		root := bed{testbed.New(t), t}
		ours, port := b.serve(server{in: b.input().broken(), out: b.output().broken()})
		theirs, theirPort := root.serve(server{in: root.input().broken(), out: root.output().broken()})
		b.wantListed(ours)
		root.wantListed(theirs)
		root.wantRow("--port "+port, ours.PID, "in-use", "belongs to user 65534")
		root.wantExit(root.orphans("--end --yes "+itoa(ours.PID)), 1, "not ended")
		if result := b.orphans("--end --yes --port " + theirPort); onMacOS() {
			b.wantExit(result, 0, "root may see more")
		} else {
			b.wantExit(result, 1, "is held by user 0")
		}
		b.wantAlive(ours, theirs)
	})
}

func TestProcessThatCannotBeExaminedIsReported(t *testing.T) {
	testbed.OnlyLinux(t)
	testbed.RequireRoot(t)
	isolated(t, func(b bed) {
		root := bed{testbed.New(t), t} // only root may open a pipe that root made
		s := b.start(server{in: root.input().broken(), out: root.output().broken()})
		b.wantExit(b.orphans("--end --yes"), 0, "cannot judge 1 process with hidden descriptors: PID "+itoa(s.PID))
		b.wantRow(itoa(s.PID), s.PID, "detached", "hides its descriptors")
		b.wantAlive(s)
	})
}

func TestSystemWithoutAProcessTableSaysSo(t *testing.T) {
	testbed.OnlyLinux(t)
	testbed.RequireRoot(t)
	isolated(t, func(bed) {
		root := bed{testbed.New(t), t}
		result := root.Run(append([]string{"unshare", "--mount"}, shell(`mount -t tmpfs none /proc && exec "$@"`, command("--json")...)...)...)
		root.wantExit(result, 125, "cannot look for orphans", "/proc")
		if result.Stdout != "" {
			t.Errorf("it printed %q", result.Stdout)
		}
	})
}
