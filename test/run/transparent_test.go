package run

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

// sameAsDirect runs a command after some shell, directly and wrapped, and wants
// the same output of both.
func sameAsDirect(t *testing.T, b *testbed.Bed, flags, before string, command ...string) {
	t.Helper()
	script := before + `; exec "$@"`
	direct, wrapped := b.Run(shell(script, command...)...), b.Run(shell(script, wrap(flags, command...)...)...)
	if direct != wrapped || direct.Stdout == "" {
		t.Errorf("direct:\n%+v\nwrapped:\n%+v", direct, wrapped)
	}
}

func TestArgumentsSurvive(t *testing.T) {
	sameAsDirect(t, newBed(t), "", ":", "printf", "[%s]", "--", "", "a b", "--grace", "\xff\n", strings.Repeat("x", 100000), "")
}

func TestDirectoryUmaskAndLimitsSurvive(t *testing.T) {
	sameAsDirect(t, newBed(t), "", "umask 027; ulimit -S -n 100; ulimit -S -c 0", shell("pwd; umask; ulimit -a")...)
}

func TestEnvironmentGainsOnlyTheMarker(t *testing.T) {
	b := newBed(t)
	b.Env = []string{"PATH=" + os.Getenv("PATH"), "DIEWITH_STATE_DIR=" + b.Ledger, "ODD=\xff", "EMPTY=", "GOMAXPROCS=64", "GOGC=1", "GOTRACEBACK=all"}
	for marker, command := range map[string][]string{
		"^[0-9a-f]{16}\n$":              wrap("", "env"),
		"^[0-9a-f]{16},[0-9a-f]{16}\n$": wrap("", wrap("", "env")...),
	} {
		inherited, runs, _ := strings.Cut(b.Run(command...).Stdout, "\nDIEWITH_RUNS=")
		if inherited != strings.Join(b.Env, "\n") || !regexp.MustCompile(marker).MatchString(runs) {
			t.Errorf("environment:\n%s\nmarker: %q", inherited, runs)
		}
	}
}

func TestCommandHasExactlyTheInheritedDescriptors(t *testing.T) {
	b := newBed(t)
	flags := fmt.Sprintf("--log log --pid %d --watch-fd 4", os.Getpid())
	probe := `for fd in 0 1 2 3 4 5 6 7 8 9; do (: <&$fd) 2>/dev/null && echo $fd; done; ls /dev/fd/`
	sameAsDirect(t, b, flags, "exec 7</dev/null 9>/dev/null", shell(probe)...)
}

func TestStreamsAreTheVerySameFiles(t *testing.T) {
	b := newBed(t)
	// A copy through a pipe would not share the file's offset.
	in := b.WriteFile("in", "first\nsecond\n", 0o644)
	result := b.Run(shell(`{ "$@"; cat; } <`+in, wrap("", shell(`read line; test -f /dev/stdin && echo "$line"`)...)...)...)
	if result.Stdout != "first\nsecond\n" {
		t.Errorf("stdout is %q", result.Stdout)
	}
}

func TestOtherEndSeesEOFWhenTheCommandClosesIt(t *testing.T) {
	b := newBed(t)
	socket, theirSocket := socketPair(b)
	stdout, theirStdout, err := os.Pipe()
	b.Check(err)
	cmd := b.Command(wrap("", shell(`exec 0<&- 1>&- 5>&-; exec "$@"`, act(alive)...)...)...)
	cmd.Stdout, cmd.ExtraFiles = theirStdout, []*os.File{theirSocket}
	p := b.StartCommand(cmd)
	_, _ = theirSocket.Close(), theirStdout.Close()
	for _, end := range []*os.File{socket, stdout} {
		_ = end.SetReadDeadline(time.Now().Add(testbed.Patience))
		if data, err := io.ReadAll(end); err != nil || len(data) > 0 {
			t.Errorf("read %q, %v", data, err)
		}
		_ = end.Close()
	}
	b.Eventually("stdin has no reader", func() bool {
		_, err := p.Stdin.WriteString("x")
		return err != nil
	})
	p.Expect("ready")
	wantRunning(t, p, b.Pin(p.PID))
}

func TestWorkingDirectoryIsNotPinned(t *testing.T) {
	testbed.OnlyLinux(t)
	b := newBed(t)
	p := b.Start(wrap("", act(alive)...)...)
	for _, pid := range []int{p.PID, p.Expect("ready").PPID} {
		b.Eventually("diewith leaves the directory", func() bool {
			dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
			return dir == "/"
		})
	}
}

func TestNohupSurvives(t *testing.T) {
	b := newBed(t)
	sameAsDirect(t, b, "", "trap '' HUP INT", shell("kill -HUP $$; kill -INT $$; echo survived")...)
	// A command that takes the signal back still gets it, and no stop begins.
	p := b.Start(shell(`trap '' HUP INT; exec "$@"`, wrap("--grace 0", act("report HUP report INT "+alive)...)...)...)
	p.Expect("ready")
	for name, sig := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "INT": syscall.SIGINT} {
		b.Eventually("SIG"+name+" is forwarded", func() bool {
			p.Signal(sig)
			return p.Count("got-"+name) > 0
		})
	}
	wantRunning(t, p, b.Pin(p.PID))
}

