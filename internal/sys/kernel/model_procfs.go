//go:build model

package kernel

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc/procstat"
)

const (
	tick           = procstat.Tick
	firstNamespace = "pid:[4026531836]"
)

// task is the truth about a process, from which a model makes its answers.
type task struct {
	pid, parent, group, session, tracer    int
	user, effectiveUser                    int
	foregroundGroup                        int
	terminal, pages, ignored               uint64
	start                                  time.Duration
	zombie, stopped, running, kernelThread bool
	forked                                 bool
	name                                   string
	cpu, reapedCPU                         time.Duration
	reapedFaults                           uint64
	// These are addresses in the process's memory.
	stack, args, environment, end int64
}

func entry(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// readSmall keeps the runtime's poller out of it, and so its descriptors.
func readSmall(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var buf [4096]byte
	n, err := unix.Read(fd, buf[:])
	return string(buf[:max(n, 0)]), err
}

// valueOf returns the words of the line that begins with key.
func valueOf(text, key string) []string {
	_, rest, _ := strings.Cut(text, "\n"+key)
	line, _, _ := strings.Cut(rest, "\n")
	return append(strings.Fields(line), "", "")
}

func readStat(pid int) (task, error) { return parseStat(pid, entry(pid, "stat")) }

func parseStat(pid int, path string) (task, error) {
	line, err := readSmall(path)
	stat, errParse := procstat.Parse([]byte(line))
	if err != nil || errParse != nil || stat.State == 'X' {
		return task{}, unix.ESRCH
	}
	return task{
		pid: pid, parent: stat.PPID, group: stat.PGID, session: stat.SID, name: stat.Name,
		terminal: stat.TTY, foregroundGroup: stat.ForegroundGroup, start: stat.Start, pages: stat.ResidentPages, ignored: stat.Ignored,
		cpu: stat.User + stat.System, reapedCPU: stat.ReapedCPU, reapedFaults: stat.ReapedFaults,
		running: stat.State == 'R', zombie: stat.Zombie(), stopped: stat.Stopped(), kernelThread: stat.KernelThread(), forked: stat.Forked(),
		stack: int64(stat.StackStart), args: int64(stat.ArgsStart), environment: int64(stat.EnvironStart), end: int64(stat.EnvironEnd),
	}, nil
}

// readTask is readStat with the users and the debugger.
func readTask(pid int) (task, error) {
	t, err := readStat(pid)
	if err != nil || t.kernelThread {
		return task{}, unix.ESRCH
	}
	status, err := readSmall(entry(pid, "status"))
	// Here a thread's number is no process's.
	if err != nil || number(valueOf(status, "Tgid:")[0]) != int64(pid) {
		return task{}, unix.ESRCH
	}
	users := valueOf(status, "Uid:")
	t.user, t.effectiveUser = int(number(users[0])), int(number(users[1]))
	t.name = strings.TrimSuffix(t.name, "-keeper") // only Linux lets a process name itself
	t.tracer = int(number(valueOf(status, "TracerPid:")[0]))
	return t, nil
}

// shownParent is the debugger, if there is one.
func (t task) shownParent() int {
	if t.tracer != 0 {
		return t.tracer
	}
	return t.parent
}

func (t task) isOurs() bool { return os.Geteuid() == 0 || os.Geteuid() == t.effectiveUser }

// stackStrings returns the argument count at the exec, and the memory that held
// the arguments and the variables, with whatever has been written over it.
func (t task) stackStrings() (count int, args, environment []byte, err error) {
	path := entry(t.pid, "mem")
	// A first thread that has exited has no memory; the others do.
	if threads := numberedEntries(entry(t.pid, "task")); t.end == 0 && len(threads) > 1 {
		thread := entry(t.pid, "task/"+strconv.Itoa(threads[1]))
		t, _ = parseStat(t.pid, thread+"/stat")
		path = thread + "/mem"
	}
	if t.args == 0 || t.environment < t.args || t.end < t.environment {
		return 0, nil, nil, unix.EIO
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, nil, nil, err
	}
	defer unix.Close(fd)
	var word [4]byte
	area := make([]byte, t.end-t.args)
	if n, _ := unix.Pread(fd, area, t.args); n != len(area) {
		return 0, nil, nil, unix.EIO
	}
	args, environment = area[:t.environment-t.args], area[t.environment-t.args:]
	_, _ = unix.Pread(fd, word[:], t.stack)
	return min(int(binary.NativeEndian.Uint32(word[:])), bytes.Count(area, []byte{0})), args, environment, nil
}

func numberedEntries(dir string) []int {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var (
		buf     [4096]byte
		numbers []int
	)
	for {
		n, _ := unix.Getdents(fd, buf[:])
		if n <= 0 {
			return numbers
		}
		_, _, names := unix.ParseDirent(buf[:n], -1, nil)
		for _, name := range names {
			if value, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, value)
			}
		}
	}
}

// livePIDs leaves out other PID namespaces, which these kernels do not have and
// other tests fill with thousands of processes.
func livePIDs() []int {
	ours, _ := os.Readlink("/proc/self/ns/pid")
	return slices.DeleteFunc(numberedEntries("/proc"), func(pid int) bool {
		if _, found := slices.BinarySearch(kernelThreads(), pid); found {
			return true
		}
		theirs, err := os.Readlink(entry(pid, "ns/pid"))
		return err == nil && theirs != ours
	})
}

// kernelThreads saves looking at the lasting ones in every reading. PIDs this low
// are not handed out again.
var kernelThreads = sync.OnceValue(func() (pids []int) {
	const reservedPIDs = 300
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace == firstNamespace {
		list, _ := readSmall("/proc/2/task/2/children")
		for word := range strings.FieldsSeq(list) {
			if pid := int(number(word)); pid < reservedPIDs {
				pids = append(pids, pid)
			}
		}
	}
	return slices.Sorted(slices.Values(pids))
})

// records joins the records of those of the processes that exist.
func records(pids []int, encode func(task) []byte) []byte {
	var data []byte
	for _, pid := range pids {
		if t, err := readTask(pid); err == nil {
			data = append(data, encode(t)...)
		}
	}
	return data
}

// record is a kernel's structure. What a model does not fill in is noise, so
// that a decoder that reads the wrong place cannot come out right.
type record []byte

func newRecord(size int) record { return bytes.Repeat([]byte{0xa5}, size) }

func (r record) put32(offset int, value int64) {
	binary.NativeEndian.PutUint32(r[offset:], uint32(value))
}

func (r record) put64(offset int, value int64) {
	binary.NativeEndian.PutUint64(r[offset:], uint64(value))
}

// device is NODEV for a process with no terminal.
func (t task) device() int64 {
	if t.terminal == 0 {
		return -1
	}
	return int64(t.terminal)
}

var checkMount = sync.OnceValue(func() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return unix.ENOENT
	}
	status, _ := readSmall("/proc/self/status")
	if valueOf(status, "NSpid:")[1] != "" {
		return unix.ENOENT
	}
	return nil
})

var bootTime = sync.OnceValue(func() time.Time {
	return time.Now().Add(-Uptime()).Truncate(time.Second)
})

var pidMax = sync.OnceValue(func() int {
	text, _ := readSmall("/proc/sys/kernel/pid_max")
	return max(int(number(strings.TrimSpace(text))), 1)
})
