package ledger

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// guard is a process whose stdin leads to a guard.
type guard struct {
	*testbed.Process
	b bed
	// unread is the pipe's reading end, kept to see what the guard has taken.
	unread, requests *os.File
}

func guardLine(flags string) []string {
	return append([]string{testbed.Diewith(), "guard"}, strings.Fields(flags)...)
}

func (b bed) startGuard(args []string) guard {
	b.t.Helper()
	unread, requests, err := os.Pipe()
	b.Check(err)
	cmd := b.Command(args...)
	cmd.Stdin = unread
	g := guard{b.StartCommand(cmd), b, unread, requests}
	b.t.Cleanup(func() { _, _ = unread.Close(), requests.Close() })
	return g
}

func (g guard) write(text string) {
	g.b.t.Helper()
	_, err := g.requests.WriteString(text)
	g.b.Check(err)
}

// tell returns once the guard has acted on the lines. It sends no replies, but
// reads a further blank line only when it is done with them.
func (g guard) tell(format string, args ...any) {
	g.b.t.Helper()
	for _, text := range []string{fmt.Sprintf(format, args...), "\n"} {
		g.write(text)
		g.b.Eventually("the guard has read its input", func() bool {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(g.unread.Fd()), Events: unix.POLLIN}}, 0)
			return err == nil && ready == 0
		})
	}
}

func (g guard) hangUp() testbed.Result {
	g.b.t.Helper()
	g.b.Check(g.requests.Close())
	return g.Finish()
}

// server starts an actor that leads a session, and pins whoever reports "ready".
func (b bed) server(script string) (*testbed.Process, testbed.Pinned) {
	b.t.Helper()
	p := b.Start(act(script)...)
	return p, b.Pin(p.Expect("ready").PID)
}

func TestGuardEndsRegisteredGroupsAtEOFAndNoOthers(t *testing.T) {
	b := newBed(t)
	p, worker := b.server("spawn [ on TERM [ say bye exit 0 ] say ready hold ] hold")
	_, released := b.server(obedient)
	_, unknown := b.server(obedient)
	g := b.startGuard(guardLine("--grace 1h --parent-pgid " + itoa(syscall.Getpgrp())))
	g.tell("register %d\nregister %[1]d\nregister %d\nunregister %[2]d\nunregister %d\n", p.PID, released.PID, unknown.PID)
	b.wantAlive(worker)
	result := g.hangUp()
	b.wantSilentExit(result, 0)
	if result.Stdout != "" {
		t.Errorf("the guard replied %q", result.Stdout)
	}
	b.wantGone(worker)
	p.Expect("bye")
	b.wantAlive(released, unknown)
}

func TestGuardKillsWhatIgnoresSIGTERMAfterTheDefaultGrace(t *testing.T) {
	b := newBed(t)
	p, worker := b.server("spawn [ " + stubborn + " ] hold")
	g := b.startGuard(guardLine(""))
	g.write(fmt.Sprintf("register %d\n", p.PID))
	b.wantSilentExit(g.hangUp(), 0)
	b.wantGone(worker)
	p.Finish()
	if p.Count("got-TERM") != 1 {
		t.Errorf("want one SIGTERM%s", p)
	}
}

func TestGuardEndsAGroupWhoseLeaderHasExited(t *testing.T) {
	for _, registeredFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("registered first ", registeredFirst), func(t *testing.T) {
			b := newBed(t)
			// The group is not a session, which would be proof of its own.
			p, member := b.server("group [ spawn [ say ready hold ] line ] wait")
			g := b.startGuard(guardLine(""))
			if registeredFirst {
				g.tell("register %d\n", member.PGID)
			}
			p.Send("")
			p.Wait()
			if !registeredFirst {
				g.tell("register %d\n", member.PGID)
			}
			b.wantSilentExit(g.hangUp(), 0)
			b.wantGone(member)
		})
	}
}

func TestGuardDoesNotWaitForAGroupOfZombies(t *testing.T) {
	b := newBed(t)
	p, leader := b.server("group [ say ready hold ] hold")
	parent := b.Pin(p.PID)
	parent.Signal(syscall.SIGSTOP)
	parent.AwaitStopped(true)
	g := b.startGuard(guardLine("--grace 1h"))
	g.tell("register %d\n", leader.PID)
	b.wantSilentExit(g.hangUp(), 0)
	b.wantGone(leader)
}

