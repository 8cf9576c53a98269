package run

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

const (
	spareInUse = longGrace + " --spare-in-use"
	// serving waits for one client, and then plays alive.
	serving = "listen socket say listening accept " + alive
	display = "./.X11-unix/X0"
)

func newSocketBed(t *testing.T) *testbed.Bed {
	t.Helper()
	testbed.KernelLimit(t, "it tells only root who is at the other end of a socket", testbed.OpenBSD)
	return newBed(t)
}

// connect has a process outside the run use the socket of one that plays serving, which it returns.
func connect(b *testbed.Bed, p *testbed.Process) testbed.Pinned {
	p.Expect("listening")
	b.Start(act("connect socket hold")...)
	return b.Pin(p.Expect("ready").PID)
}

// startDisplay listens where an X server would.
func startDisplay(b *testbed.Bed) *testbed.Process {
	b.Check(os.Mkdir(b.Dir+"/.X11-unix", 0o755))
	server := b.Start(act("listen " + display + " say listening accept say accepted hold")...)
	server.Expect("listening")
	return server
}

func TestDaemonThatAnotherSessionUsesIsSparedAndNamed(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(launcher *testbed.Process, front testbed.Pinned){
		"command exits":   func(p *testbed.Process, _ testbed.Pinned) { p.Send("") },
		"SIGTERM":         func(_ *testbed.Process, front testbed.Pinned) { front.Signal(syscall.SIGTERM) },
		"launcher killed": func(p *testbed.Process, _ testbed.Pinned) { p.Signal(syscall.SIGKILL) },
		"keeper killed":   func(_ *testbed.Process, front testbed.Pinned) { front.Keeper().Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newSocketBed(t)
			script := "spawn [ say doomed hold ] detach [ spawn [ say child hold ] " + serving + " ] line"
			p := b.Start(act("launch hold", wrap(spareInUse, act(script)...)...)...)
			front, daemon := b.Pin(p.Expect("launched").PID), connect(b, p)
			child, doomed := b.Pin(p.Expect("child").PID), b.Pin(p.Expect("doomed").PID)
			end(p, front)
			p.ExpectStderr(fmt.Sprintf("; spared 2 processes; in use: actor (%d), as it is serving a client\n", daemon.PID))
			front.AwaitGone()
			wantRunning(t, p, daemon)
			if child.Gone() || !doomed.Gone() {
				t.Errorf("the wrong processes were ended%s", p)
			}
			wantNoRecords(t, b)
		})
	}
}

func TestProcessInUseIsSparedWhateverTheOtherFlags(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--grace 0", "--order main-first", "--spare nothing", "--fail-on-leak"} {
		t.Run(flags, func(t *testing.T) {
			b := newSocketBed(t)
			p := b.Start(wrap(spareInUse+" "+flags, act("spawn [ "+serving+" ] line")...)...)
			daemon := connect(b, p)
			p.Send("")
			wantExit(t, p.Wait(), 0)
			wantRunning(t, p, daemon)
		})
	}
}

func TestWindowSparesAProcessWithItsHelpersAndServers(t *testing.T) {
	b := newSocketBed(t)
	server := startDisplay(b)
	// None of the other two descends from the one with the window.
	const script = `"$1" 'listen socket say listening accept say server hold' &
read line
"$1" "connect socket connect $2 $3" | "$1" 'say filter hold' &
"$1" 'say doomed hold' &
read line`
	p := b.Start(wrap(spareInUse, shell(script, testbed.Actor(), display, alive)...)...)
	p.Expect("listening")
	p.Send("")
	server.Expect("accepted")
	pin := func(word string) testbed.Pinned { return b.Pin(p.Expect(word).PID) }
	window, itsServer, filter, doomed := pin("ready"), pin("server"), pin("filter"), pin("doomed")
	p.Send("")
	p.ExpectStderr("spared 3 processes")
	p.ExpectStderr("as it has a window on " + display)
	wantExit(t, p.Wait(), 0)
	wantRunning(t, p, window)
	if itsServer.Gone() || filter.Gone() || !doomed.Gone() {
		t.Errorf("the wrong processes were ended%s", p)
	}
}

func TestInsideClientOfASparedDaemonIsEnded(t *testing.T) {
	twice := strings.TrimSuffix(serving, "hold") + "accept say accepted hold"
	b := newSocketBed(t)
	p := b.Start(wrap(spareInUse, act("spawn [ "+twice+" ] line spawn [ connect socket say doomed hold ] line")...)...)
	daemon := connect(b, p)
	p.Send("")
	p.Expect("accepted")
	doomed := b.Pin(p.Expect("doomed").PID)
	p.Send("")
	p.Wait()
	if !doomed.Gone() {
		t.Errorf("the client was spared with its server%s", p)
	}
	wantRunning(t, p, daemon)
}

