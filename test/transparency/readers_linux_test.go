package transparency

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// bash returns the command line of bash with a script, and its "$@".
func bash(t *testing.T, script string, args ...string) []string {
	t.Helper()
	return append([]string{testbed.RequireTool(t, "bash"), "-c", script, "bash"}, args...)
}

func requirePipes(t *testing.T) {
	t.Helper()
	testbed.KernelLimit(t, "it tells only root which pipe a descriptor is", testbed.OpenBSD)
}

func TestLastLineThroughTeeIsKept(t *testing.T) {
	requirePipes(t)
	forEach(t, map[string]bool{"ordinary": false, "as PID 1": true}, func(t *testing.T, b *testbed.Bed, asPID1 bool) {
		args := wrap("", bash(t, `exec > >(tee log); echo FATAL; exit 1`)...)
		for round := 0; round < 10 && !t.Failed(); round++ {
			result := start(t, b, asPID1, args...).Finish()
			b.WantSilentExit(result, 1)
			b.WantFile("log", "FATAL\n")
			// On ext4, tee would wait for the disk as it closed a log that it had truncated.
			b.Check(os.Remove(b.Dir + "/log"))
			if result.Stdout != "FATAL\n" {
				t.Errorf("stdout is %q", result.Stdout)
			}
		}
	})
}

func TestArchiveFromProcessSubstitutionIsWhole(t *testing.T) {
	requirePipes(t)
	testbed.DirectAndWrapped(t, "--grace 1h", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		b.WantSilentExit(b.Run(wrapper(bash(t, `seq 300000 > >(gzip -9 >f)`)...)...), 0)
		b.WantSilentExit(b.Run("gzip", "-t", "f"), 0)
	})
}

func TestFilterFinishesUnaidedAndUnreported(t *testing.T) {
	requirePipes(t)
	t.Parallel()
	for name, script := range map[string]string{
		"slow to start":      `echo last > >(sleep 0.2; cat >log)`,
		"busy after EOF":     `echo last > >(read -r line; cat; sleep 0.2; echo "$line" >log)`,
		"stderr":             `exec 2> >(sleep 0.2; cat >log); echo last >&2`,
		"chain of filters":   `echo last > >({ sleep 0.2; cat; } | gzip | gzip -d | sort >log)`,
		"named pipe":         `mkfifo pipe; { : >open; sleep 0.2; cat >log; } <pipe & echo last >pipe; until [ -e open ]; do sleep 0.01; done`,
		"coprocess":          `coproc { exec >log; : >moved; sleep 0.2; cat; }; echo last >&"${COPROC[1]}"; until [ -e moved ]; do sleep 0.01; done`,
		"another descriptor": `exec 7> >(exec 8<&0 </dev/null; : >moved; sleep 0.2; cat <&8 >log); echo last >&7; until [ -e moved ]; do sleep 0.01; done`,
	} {
		t.Run(name, func(t *testing.T) {
			if name == "named pipe" {
				testbed.KernelLimit(t, "a FIFO is a file, and asking about files can hang", testbed.MacOS, testbed.Sandbox)
			}
			testbed.DirectAndWrapped(t, "--grace 1h", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
				b.WantSilentExit(b.Run(wrapper(bash(t, script)...)...), 0)
				b.WantFile("log", "last\n")
			})
		})
	}
}

func TestFilterAmongManySiblingsFinishes(t *testing.T) {
	requirePipes(t)
	const (
		leaks  = `for i in {1..40}; do sleep 60 >/dev/null 4<&- & done; `
		filter = `exec 7> >(echo ready >&3; read -r line; cat; sleep 0.2; echo "$line" >log); `
	)
	forEach(t, map[string]string{
		"first":         filter + leaks + leaks,
		"in the middle": leaks + filter + leaks,
		"last":          leaks + leaks + filter,
	}, func(t *testing.T, b *testbed.Bed, children string) {
		p := b.Start(wrap("--grace 1h", bash(t, children+`echo last >&7; read line; exit 4`)...)...)
		p.Expect("ready")
		p.Send("")
		b.WantExit(p.Finish(), 4, "ended 80 processes")
		b.WantFile("log", "last\n")
	})
}

// logged runs its arguments with their output going through a filter, which
// marks the log when it has read to the end.
const logged = `exec > >(echo ready >&3; cat >log; echo EOF >>log); echo first; exec "$@"`

func TestFarewellReachesTheLogDuringAStop(t *testing.T) {
	requirePipes(t)
	forEach(t, map[string]string{"diewith": "exec", "launcher": "launch wait"}, func(t *testing.T, b *testbed.Bed, launcher string) {
		writer := shell(`trap 'sleep 0.2; echo farewell; exit 4' TERM; echo ready >&3; ` + testbed.AwaitTrap)
		p := b.Start(act(launcher, wrap("--grace 1h", bash(t, logged, writer...)...)...)...)
		p.ExpectN("ready", 2)
		p.Signal(syscall.SIGTERM)
		p.Finish()
		b.WantFile("log", "first\nfarewell\nEOF\n")
	})
}

func TestReaderFinishesAfterALeakedWriterIsEnded(t *testing.T) {
	requirePipes(t)
	b := newBed(t)
	p := b.Start(wrap("--grace 1h", bash(t, logged, act("spawn [ "+obedient+" ] line exit 4")...)...)...)
	p.ExpectN("ready", 2)
	p.Send("")
	b.WantExit(p.Finish(), 4, "ended 1 process")
	b.WantFile("log", "first\nEOF\n")
}

func TestPlainLeakEndsAtOnce(t *testing.T) {
	forEach(t, map[string]string{
		"no pipe":                   `sleep 60 >/dev/null 4<&- & echo ready >&3`,
		"holds our output":          `"$@" &`,
		"reads the launcher's pipe": `"$@" <&0 &`,
		"reads a file":              `"$@" </etc/passwd &`,
		"has a pipe to itself":      `mkfifo own; "$@" 7<>own 8<own &`,
		"feeds a filter":            `"$@" | cat &`,
	}, func(t *testing.T, b *testbed.Bed, leak string) {
		p := b.Start(wrap("--grace 1h", bash(t, leak+"\nread line; exit 4", act(obedient)...)...)...)
		p.Expect("ready")
		p.Send("")
		b.WantExit(p.Finish(), 4, "ended")
	})
}

func TestResourceTrackerRemovesSharedMemory(t *testing.T) {
	requirePipes(t)
	const program = `import multiprocessing, os, signal
from multiprocessing import shared_memory

def work(segment):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(segment, "ready", flush=True)
    signal.alarm(60)
    signal.pause()

if __name__ == "__main__":
    segment = shared_memory.SharedMemory(create=True, size=4096)
    multiprocessing.get_context("spawn").Process(target=work, args=(segment.name,)).start()
    input()
    os.kill(os.getpid(), signal.SIGKILL)
`
	forEach(t, map[string]func(*testbed.Process){
		"program killed": func(p *testbed.Process) { p.Send("") },
		"SIGTERM":        func(p *testbed.Process) { p.Signal(syscall.SIGTERM) },
	}, func(t *testing.T, b *testbed.Bed, end func(*testbed.Process)) {
		p := b.Start(wrap("--grace 2s", testbed.Python(t, "")[0], b.WriteFile("program.py", program, 0o644))...)
		segment := "/dev/shm/" + strings.Fields(p.ExpectStdout("ready\n"))[0]
		_, err := os.Stat(segment)
		b.Check(err)
		end(p)
		p.Finish()
		if os.Remove(segment) == nil {
			t.Errorf("%s was left%s", segment, p)
		}
	})
}
