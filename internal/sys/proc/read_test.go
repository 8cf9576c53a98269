//go:build linux || darwin || freebsd || openbsd || netbsd

package proc

import (
	"errors"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

func TestReadOwnRow(t *testing.T) {
	check(t, Check())
	got := must(Read(os.Getpid()))(t)
	if got.PID != os.Getpid() || got.PPID != os.Getppid() || got.PGID != must(unix.Getpgid(0))(t) || got.Zombie || got.Stopped {
		t.Errorf("own row is %+v", got)
	}
	sid, err := kernel.Getsid(0)
	// Session 0, which a bare init's children are in, has no leader for OpenBSD to name.
	if kernel.System == kernel.OpenBSD && (sid == 0 || errors.Is(err, unix.ESRCH)) {
		sid, err = Leaderless, nil
	}
	if err == nil && got.SID != sid {
		t.Errorf("SID = %d, want %d", got.SID, sid)
	}
	if got.Gone() {
		t.Error("we are gone")
	}
}

func TestReadSessionLeader(t *testing.T) {
	cmd := command(t, "idle")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pid := start(t, cmd)
	if got := must(Read(pid))(t); got.PPID != os.Getpid() || got.PGID != pid || got.SID != pid || got.TTY != 0 {
		t.Errorf("row is %+v", got)
	}
}

func TestReadGroupLeader(t *testing.T) {
	cmd := command(t, "idle")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pid := start(t, cmd)
	own := must(Read(os.Getpid()))(t)
	if got := must(Read(pid))(t); got.PGID != pid || got.SID != own.SID || got.TTY != own.TTY {
		t.Errorf("row is %+v; ours is %+v", got, own)
	}
}

func TestZombieThenGone(t *testing.T) {
	cmd := command(t, "idle")
	pid := start(t, cmd)
	id := must(Read(pid))(t).Identity
	if id.Gone() {
		t.Fatal("a live child is gone")
	}
	check(t, cmd.Process.Kill())
	eventually(t, "a zombie", func() bool {
		info, err := Read(pid)
		return err == nil && info.Zombie
	})
	if !id.Gone() {
		t.Error("a zombie is not gone")
	}
	// In a sandbox on macOS, which also withholds the boot's name, zombies are not found.
	sandboxed := kernel.System == kernel.MacOS && must(Boot())(t) == ""
	if !sandboxed && !slices.ContainsFunc(must(Table())(t), func(row Info) bool { return row.PID == pid && row.Zombie }) {
		t.Error("Table lacks the zombie")
	}

	_ = cmd.Wait()
	for name, err := range map[string]error{
		"Read": errorOf(Read(pid)), "Args": errorOf(Args(pid)), "Environ": errorOf(Environ(pid)),
		"Owner": errorOf(Owner(pid)), "Memory": errorOf(Memory(pid)),
	} {
		if !errors.Is(err, ErrGone) {
			t.Errorf("%s of a reaped child: %v", name, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestReadRefusesGroupNumbers(t *testing.T) {
	for _, pid := range []int{0, -1, -os.Getpid()} {
		if _, err := Read(pid); !errors.Is(err, ErrGone) {
			t.Errorf("Read(%d): %v", pid, err)
		}
	}
}

func TestReusedPIDIsGone(t *testing.T) {
	id := must(Read(os.Getpid()))(t).Identity
	id.Birth += 2
	if !id.Gone() {
		t.Error("another birth passed for ours")
	}
}

func TestStopped(t *testing.T) {
	cmd := command(t, "idle")
	pid := start(t, cmd)
	check(t, cmd.Process.Signal(unix.SIGSTOP))
	eventually(t, "the stop", func() bool { return must(Read(pid))(t).Stopped })
	if must(Read(pid))(t).Gone() {
		t.Error("a stopped child is gone")
	}
	check(t, cmd.Process.Signal(unix.SIGCONT))
	eventually(t, "the child to continue", func() bool { return !must(Read(pid))(t).Stopped })
}

var awkwardNames = []string{") R 1 (", ") Z 1 1 1 0", "two\nlines", "(", " "}

func TestAwkwardNames(t *testing.T) {
	for _, name := range awkwardNames {
		got := must(Read(start(t, commandNamed(t, name))))(t)
		if got.Name != name || got.PPID != os.Getpid() || got.Zombie {
			t.Errorf("row of %q is %+v", name, got)
		}
	}
}

func TestArgs(t *testing.T) {
	for name, args := range map[string][]string{
		"awkward":     {"", "two words", "A=1", "new\nline", "\xff"},
		"long":        {strings.Repeat("x", 40_000), "end"},
		"empty first": {"x"},
	} {
		cmd := command(t, "idle", args...)
		if name == "empty first" {
			cmd.Args[0] = ""
		}
		if got := must(readArgs(start(t, cmd), math.MaxInt))(t); !slices.Equal(got, cmd.Args) {
			t.Errorf("%s: the arguments are %.50q, want %.50q", name, got, cmd.Args)
		}
	}
}

func TestEnviron(t *testing.T) {
	cmd := command(t, "idle", "NOT=a variable")
	cmd.Env = append(cmd.Env, "EMPTY=", "LONG="+strings.Repeat("x", 40_000), "LAST=a=b\nc")
	want := cmd.Environ()
	got := must(Environ(start(t, cmd)))(t)
	if kernel.System == kernel.MacOS {
		got = got[:min(len(got), len(want))] // the loader's strings may follow
	}
	if !slices.Equal(got, want) {
		t.Errorf("Environ = %.50q, want %.50q", got, want)
	}
}

func TestOwner(t *testing.T) {
	if got := must(Owner(start(t, command(t, "idle"))))(t); got != os.Getuid() {
		t.Errorf("Owner = %d, want %d", got, os.Getuid())
	}
}

const otherUser = 54321

func init() {
	roles["other user"] = func() {
		if syscall.Setreuid(otherUser, 0) == nil {
			idle()
		}
	}
}

func TestOwnerIsTheRealUser(t *testing.T) {
	if os.Geteuid() != 0 {
		unavailable(t, "changing user needs root")
	}
	if got := must(Owner(start(t, command(t, "other user"))))(t); got != otherUser {
		t.Errorf("Owner = %d, want %d", got, otherUser)
	}
}

func TestMemory(t *testing.T) {
	if got := must(Memory(start(t, command(t, "idle"))))(t); got < 256<<10 || got > 512<<20 {
		t.Errorf("an idle Go program has %d bytes resident", got)
	}
}

func TestTableAgreesWithRead(t *testing.T) {
	pid := start(t, command(t, "idle"))
	rows := make(map[int]Info)
	for _, row := range must(Table())(t) {
		if row.PID <= 0 {
			t.Errorf("a row has a PID that would signal a group: %+v", row)
		}
		rows[row.PID] = row
	}
	for _, pid := range []int{os.Getpid(), pid} {
		if want := must(Read(pid))(t); rows[pid] != want {
			t.Errorf("Table has %+v, Read gives %+v", rows[pid], want)
		}
	}
}

func TestChildrenOfEveryThread(t *testing.T) {
	var want []int
	spawned := make(chan int)
	for range 3 {
		// Each goroutine keeps its own thread until the test ends.
		cmd := command(t, "idle")
		must(cmd.StdinPipe())(t)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			if cmd.Start() != nil {
				spawned <- 0
				return
			}
			spawned <- cmd.Process.Pid
			<-t.Context().Done()
		}()
		pid := <-spawned
		if pid == 0 {
			t.Fatal("cannot start a child")
		}
		t.Cleanup(func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		})
		want = append(want, pid)
	}
	got, err := Children(os.Getpid())
	if errors.Is(err, errors.ErrUnsupported) && kernel.System != "linux" {
		for _, row := range must(Table())(t) {
			if row.PPID == os.Getpid() {
				got = append(got, row.PID)
			}
		}
	} else {
		check(t, err)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("children are %v, want %v", got, want)
	}
}

func TestMarkOrdersBirths(t *testing.T) {
	older := must(Read(start(t, command(t, "idle"))))(t).Identity
	mark := Now()
	newer := must(Read(start(t, command(t, "idle"))))(t).Identity
	if mark.Precedes(older) || !mark.Precedes(newer) {
		t.Errorf("%+v is not between %+v and %+v", mark, older, newer)
	}
	if age := mark.Age(newer); age != 0 {
		t.Errorf("a later process has the age %v", age)
	}
	eventually(t, "the child to age", func() bool { return Now().Age(newer) > 0 })
}

func TestMarkWithinOneTick(t *testing.T) {
	for _, test := range []struct {
		lastPID, pid int
		birth        Birth
		want         bool
	}{
		{500, 501, 99, false},
		{500, 499, 101, true},
		{500, 500, 100, false},
		{500, 501, 100, true},
		{32760, 301, 100, true},
		{301, 32760, 100, false},
		{0, 501, 100, false},
	} {
		if got := (Mark{birth: 100, lastPID: test.lastPID}).Precedes(Identity{PID: test.pid, Birth: test.birth}); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
	if got := (Mark{birth: 100}).Age(Identity{Birth: 97}); got != 3*birthUnit {
		t.Errorf("Age = %v, want %v", got, 3*birthUnit)
	}
}

func TestCreateTime(t *testing.T) {
	// Linux drops the boot time's fraction of a second.
	earliest := time.Now().Add(-2 * time.Second)
	birth := must(Read(start(t, command(t, "idle"))))(t).Birth
	if got := must(CreateTime(birth))(t); got.Before(earliest) || got.After(time.Now()) {
		t.Errorf("CreateTime = %v, want between %v and now", got, earliest)
	}
}

func TestBootIsSteady(t *testing.T) {
	name := must(Boot())(t)
	if again := must(Boot())(t); again != name || strings.ContainsAny(name, "\x00\n ,") {
		t.Errorf("Boot = %q, then %q", name, again)
	}
	if name == "" && kernel.System == "linux" {
		t.Error("the boot has no name")
	}
}

func TestExecutableIsThisProgram(t *testing.T) {
	got, want := must(Executable())(t), must(os.Executable())(t)
	if !os.SameFile(must(os.Stat(got))(t), must(os.Stat(want))(t)) {
		t.Errorf("%s is not %s", got, want)
	}
}

func TestArgsCutsALongCommandLineShort(t *testing.T) {
	cmd := commandNamed(t, "long")
	cmd.Args = append(cmd.Args, strings.Repeat("é", MostArgs), "end")
	got := must(Args(start(t, cmd)))(t)
	if line := strings.Join(got, " "); len(line) > MostArgs+len("…") || !strings.HasSuffix(line, "éé…") {
		t.Errorf("Args gives %d words in %d bytes", len(got), len(line))
	}
}
