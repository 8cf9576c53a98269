package models

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestWatchFdRefusesAListeningSocketButNotOneThatHasLostItsPeer(t *testing.T) {
	b := newBed(t)
	run := func(fd int) testbed.Result {
		file := os.NewFile(uintptr(fd), "socket")
		defer file.Close()
		cmd := b.Command(wrap("--watch-fd 5", act("hold")...)...)
		cmd.ExtraFiles = []*os.File{file}
		return b.StartCommand(cmd).Finish()
	}
	listener, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	b.Check(err)
	b.Check(syscall.Bind(listener, &syscall.SockaddrUnix{Name: b.Dir + "/socket"}))
	b.Check(syscall.Listen(listener, 1))
	b.WantExit(run(listener), 2, "a listening socket has no other end")

	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	b.Check(err)
	b.Check(syscall.Close(pair[1]))
	b.WantExit(run(pair[0]), 143)
}

func TestCtrlTReachesTheCommandOnce(t *testing.T) {
	if testbed.ChosenModel() == testbed.NoModel {
		t.Skip("Linux has no SIGINFO; the models use SIGPWR for it")
	}
	b := newBed(t)
	s := b.StartOnTerminal(b.Command(shell(`exec "$@" >/dev/null`, wrap("", act("report PWR report USR1 say ready hold")...)...)...))
	s.Expect("ready")
	front := b.Pin(s.PID)
	front.SignalGroup(syscall.SIGPWR)
	s.Expect("got-PWR")
	// Whatever diewith was going to pass on has come before these two have.
	for range 2 {
		front.Signal(syscall.SIGUSR1)
		s.Expect("got-USR1")
	}
	s.WantReports("got-PWR", "got-USR1", "got-USR1")
}

func TestCommandOfDumbInitAsSessionLeaderHasTheTerminal(t *testing.T) {
	b := newBed(t)
	b.Check(os.Symlink(testbed.Diewith(), b.Dir+"/dumb-init"))
	s := b.StartOnTerminal(b.Command(append([]string{b.Dir + "/dumb-init"}, shell(`read word </dev/tty && echo "got $word"`)...)...))
	s.Type("keys\n")
	if got := s.Finish(); got.Code != 0 || !strings.Contains(got.Stdout, "got keys") {
		t.Errorf("the run ended with %+v", got)
	}
}

func TestTerminalIsTakenBackFromAGroupOfZombies(t *testing.T) {
	b := newBed(t)
	// A shell is killed while its job has the terminal. Where diewith adopts no
	// orphans, the job goes to a launcher that does not reap it.
	killedShell := shell(`set -m; "$@"; :`, act("say ready hold")...)
	script := shell(`"$@"; echo foreground $(ps -o tpgid= -o pgid= -p $$) >&3`, wrap("", killedShell...)...)
	s := b.StartOnTerminal(b.Command(act("subreaper launch hold", script...)...))
	b.Pin(s.Expect("ready").PPID).Signal(syscall.SIGKILL)
	if got := s.Expect("foreground"); got.PID != got.PPID {
		t.Errorf("group %d has the terminal, and not the script's, %d", got.PID, got.PPID)
	}
}

func TestPipeIsNotTakenForATerminalWhereThereIsNoDevTTY(t *testing.T) {
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	p := b.Start(shell(`exec unshare -m sh -c 'mount -t tmpfs none /dev && exec "$@"' sh "$@"`, wrap("", act("say ready hold")...)...)...)
	// On a terminal it would share the front's group.
	if command := b.Pin(p.Expect("ready").PID); command.PGID == p.PID {
		t.Errorf("the command is %+v, and the front %d", command.Info, p.PID)
	}
}

func TestRecordsOutliveTheCleaningOfTmpOnMacOS(t *testing.T) {
	t.Parallel()
	want, found := map[testbed.Model]string{testbed.MacOS: "/var/tmp", testbed.Sandbox: "/tmp"}[testbed.ChosenModel()]
	if !found {
		t.Skip("tests a feature of macOS")
	}
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	b.Env = slices.DeleteFunc(b.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "DIEWITH_") || strings.HasPrefix(entry, "XDG_")
	})
	// Only the two ledgers are hidden, since the test's own files are in /tmp.
	for _, dir := range []string{"/tmp/diewith-0", "/var/tmp/diewith-0"} {
		b.Check(os.MkdirAll(dir, 0o700))
		b.Check(syscall.Mount("none", dir, "tmpfs", 0, "mode=700"))
	}
	b.Start(wrap("--name usual", act("say ready hold")...)...).Expect("ready")
	if records, _ := filepath.Glob(want + "/diewith-0/*.json"); len(records) != 1 {
		t.Errorf("%s has the records %q", want, records)
	}
	for _, dir := range []string{"/tmp", "/var/tmp"} {
		cmd := b.Command(wrap("--name in-"+strings.ReplaceAll(dir[1:], "/", "-"), act("say ready hold")...)...)
		cmd.Env = append(cmd.Env, "DIEWITH_STATE_DIR="+dir+"/diewith-0")
		b.StartCommand(cmd).Expect("ready")
	}
	listing := b.Run(testbed.Diewith(), "ps").Stdout
	for _, name := range []string{"usual", "in-tmp", "in-var-tmp"} {
		if !strings.Contains(listing, name) {
			t.Errorf("ps lacks the run %q:\n%s", name, listing)
		}
	}
}