func TestWhatNobodyOutsideUsesIsEnded(t *testing.T) {
	t.Parallel()
	const client = "spawn [ connect socket hold ] "
	for name, script := range map[string]string{
		"no client":                  "detach [ listen socket say ready hold ] hold",
		"the client is its child":    "detach [ listen socket " + client + "accept say ready hold ] hold",
		"the command is its client":  "detach [ listen socket say listening accept say ready hold ] line connect socket hold",
		"the display is in the tree": "detach [ listen ./wayland-0 spawn [ connect ./wayland-0 hold ] accept say ready hold ] hold",
		"it is a database's client":  "detach [ connect database say ready hold ] hold",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.Start(act("listen database say listening accept hold")...).Expect("listening")
			p := b.Start(wrap(spareInUse, act(script)...)...)
			if strings.Contains(script, "line") {
				p.Expect("listening")
				p.Send("")
			}
			p.Expect("ready")
			p.Signal(syscall.SIGTERM)
			b.WantSilentExit(p.Finish(), 143)
		})
	}
}

func TestTCPClientSparesNothing(t *testing.T) {
	const server = `import os, socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
client = listener.accept()
os.write(3, b"ready\n"), os.read(4, 1)`
	b := newBed(t)
	p := b.Start(wrap(spareInUse, act("launch line", testbed.Python(t, server)...)...)...)
	client, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(p.ExpectStdout("\n")))
	b.Check(err)
	defer func() { _ = client.Close() }()
	p.Expect("ready")
	p.Send("")
	b.WantExit(p.Finish(), 0, "ended 1 process")
}

func TestCommandIsEndedThoughItIsInUse(t *testing.T) {
	b := newBed(t)
	p := b.Start(wrap("--spare-in-use --grace 0", act("ignore TERM spawn [ hold ] listen socket say listening accept say ready hold")...)...)
	connect(b, p)
	p.Signal(syscall.SIGTERM)
	b.WantExit(p.Finish(), 137, "SIGKILL")
}

func TestLaunchersOwnConnectionToADisplaySparesNothing(t *testing.T) {
	b := newBed(t)
	server := startDisplay(b)
	conn, err := net.Dial("unix", b.Dir+"/"+display)
	b.Check(err)
	defer func() { _ = conn.Close() }()
	server.Expect("accepted")
	file, err := conn.(*net.UnixConn).File()
	b.Check(err)
	defer func() { _ = file.Close() }()
	cmd := b.Command(wrap(spareInUse, shell(`"$@" & read line`, act("say ready hold")...)...)...)
	cmd.ExtraFiles = []*os.File{file}
	p := b.StartCommand(cmd)
	p.Expect("ready")
	p.Send("")
	b.WantExit(p.Finish(), 0, "ended 1 process")
}

func TestDaemonWhoseClientLeavesDuringTheStopIsEnded(t *testing.T) {
	b := newSocketBed(t)
	p := b.Start(wrap(spareInUse, act("spawn [ on TERM [ say leaving line exit 0 ] say slow hold ] detach [ "+serving+" ] hold")...)...)
	p.Expect("listening")
	client := b.Start(act("connect socket hold")...)
	daemon := b.Pin(p.Expect("ready").PID)
	p.Expect("slow")
	p.Signal(syscall.SIGTERM)
	p.Expect("leaving")
	wantRunning(t, p, daemon)
	client.Signal(syscall.SIGKILL)
	daemon.AwaitGone()
	p.Send("")
	b.WantSilentExit(p.Finish(), 143)
}

func TestProcessInUseOutlivesBothDiewithsAndASweep(t *testing.T) {
	b := newSocketBed(t)
	// It is in the command's group, which the kernel would otherwise kill.
	p := b.Start(wrap(spareInUse, act("detach [ say doomed hold ] spawn [ "+serving+" ] hold")...)...)
	daemon, doomed := connect(b, p), b.Pin(p.Expect("doomed").PID)
	command := b.Pin(daemon.PPID)
	b.Pin(p.PID).KillBoth()
	if !testbed.Portable {
		command.AwaitGone()
	}
	for _, args := range [][]string{{"sweep", "--dry-run"}, {"sweep"}} {
		if result := b.Run(append([]string{testbed.Diewith()}, args...)...); !strings.Contains(result.Stdout+result.Stderr, "as it is serving a client") {
			t.Errorf("%s said: %+v", args, result)
		}
	}
	wantRunning(t, p, daemon)
	if !doomed.Gone() {
		t.Error("the sweep left a process that is not in use")
	}
}

func TestSpareInUseRunsWhereTheEvidenceIsWithheld(t *testing.T) {
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	hidden := `exec unshare -m sh -c 'mount -t tmpfs none /proc && exec "$@"' sh "$@"`
	p := b.Start(shell(hidden, wrap(spareInUse, act("spawn [ say ready hold ] line exit 4")...)...)...)
	p.Expect("ready")
	p.Send("")
	b.WantExit(p.Finish(), 4)
}
