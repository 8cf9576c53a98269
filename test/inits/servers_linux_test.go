package inits

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/recipe"
	"github.com/diewith/diewith/test/testbed"
)

// serverRecipe returns a recipe from the page, with the programs that it names
// replaced by ours.
func serverRecipe(t *testing.T, marker, program string) recipe.Recipe {
	t.Helper()
	found := recipe.Find(t, "servers.md", marker)
	found.Text = strings.NewReplacer("/usr/local/bin/diewith", testbed.Diewith(), "/usr/local/bin/app", program).Replace(found.Text)
	return found
}

// app writes a program for a recipe to run, and puts diewith in PATH.
func app(b *testbed.Bed, script string) string {
	b.Env = append(b.Env, "PATH="+filepath.Dir(testbed.Diewith())+":"+b.Dir+":"+os.Getenv("PATH"))
	return b.WriteFile("app", fmt.Sprintf("#!/bin/sh\nexec %s '%s'\n", testbed.Actor(), script), 0o755)
}

func unixSocket(t *testing.T, b *testbed.Bed, kind int) *os.File {
	t.Helper()
	fd, err := unix.Socket(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	b.Check(err)
	socket := os.NewFile(uintptr(fd), "socket")
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func TestSocketActivationNamesTheCommand(t *testing.T) {
	activate := testbed.RequireTool(t, "systemd-socket-activate")
	const script = `import os, socket
peer, _ = socket.socket(fileno=3).accept()
print(os.environ["LISTEN_PID"] == str(os.getpid()), os.environ["LISTEN_FDS"], peer.recv(5).decode())`
	t.Parallel()
	for _, form := range []string{"ordinary", "PID 1", "catatonit"} {
		t.Run(form, func(t *testing.T) {
			b := newBed(t)
			program, start := testbed.Diewith(), starter(b.Start)
			switch form {
			case "PID 1":
				start = asPID1(t, b)
			case "catatonit":
				program = link(b, form)
			}
			address := &unix.SockaddrUnix{Name: b.Dir + "/socket"}
			p := start(activate, "-E", "DIEWITH_STATE_DIR", "-l", address.Name, program, "--", python(t), "-c", script)
			p.ExpectStderr("Listening")
			client := unixSocket(t, b, unix.SOCK_STREAM)
			b.Check(unix.Connect(int(client.Fd()), address))
			_, err := client.WriteString("hello")
			b.Check(err)
			if result := p.Finish(); result.Code != 0 || result.Stdout != "True 1 hello\n" {
				t.Errorf("got %+v", result)
			}
		})
	}
}

func TestOnlyVariablesThatNameDiewithAreReaddressed(t *testing.T) {
	command := wrap("", shell(`test $WATCHDOG_PID = $$ && echo $LISTEN_PID`)...)
	if result := newBed(t).Run(shell(`LISTEN_PID=1 WATCHDOG_PID=$$ exec "$@"`, command...)...); result.Stdout != "1\n" {
		t.Errorf("got %+v", result)
	}
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	analyze := testbed.RequireTool(t, "systemd-analyze")
	b := newBed(t)
	result := b.Run(analyze, "verify", "--man=no",
		b.WriteFile("app.service", serverRecipe(t, "[Service]", testbed.Actor()).Text, 0o644),
		b.WriteFile("app.socket", serverRecipe(t, "[Socket]", testbed.Actor()).Text, 0o644))
	wantExit(t, result, 0)
	if strings.Contains(result.Stdout+result.Stderr, "app.") {
		t.Errorf("systemd-analyze complains: %+v", result)
	}
}

func TestUnitsCommandNotifiesAndDrains(t *testing.T) {
	b := newBed(t)
	manager := unixSocket(t, b, unix.SOCK_DGRAM)
	address := &unix.SockaddrUnix{Name: b.Dir + "/notify"}
	b.Check(unix.Bind(int(manager.Fd()), address))
	b.Env = append(b.Env, "NOTIFY_SOCKET="+address.Name)
	program := b.WriteFile("notifying", fmt.Sprintf("#!/bin/sh\n%s --ready --no-block && exec %s\n",
		testbed.RequireTool(t, "systemd-notify"), app(b, server)), 0o755)
	p := b.Start(strings.Fields(serverRecipe(t, "[Service]", program).Field(`ExecStart=(.*)`))...)
	p.ExpectN("ready", 2)
	message := make([]byte, 64)
	n, err := manager.Read(message)
	b.Check(err)
	if string(message[:n]) != "READY=1" {
		t.Errorf("the manager got %q", message[:n])
	}
	p.Signal(syscall.SIGTERM) // KillMode=mixed signals the main process alone
	wantDrain(t, b, p)
}

const leavesAChild = "detach [ on TERM [ say asked exit 0 ] say ready hold ] line exit 4"

func TestCronLineEndsWhatTheJobLeaves(t *testing.T) {
	b := newBed(t)
	p := b.Start(shell(serverRecipe(t, "* * *", app(b, leavesAChild)).Field(`(?m)^(?:[\d*]+ ){5}(.*)`))...)
	p.Expect("ready")
	p.Send("")
	wantExit(t, p.Finish(), 4, "ended 1 process")
	wantReports(t, p, "asked")
}

// sshd gives the line to a shell, on pipes that it closes with the connection.
func TestSSHLineEndsTheTreeWhenItsInputCloses(t *testing.T) {
	b := newBed(t)
	program := app(b, "detach [ on TERM [ say asked exit 0 ] say ready hold ] hold")
	p := b.Start(shell(serverRecipe(t, "ssh ", program).Field(`ssh \S+ '(.*)'`))...)
	p.Expect("ready")
	b.Check(p.Stdin.Close())
	wantExit(t, p.Finish(), 143, "descriptor 0")
	wantReports(t, p, "asked")
}

// startStep runs the step as GitHub's runner does: bash, with the text in a file.
func startStep(t *testing.T, b *testbed.Bed, script string) *testbed.Process {
	t.Helper()
	step := b.WriteFile("step", serverRecipe(t, "run: ", app(b, script)).Field(`run: (.*)`)+"\n", 0o644)
	p := b.Start(testbed.RequireTool(t, "bash"), "-e", step)
	p.Expect("ready")
	return p
}

func TestCIStepEndsWhenTheRunnerKillsIt(t *testing.T) {
	p := startStep(t, newBed(t), leavesAChild)
	p.Signal(syscall.SIGKILL)
	p.Finish()
	wantReports(t, p, "asked")
}

func TestCIStepHearsTheRunnersFirstSignal(t *testing.T) {
	p := startStep(t, newBed(t), "on INT [ say interrupted exit 4 ] "+leavesAChild)
	p.Signal(syscall.SIGINT)
	wantExit(t, p.Finish(), 4)
	wantReports(t, p, "interrupted", "asked")
}

func TestSystemdExecPIDFollowsTheCommand(t *testing.T) {
	b := newBed(t)
	b.WantSilentExit(b.Run(shell(`SYSTEMD_EXEC_PID=$$ exec "$@"`, wrap("", shell(`test $SYSTEMD_EXEC_PID = $$`)...)...)...), 0)
	b.WantSilentExit(b.Run(shell(`SYSTEMD_EXEC_PID=1 exec "$@"`, wrap("", shell(`test $SYSTEMD_EXEC_PID = 1`)...)...)...), 0)
}