func TestSignalMaskAndDispositionsAreThoseOfADirectRun(t *testing.T) {
	testbed.OnlyLinux(t)
	sameAsDirect(t, newBed(t), "", "trap '' HUP TSTP", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
}

func TestCommandLeadsItsOwnSessionWithoutATerminal(t *testing.T) {
	b := newBed(t)
	command := b.Pin(b.Start(wrap("", act(alive)...)...).Expect("ready").PID)
	if command.SID != command.PID || command.PGID != command.PID {
		t.Errorf("the command is %+v", command.Info)
	}
}

func TestLookupFollowsExecvp(t *testing.T) {
	b := newBed(t).AsOrdinaryUser()
	for _, dir := range []string{"denied", "good"} {
		b.Check(os.Mkdir(b.Dir+"/"+dir, 0o755))
	}
	b.WriteFile("plain", `echo "no shebang $1"`, 0o755)
	b.WriteFile("denied/tool", "echo wrong", 0o644)
	b.WriteFile("good/tool", "#!/bin/sh\necho right", 0o755)
	b.WriteFile("orphan", "#!/no/such/interpreter\n", 0o755)
	for _, c := range []struct {
		path, file string
		code       int
		output     string
	}{
		{"PATH=.", "plain", 0, "no shebang x"},
		{"PATH=/nowhere:", "plain", 0, "no shebang x"},
		{"PATH=denied:plain:good", "tool", 0, "right"},
		{"UNSET=", "echo", 0, "x"},
		{"PATH=denied", "tool", 126, "permission"},
		{"PATH=.", "./good", 126, "permission"},
		{"PATH=good", "plain", 127, "plain: command not found"},
		{"PATH=.", "", 127, "not found"},
		{"PATH=.", "./orphan", 127, "interpreter"},
	} {
		cmd := b.Command(wrap("", c.file, "x")...)
		cmd.Env = []string{c.path, "DIEWITH_STATE_DIR=" + b.Ledger}
		result := b.StartCommand(cmd).Finish()
		wantExit(t, result, c.code)
		wantPhrases(t, result.Stdout+result.Stderr, c.output)
	}
	wantNoRecords(t, b)
}

func TestOtherSignalsAreForwarded(t *testing.T) {
	names := []string{"HUP", "QUIT", "USR1", "USR2", "ALRM", "WINCH", "TSTP", "CONT", "ABRT", "SEGV", "VTALRM"}
	b := newBed(t)
	p := b.Start(wrap("--grace 0", act("report "+strings.Join(names, " report ")+" say ready line exit 9")...)...)
	p.Expect("ready")
	for _, name := range names {
		p.Signal(unix.SignalNum("SIG" + name))
		p.Expect("got-" + name)
	}
	p.Send("")
	wantSilentExit(t, p.Finish(), 9)
	if words := p.Reports(); len(words) != len(names)+1 {
		t.Errorf("reports: %v", words)
	}
}

func TestExitStatusIsTheCommands(t *testing.T) {
	b := newBed(t)
	for script, code := range map[string]int{"exit 0": 0, "exit 2": 2, "exit 125": 125, "exit 130": 130, "exit 255": 255, "kill -KILL $$": 137, "kill -HUP $$": 129} {
		wantSilentExit(t, b.Run(wrap("", shell(script)...)...), code)
	}
}

func TestDeathBySigintIsPassedOnAfterCleaningUp(t *testing.T) {
	p := newBed(t).Start(wrap(longGrace, act("detach [ say ready hold ] line raise INT hold")...)...)
	p.Expect("ready")
	p.Send("")
	if result := p.Finish(); result.Signal != syscall.SIGINT {
		t.Errorf("diewith ended with %+v", result)
	}
}

func TestStatusIsNeverLostToAnOrphan(t *testing.T) {
	if !testbed.InOwnNamespace(t) {
		return
	}
	rounds := 1000
	if testing.Short() {
		rounds = 10
	}
	b := testbed.New(t)
	b.Patience *= 4
	loop := fmt.Sprintf(`i=0; while [ $i -lt %d ]; do "$@"; s=$?; [ $s = 7 ] || echo $s; i=$((i+1)); done; echo $i`, rounds)
	if result := b.Run(shell(loop, wrap("-q", shell("true & exit 7")...)...)...); result.Stdout != fmt.Sprintln(rounds) {
		t.Errorf("statuses other than 7, and the count:\n%s", result.Stdout)
	}
}

func TestHighAndPathDescriptorsAreReleasedToo(t *testing.T) {
	testbed.OnlyLinux(t)
	b := newBed(t)
	const openPath = 0x200000 // O_PATH, which poll takes for a closed descriptor
	fd, err := syscall.Open(b.Dir, openPath|syscall.O_CLOEXEC, 0)
	b.Check(err)
	dir := os.NewFile(uintptr(fd), b.Dir)
	defer dir.Close()
	cmd := b.Command(wrap("", act(alive)...)...)
	cmd.ExtraFiles = make([]*os.File, 500)
	cmd.ExtraFiles[0], cmd.ExtraFiles[499] = dir, dir
	p := b.StartCommand(cmd)
	command := p.Expect("ready")
	holds := func(pid, fd int) bool {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
		return target == b.Dir
	}
	for _, fd := range []int{5, 504} {
		b.Eventually("diewith lets go", func() bool { return holds(command.PID, fd) && !holds(command.PPID, fd) && !holds(p.PID, fd) })
	}
}
