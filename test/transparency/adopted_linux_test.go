package transparency

import (
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// adopter starts a host, which starts a program and exits. The program begins
// only once it has been adopted, and the adopter exits with its status. The first
// two arguments say what its stdin and stdout are: a pipe or a socket whose other
// end the host had, /dev/null, or kept from the adopter.
const adopter = `import ctypes, os, socket, sys, time
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
def stream(kind, fd):
    if kind == "pipe":
        return os.pipe()[fd]
    if kind == "socket":
        return [end.detach() for end in socket.socketpair()][0]
    return os.open(os.devnull, os.O_RDWR) if kind == "null" else fd
if os.fork() == 0:
    os.setsid()
    host, streams = os.getpid(), [stream(sys.argv[1 + fd], fd) for fd in (0, 1)]
    if os.fork() == 0:
        while os.getppid() == host:
            time.sleep(0.001)
        for fd in (0, 1):
            os.dup2(streams[fd], fd)
        os.execvp(sys.argv[3], sys.argv[3:])
    os._exit(0)
codes = []
try:
    while True:
        codes.append(os.waitstatus_to_exitcode(os.wait()[1]))
except ChildProcessError:
    sys.exit(max(codes))`

const brief = "say started exit 4"

// runAdopted runs a program that PID 1 has adopted.
func runAdopted(t *testing.T, b *testbed.Bed, streams string, args ...string) (*testbed.Process, testbed.Result) {
	t.Helper()
	p := b.StartCommand(b.PID1Command(t, testbed.Python(t, adopter, append(strings.Fields(streams), args...)...)...))
	return p, p.Finish()
}

func TestNothingStartsForAHostThatDiedFirst(t *testing.T) {
	forEach(t, map[string]string{
		"pipes":       "pipe pipe",
		"sockets":     "socket socket",
		"one of each": "pipe socket",
		"own session": "pipe pipe setsid",
	}, func(t *testing.T, b *testbed.Bed, streams string) {
		p, result := runAdopted(t, b, streams, wrap("", act(brief)...)...)
		b.WantExit(result, 125, "already gone")
		p.WantReports()
	})
}

func TestNothingStartsForAHostThatDiedFirstUnderASubreaper(t *testing.T) {
	forEach(t, map[string]string{"host's session": "pipe pipe", "own session": "pipe pipe setsid"}, func(t *testing.T, b *testbed.Bed, streams string) {
		if strings.HasSuffix(streams, "setsid") {
			testbed.OnlyLinux(t) // the others have no probe, and little use for subreapers
		}
		p := b.Start(testbed.Python(t, adopter, append(strings.Fields(streams), wrap("", act(brief)...)...)...)...)
		b.WantExit(p.Finish(), 125, "already gone")
		p.WantReports()
	})
}

func TestPossibleDaemonRunsWithAWarning(t *testing.T) {
	forEach(t, map[string]string{
		"shell's background job": "null kept",
		"classic daemon":         "null null",
		"only stdin is lost":     "pipe kept",
		"only stdout is lost":    "kept pipe",
	}, func(t *testing.T, b *testbed.Bed, streams string) {
		_, result := runAdopted(t, b, streams, wrap("", act(brief)...)...)
		b.WantExit(result, 4, "--ppid", "--no-parent")
	})
}

func TestNoParentRunsSilentlyAfterAdoption(t *testing.T) {
	forEach(t, map[string]string{"pipes": "pipe pipe", "daemon": "null null"}, func(t *testing.T, b *testbed.Bed, streams string) {
		_, result := runAdopted(t, b, streams, wrap("--no-parent", act(brief)...)...)
		b.WantSilentExit(result, 4)
	})
}

func TestLiveLauncherThatClosedBothPipesIsNotTakenForGone(t *testing.T) {
	const launcher = `import os, subprocess, sys
(stdin, writer), (reader, stdout) = os.pipe(), os.pipe()
os.close(writer), os.close(reader)
sys.exit(subprocess.call(sys.argv[2:], stdin=stdin, stdout=stdout, start_new_session=sys.argv[1] == "true"))`
	type place struct{ asPID1, newSession bool }
	forEach(t, map[string]place{
		"ordinary": {}, "new session": {newSession: true}, "launcher is PID 1": {asPID1: true},
	}, func(t *testing.T, b *testbed.Bed, c place) {
		args := append(testbed.Python(t, launcher, strconv.FormatBool(c.newSession)), wrap("", shell("exit 4")...)...)
		if result := start(t, b, c.asPID1, args...).Finish(); c.asPID1 {
			b.WantExit(result, 4, "--no-parent") // PID 1's own child looks just like one that it adopted
		} else {
			b.WantSilentExit(result, 4)
		}
	})
}
