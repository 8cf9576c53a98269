package transparency

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/test/testbed"
)

func TestSessionCallsSucceedOrFailAsTheyWouldDirectly(t *testing.T) {
	testbed.OnlyNative(t) // the portable variant knows its orphans by the command's session
	t.Parallel()
	// The script prints its own fate, as the launcher does not pass a status on.
	const prelude = `import os, signal, sys
signal.signal(signal.SIGHUP, lambda *_: print("SIGHUP"))
def open_pty():
    master, slave = os.openpty()
    os.open(os.ttyname(slave), os.O_RDWR)
    os.close(master)
try:
    eval(sys.argv[1])
    print("done")
except OSError as error:
    print(error.strerror)`
	for place, launcher := range map[string]string{
		"plain child":    "spawn [ exec ] wait",
		"group leader":   "group [ exec ] wait",
		"session leader": "detach [ exec ] wait",
	} {
		for _, call := range []string{"os.setpgrp()", "os.setsid()", "open_pty()"} {
			t.Run(place+" "+call, func(t *testing.T) {
				b := newBed(t)
				command := testbed.Python(t, prelude, call)
				direct, wrapped := b.Run(act(launcher, command...)...), b.Run(act(launcher, wrap("", command...)...)...)
				if direct.Stdout == "" || wrapped != direct {
					t.Errorf("wrapped: %+v\ndirect: %+v", wrapped, direct)
				}
			})
		}
	}
}

func TestLockTakenBeforeTheExecIsHeldUntilTheRunEnds(t *testing.T) {
	t.Parallel()
	const (
		locker = `import fcntl, os, sys
fd = os.open("lock", os.O_RDWR | os.O_CREAT)
getattr(fcntl, sys.argv[1])(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
os.set_inheritable(fd, True)
os.execvp(sys.argv[2], sys.argv[2:])`
		busy = "BlockingIOError"
	)
	for _, kind := range []string{"lockf", "flock"} {
		t.Run(kind, func(t *testing.T) {
			testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				p := b.Start(append(testbed.Python(t, locker, kind), wrapper(act(answering)...)...)...)
				p.Expect("ready")
				roundTrip(p, b.Pin(p.PID))
				b.WantExit(b.Run(testbed.Python(t, locker, kind, "true")...), 1, busy)
				p.Signal(syscall.SIGTERM)
				p.Finish()
				b.WantSilentExit(b.Run(testbed.Python(t, locker, kind, "true")...), 0)
			})
		})
	}
}

func TestCrashIsReportedInOneLine(t *testing.T) {
	forEach(t, map[string]syscall.Signal{
		"SIGSEGV": syscall.SIGSEGV, "SIGABRT": syscall.SIGABRT, "SIGBUS": syscall.SIGBUS, "SIGILL": syscall.SIGILL, "SIGFPE": syscall.SIGFPE,
	}, func(t *testing.T, b *testbed.Bed, sig syscall.Signal) {
		result := b.Run(wrap("", shell(fmt.Sprintf("ulimit -c 0; kill -%d $$", sig))...)...)
		b.WantExit(result, 128+int(sig), unix.SignalName(sig))
		if strings.Count(result.Stderr, "\n") != 1 || result.Stdout != "" {
			t.Errorf("want one line on stderr, got %+v", result)
		}
	})
}

func TestWhatIsNoCrashIsNotReported(t *testing.T) {
	type run struct {
		flags, script string
		code          int
	}
	forEach(t, map[string]run{
		"the same status": {"", "exit 139", 139},
		"broken pipe":     {"", "kill -PIPE $$", 141},
		"quiet":           {"-q", "ulimit -c 0; kill -SEGV $$", 139},
	}, func(_ *testing.T, b *testbed.Bed, c run) {
		b.WantSilentExit(b.Run(wrap(c.flags, shell(c.script)...)...), c.code)
	})
}

func TestEnvironmentCarriesOverEntryForEntry(t *testing.T) {
	forEach(t, map[string]string{
		"repeated name":   "env A=old env B=between env A=new",
		"no equals sign":  "env BARE env =nameless",
		"not UTF-8":       "env A=\xff\xfe env EMPTY=",
		"Go's variables":  "env GOMAXPROCS=64 env GOGC=1 env GOMEMLIMIT=1GiB env GOTRACEBACK=crash env GODEBUG=madvdontneed=1",
		"repeated for Go": "env GOGC=50 env GOGC=200",
	}, func(t *testing.T, b *testbed.Bed, entries string) {
		b.Env = []string{"DIEWITH_STATE_DIR=" + b.Ledger}
		seen := func(command ...string) []string {
			lines := strings.Split(b.Run(act(entries+" exec", command...)...).Stdout, "\n")
			return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "DIEWITH_RUNS=") })
		}
		if direct, wrapped := seen("/usr/bin/env"), seen(wrap("", "/usr/bin/env")...); len(direct) < 3 || !slices.Equal(wrapped, direct) {
			t.Errorf("wrapped: %q\ndirect: %q", wrapped, direct)
		}
	})
}

func TestPriorityMaskAndLimitsCarryOver(t *testing.T) {
	b := newBed(t)
	const setUp = `umask 027; ulimit -S -n 100; ulimit -S -t 1; ulimit -S -d 1000000; ulimit -S -s 4096; exec nice -n 7 "$@"`
	command := shell(`umask; ulimit -S -a; ulimit -H -a; ps -o nice= -p $$`)
	if direct, wrapped := b.Run(shell(setUp, command...)...), b.Run(shell(setUp, wrap("", command...)...)...); direct.Code != 0 || wrapped != direct {
		t.Errorf("wrapped: %+v\ndirect: %+v", wrapped, direct)
	}
}

// The first process's traces come before any of diewith's code runs.
func TestKeeperPrintsNoGoTracesMeantForTheCommand(t *testing.T) {
	b := newBed(t)
	b.Env = append(b.Env, "GODEBUG=inittrace=1")
	result := b.Run(wrap("", shell(`echo $GODEBUG`)...)...)
	if traced := strings.Count(result.Stderr, "init runtime @"); traced > 1 || result.Stdout != "inittrace=1\n" {
		t.Errorf("%d processes printed traces, and the command saw %q", traced, result.Stdout)
	}
}

func TestLogGoesToADescriptorThatIsASocket(t *testing.T) {
	forEach(t, map[string]string{"stderr": "/dev/stderr", "descriptor 2": "/dev/fd/2", "descriptor 5": "/dev/fd/5"}, func(t *testing.T, b *testbed.Bed, path string) {
		ours, theirs := socketPair(b)
		defer ours.Close()
		cmd := b.Command(wrap("--log "+path, act("spawn [ say ready hold ] line exit 4")...)...)
		if path == "/dev/fd/5" {
			cmd.ExtraFiles = append(cmd.ExtraFiles, theirs)
		} else {
			cmd.Stderr = theirs
		}
		p := b.StartCommand(cmd)
		b.Check(theirs.Close())
		p.Expect("ready")
		p.Send("")
		b.WantSilentExit(p.Finish(), 4)
		if log, err := io.ReadAll(ours); !strings.Contains(string(log), "ended 1 process") {
			t.Errorf("the log is %q (%v)", log, err)
		}
	})
}

func socketPair(b *testbed.Bed) (one, other *os.File) {
	// No other test's child may inherit them before they are marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	b.Check(err)
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
}
