package programs

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// sparing returns the command line of a run whose command plays a shell's line,
// leaves a process that nobody uses, and exits at a line on stdin.
func sparing(line string) []string {
	return wrap("--spare-in-use --grace 30", shell("{ "+line+`; } 3>&- 4>&- </dev/null >>output 2>&1; "$@" & read line`, act("say unused hold")...)...)
}

// endRun has the command exit, and checks that diewith reports the phrases and
// has ended what nobody uses.
func endRun(t *testing.T, b *testbed.Bed, p *testbed.Process, phrases ...string) string {
	t.Helper()
	unused := b.Pin(p.Expect("unused").PID)
	p.Send("")
	result := p.Finish()
	b.WantExit(result, 0, phrases...)
	if !unused.Gone() {
		t.Errorf("a process that nobody uses was left%s", p)
	}
	t.Log(result.Stderr)
	return result.Stderr
}

func TestTmuxServerStaysWithItsPanesOnlyWhileAClientIsAttached(t *testing.T) {
	t.Parallel()
	for name, attached := range map[string]bool{"attached": true, "detached": false} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.Env = append(b.Env, "HOME="+b.Dir, "TMUX=")
			tmux := []string{testbed.RequireTool(t, "tmux"), "-f", "/dev/null", "-S", b.Dir + "/tmux"}
			// The pane's job has lost its parent, and so is tied to it by its session alone.
			pane := "(" + recordsPID + " &); exec sh"
			p := b.Start(sparing(testbed.Quote(append(slices.Clone(tmux), "new-session", "-d", pane, ";", "display-message", "-p", "#{pid}")...) + " >server")...)
			server, job := pinFromFile(t, b, "server"), pinFromFile(t, b, "pid")
			if !attached {
				// An interactive shell ignores SIGTERM, and exits once its terminal has closed.
				endRun(t, b, p, "ended")
				if !server.Gone() || !job.Gone() {
					t.Errorf("a server with no client was left%s", p)
				}
				return
			}
			client := b.StartOnTerminal(b.Command(shell(`TERM=xterm exec "$@" 3>&- 4>&-`, append(tmux, "attach")...)...))
			client.See("[0]")
			endRun(t, b, p, fmt.Sprintf("spared 3 processes; in use: tmux: server (%d), as it is serving a client", server.PID))
			client.Type("echo $((6 * 7))00\n")
			client.See("4200")
			if job.Gone() {
				t.Error("the pane's job was ended")
			}
		})
	}
}

// sshdConfig lets root in with the key "key", which is the host's too.
const sshdConfig = `HostKey %[1]s/key
AuthorizedKeysFile %[1]s/key.pub
StrictModes no
UsePAM no
PermitUserRC no
SetEnv HOME=%[1]s
`

// serveSSH listens on a port on loopback. accept has sshd answer the next connection.
func serveSSH(t *testing.T, b *testbed.Bed, sshd ...string) (port string, accept func()) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	b.Check(err)
	t.Cleanup(func() { _ = listener.Close() })
	b.Check(listener.SetDeadline(time.Now().Add(b.Patience)))
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), func() {
		conn, err := listener.AcceptTCP()
		b.Check(err)
		file, err := conn.File()
		b.Check(err)
		cmd := b.Command(sshd...)
		cmd.Stdin, cmd.Stdout = file, file
		b.StartCommand(cmd)
		_, _ = conn.Close(), file.Close()
	}
}

