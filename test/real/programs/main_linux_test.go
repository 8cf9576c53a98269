package programs

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	wrap  = testbed.Wrap
	act   = testbed.Act
	shell = testbed.Shell
)

// newBed also makes the test parallel.
func newBed(t *testing.T) *testbed.Bed {
	t.Helper()
	t.Parallel()
	return testbed.New(t)
}

// script returns the command line of Node with a file from testdata.
func script(t *testing.T, b *testbed.Bed, name string, args ...string) []string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	b.Check(err)
	return append([]string{testbed.RequireTool(t, "node"), path}, args...)
}

// recordsPID is a shell's command that writes its PID to the file "pid", and waits.
const recordsPID = `sh -c 'echo $$ >pid; exec sleep 120'`

// pinFromFile waits for a PID in a file, and kills that process when the test ends.
// It is for a process that has none of the bed's descriptors.
func pinFromFile(t *testing.T, b *testbed.Bed, name string) testbed.Pinned {
	t.Helper()
	var pid int
	b.Eventually("a PID is written to "+name, func() bool {
		text, _ := os.ReadFile(filepath.Join(b.Dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	process := b.Pin(pid)
	t.Cleanup(func() { process.Signal(syscall.SIGKILL) })
	return process
}
