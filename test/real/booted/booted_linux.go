package booted

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/test/testbed"
)

//go:embed boot.sh
var bootScript string

const path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Machine is a booted container. It ends with its test, and takes all of its
// processes along.
type Machine struct {
	t      *testing.T
	bed    *testbed.Bed
	init   *testbed.Process
	cgroup contain.Cgroup
}

// Boot returns once systemd is running, with diewith in /usr/local/bin. mounts
// maps directories in the container to those of ours to show there, read-only.
func Boot(t *testing.T, mounts map[string]string) *Machine {
	t.Helper()
	testbed.RequireRoot(t)
	for _, tool := range []string{"/lib/systemd/systemd", "dbus-daemon", "nsenter", "setpriv", "pivot_root"} {
		testbed.RequireTool(t, tool)
	}
	m := &Machine{t: t, bed: testbed.New(t)}
	m.bed.Env = []string{path}
	args := []string{m.bed.Dir}
	for target, source := range mounts {
		source, err := filepath.Abs(source)
		m.bed.Check(err)
		args = append(args, source, target)
	}
	cmd := m.bed.Command(testbed.Shell(bootScript, args...)...)
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET |
		syscall.CLONE_NEWCGROUP | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	contain.SpawnInto(cmd.SysProcAttr, m.newCgroup())
	m.init = m.bed.StartCommand(cmd)
	m.bed.Eventually("systemd listens", func() bool {
		if m.init.Exited() {
			t.Fatalf("the container did not boot%s", m.init)
		}
		// Until the script has changed its root, these paths are the machine's.
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", m.init.PID))
		_, err := os.Stat(m.Path("/run/systemd/private"))
		return string(name) == "systemd\n" && err == nil
	})
	m.Run("systemctl start default.target")
	binary, err := os.ReadFile(testbed.Diewith())
	m.bed.Check(err)
	m.WriteFile("/usr/local/bin/diewith", string(binary), 0o755)
	return m
}

func (m *Machine) newCgroup() *os.File {
	m.t.Helper()
	group, err := contain.CgroupFor(fmt.Sprintf("%016x", rand.Uint64()))
	if err != nil {
		testbed.Unavailable(m.t, "needs a cgroup: %v", err)
	}
	m.cgroup = group
	dir, err := group.Create()
	m.bed.Check(err)
	m.t.Cleanup(func() {
		m.bed.Check(dir.Close())
		m.bed.Check(group.Kill())
		m.bed.Eventually("the cgroup is removed", func() bool { return group.Remove() == nil })
	})
	return dir
}

// Path returns our name for a path in the container. An absolute symbolic link
// on the way would lead back out to the machine.
func (m *Machine) Path(inside string) string {
	return filepath.Join("/proc", strconv.Itoa(m.init.PID), "root", inside)
}

// WriteFile makes a file in the container, and its directory.
func (m *Machine) WriteFile(inside, content string, mode os.FileMode) {
	m.t.Helper()
	root, err := os.OpenRoot(m.Path("/")) // a Root follows no link out of the container
	m.bed.Check(err)
	defer func() { m.bed.Check(root.Close()) }()
	name := filepath.Join(".", inside)
	m.bed.Check(root.MkdirAll(filepath.Dir(name), 0o755))
	m.bed.Check(root.RemoveAll(name))
	// A fork meanwhile would hold it open for writing, and so unfit to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	m.bed.Check(root.WriteFile(name, []byte(content), mode))
}

// Start starts a shell script as root in the container, with args as its "$@".
// The process that it returns is outside, and passes no signal on.
func (m *Machine) Start(script string, args ...string) *testbed.Process {
	m.t.Helper()
	enter := []string{"nsenter", "--all", "--target", strconv.Itoa(m.init.PID)}
	p := m.bed.Start(append(enter, testbed.Shell("set -e\n"+script, args...)...)...)
	m.t.Cleanup(func() {
		// After a failure, nobody will stop the script.
		if m.t.Failed() && !p.Exited() {
			m.bed.Check(m.cgroup.Kill())
		}
	})
	return p
}

// Try is Start, and waits for all that the script starts. Use systemd-run for
// what should stay.
func (m *Machine) Try(script string, args ...string) testbed.Result {
	m.t.Helper()
	return m.Start(script, args...).Finish()
}

// Run is Try for a script that must succeed, and returns its stdout.
func (m *Machine) Run(script string, args ...string) string {
	m.t.Helper()
	result := m.Try(script, args...)
	if result.Code != 0 {
		m.t.Fatalf("%s %q exited %d:\n%s%s%s", script, args, result.Code, result.Stdout, result.Stderr, m.Journal())
	}
	return result.Stdout
}

// Await repeats a script until it succeeds, and returns its stdout.
func (m *Machine) Await(script string, args ...string) string {
	m.t.Helper()
	const repeat = `limit=$1; shift; timeout "$limit" sh -c 'until sh -ec "$0" sh "$@"; do sleep 0.1; done' "$@"`
	// Giving up before the bed does lets Run show the journal.
	limit := m.bed.Patience - 5*time.Second
	return m.Run(repeat, append([]string{fmt.Sprint(limit.Seconds()), script}, args...)...)
}

// ExtendPatience lets each wait take that much longer than testbed.Patience.
func (m *Machine) ExtendPatience(extra time.Duration) { m.bed.Patience += extra }

// Journal returns the end of the container's log, for a failure's message.
func (m *Machine) Journal() string {
	m.t.Helper()
	return m.Try("journalctl --no-pager --lines 40").Stdout
}