func TestSSHMasterStaysForAnotherSessionsConnection(t *testing.T) {
	testbed.RequireRoot(t)
	t.Parallel()
	for _, route := range []string{"direct", "jump host"} {
		t.Run(route, func(t *testing.T) {
			sshd := testbed.RequireTool(t, "sshd")
			t.Parallel()
			if !testbed.InOwnNamespace(t) {
				return
			}
			b := testbed.New(t)
			b.Check(syscall.Mount("none", "/run", "tmpfs", 0, ""))
			b.Check(os.Mkdir("/run/sshd", 0o755))
			config := b.WriteFile("sshd_config", fmt.Sprintf(sshdConfig, b.Dir), 0o644)
			b.WantSilentExit(b.Run(testbed.RequireTool(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key"), 0)
			ssh := strings.Fields("ssh -F /dev/null -i key -S master -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null")
			// The master forks into the background, so its ProxyCommand is no child of its own.
			port, accept := serveSSH(t, b, sshd, "-i", "-e", "-f", config)
			option := "Port=" + port
			if route == "jump host" {
				option = fmt.Sprintf("ProxyCommand=%s -S none -p %s -W 127.0.0.1:%[2]s 127.0.0.1", strings.Join(ssh, " "), port)
			}
			p := b.Start(sparing(testbed.Quote(slices.Concat(ssh, []string{"-o", option, "-M", "-N", "-f", "127.0.0.1"})...))...)
			accept()
			if route == "jump host" {
				accept()
			}
			b.Eventually("the master listens", func() bool { return p.Count("unused") > 0 })
			// With no master to use, this one would go nowhere.
			ssh = append(ssh, "-o", "ProxyCommand=false")
			other := b.Start(append(slices.Clone(ssh), "127.0.0.1", "echo connected; read line; echo $line")...)
			other.ExpectStdout("connected")
			endRun(t, b, p, "in use: ssh (", "as it is serving a client")
			other.Send("still here")
			other.ExpectStdout("still here")
			b.WantExit(other.Finish(), 0)
			b.WantExit(b.Run(append(ssh, "-O", "exit", "127.0.0.1")...), 0)
		})
	}
}

// onDisplay starts a run, as an ordinary user, beside an Xvfb that is outside it. Both
// are in a network namespace of their own, since Chromium must not call home. The
// function that it returns runs another client there.
func onDisplay(t *testing.T, b *testbed.Bed, line string) (p *testbed.Process, client func(args ...string) testbed.Result) {
	t.Helper()
	b.Patience *= 2
	b.AsOrdinaryUser()
	b.Env = append(b.Env, "HOME="+b.Dir, "TMPDIR="+b.Dir, "DISPLAY=:7")
	// This display has no file, only a name in that namespace.
	cmd := b.Command(testbed.RequireTool(t, "Xvfb"), ":7", "-nolisten", "unix", "-nolock", "-noreset", "-displayfd", "1")
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	server := b.StartCommand(cmd)
	server.ExpectStdout("7")
	start := func(args ...string) *testbed.Process {
		user := strconv.Itoa(testbed.Nobody)
		cmd := b.Command(append([]string{testbed.RequireTool(t, "nsenter"), "-t", strconv.Itoa(server.PID), "-n", "-S", user, "-G", user}, args...)...)
		cmd.SysProcAttr.Credential = nil
		return b.StartCommand(cmd)
	}
	return start(sparing(line)...), func(args ...string) testbed.Result { return start(args...).Finish() }
}

func TestClipboardOutlivesTheRunThatFilledIt(t *testing.T) {
	testbed.RequireRoot(t)
	xclip := testbed.RequireTool(t, "xclip")
	b := newBed(t)
	p, client := onDisplay(t, b, "echo text | xclip; until xclip -o; do sleep 0.01; done")
	endRun(t, b, p, "in use: xclip (", "as it has a window on /tmp/.X11-unix/X7")
	if pasted := client(xclip, "-o"); pasted.Stdout != "text\n" {
		t.Errorf("pasting gave %+v", pasted)
	}
}

// chromiums names the live processes of Chromium in this PID namespace, with their PIDs.
func chromiums(b *testbed.Bed) map[int]string {
	table, err := proc.Table()
	b.Check(err)
	found := map[int]string{}
	for _, info := range table {
		if strings.HasPrefix(info.Name, "chrom") && !info.Zombie {
			found[info.PID] = info.Name
		}
	}
	return found
}

func TestChromiumStaysWithItsHelpersOnlyIfItHasAWindow(t *testing.T) {
	testbed.RequireRoot(t)
	t.Parallel()
	for name, flags := range map[string]string{"window": "", "headless": "--headless --remote-debugging-port=0"} {
		t.Run(name, func(t *testing.T) {
			browser := testbed.RequireTool(t, "chromium")
			t.Parallel()
			if !testbed.InOwnNamespace(t) {
				return
			}
			b := testbed.New(t)
			page := b.WriteFile("page.html", `<script>setInterval(() => console.log("the page ticks"), 200)</script>`, 0o644)
			ticks := func() int {
				output, _ := os.ReadFile(b.Dir + "/output")
				return strings.Count(string(output), "the page ticks")
			}
			p, _ := onDisplay(t, b, browser+" --no-first-run --user-data-dir=profile --enable-logging=stderr "+flags+" "+page+" & :")
			b.Eventually("the page runs", func() bool { return ticks() > 0 })
			before := chromiums(b)
			if name == "headless" {
				if report := endRun(t, b, p, "ended"); strings.Contains(report, "spared") || len(chromiums(b)) > 0 {
					t.Errorf("%v were left%s", chromiums(b), p)
				}
				return
			}
			endRun(t, b, p, "ended 1 process: actor", "in use: chromium (", "as it has a window on /tmp/.X11-unix/X7")
			seen := ticks()
			b.Eventually("the page goes on running", func() bool { return ticks() > seen+1 })
			after := chromiums(b)
			if !slices.Contains(slices.Collect(maps.Values(after)), "chrome_crashpad") {
				t.Errorf("the crash handler is gone; there were %v, and are %v", before, after)
			}
			for pid := range after {
				_ = syscall.Kill(pid, syscall.SIGKILL) // this namespace holds only our own
			}
		})
	}
}