func TestGuardAcceptsCRLFAndSpacesAndIgnoresTheMalformed(t *testing.T) {
	b := newBed(t)
	_, first := b.server(obedient)
	_, second := b.server(obedient)
	_, bystander := b.server(obedient)
	g := b.startGuard(guardLine(""))
	g.write(fmt.Sprintf("register %d\r\n", first.PID))
	for _, line := range []string{
		"", "register", "register N 5", "REGISTER N", "register Nx", "register -N", "register N.0", "kill N", "\x00\xff N",
		"register N" + strings.Repeat(" ", 256), strings.Repeat(" ", 1<<20) + "register N",
	} {
		g.write(strings.ReplaceAll(line, "N", itoa(bystander.PID)) + "\n")
	}
	g.write(fmt.Sprintf(" \tregister   %d \nregister %d", second.PID, bystander.PID))
	b.wantSilentExit(g.hangUp(), 0)
	b.wantGone(first, second)
	b.wantAlive(bystander)
}

func TestGuardRefusesToStartInTheHostsGroup(t *testing.T) {
	b := newBed(t)
	for _, flags := range []string{"", "--parent-pgid $$"} {
		b.wantExit(b.Run(shell(`"$1" guard `+flags+`; exit $?`, testbed.Diewith())...), 2, "process group")
	}
}

func TestGuardIgnoresSIGINTAndSIGHUP(t *testing.T) {
	b := newBed(t)
	_, server := b.server(obedient)
	_, later := b.server(obedient)
	g := b.startGuard(guardLine(""))
	g.tell("register %d\n", server.PID)
	g.Signal(syscall.SIGINT)
	g.Signal(syscall.SIGHUP)
	g.tell("register %d\n", later.PID)
	b.wantAlive(server)
	b.wantSilentExit(g.hangUp(), 0)
	b.wantGone(server, later)
}

func TestGuardEndsItsGroupsAtSIGTERM(t *testing.T) {
	b := newBed(t)
	_, server := b.server(obedient)
	g := b.startGuard(guardLine(""))
	g.tell("register %d\n", server.PID)
	g.Signal(syscall.SIGTERM)
	b.wantSilentExit(g.Finish(), 0)
	b.wantGone(server)
}

func TestGuardSeesTheHostDieWhileThePipeIsHeldOpen(t *testing.T) {
	for name, line := range map[string][]string{
		"as its child":        guardLine(""),
		"from a spent thread": guardLine("--parent-pgid %PID"),
		"through a shell":     shell(`"$@"; :`, guardLine("--parent-pgid %PID")...),
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			_, server := b.server(obedient)
			host := b.startGuard(act("thread [ launch-detached ] say started hold", line...))
			host.Expect("started")
			host.tell("register %d\n", server.PID)
			b.wantAlive(server)
			host.Signal(syscall.SIGKILL)
			host.Finish()
			b.wantGone(server)
		})
	}
}

func TestGuardEndsMoreGroupsThanItHasDescriptors(t *testing.T) {
	b := newBed(t)
	const servers = 40
	p := b.Start(act("times " + itoa(servers) + " [ group [ say ready hold ] ] wait")...)
	g := b.startGuard(shell(`ulimit -n 32 && exec "$@"`, guardLine("")...))
	for _, report := range p.ExpectN("ready", servers) {
		g.write(fmt.Sprintf("register %d\n", report.PID))
	}
	b.wantSilentExit(g.hangUp(), 0)
	p.Finish()
}

func TestGuardWithTooFewDescriptorsDoesItsWorkOrSaysSo(t *testing.T) {
	b := newBed(t)
	const ample = 16
	for limit := 5; limit <= ample; limit++ {
		p, server := b.server(obedient)
		cmd := b.Command(shell(fmt.Sprintf(`exec 3>&- 4>&-; ulimit -n %d; exec "$@"`, limit), guardLine("")...)...)
		cmd.Stdin = strings.NewReader(fmt.Sprintf("register %d\n", server.PID))
		if result := b.StartCommand(cmd).Finish(); result.Code == 0 || limit == ample {
			b.wantSilentExit(result, 0)
			b.wantGone(server)
		} else {
			b.wantExit(result, 125, "too many open files")
			server.Signal(syscall.SIGKILL)
		}
		p.Finish()
	}
}

func TestGuardReportsAGroupThatItMayNotSignal(t *testing.T) {
	testbed.RequireRoot(t)
	b := newBed(t)
	_, server := b.server(obedient)
	b.AsOrdinaryUser()
	g := b.startGuard(guardLine("--grace 0"))
	g.tell("register %d\n", server.PID)
	b.wantExit(g.hangUp(), 0, fmt.Sprintf("left process group %d: this user may not signal it", server.PID))
}
