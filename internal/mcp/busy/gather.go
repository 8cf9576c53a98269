package busy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/sys/inspect"
	"github.com/diewith/diewith/internal/sys/kernel"
	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/usage"
)

// Check says why this system does not give the evidence, or returns nil.
func Check() error {
	if kernel.System != "linux" {
		// macOS does show sockets, but FSEvents leaves no trace among the descriptors.
		return errors.New("this system does not show whether a process is watching files")
	}
	if err := proc.Check(); err != nil {
		return fmt.Errorf("the process table cannot be read: %w", err)
	}
	return nil
}

// Gather examines some processes that descend from this one.
func Gather(processes []proc.Identity) Evidence {
	e := Evidence{At: time.Now(), Processes: map[proc.Identity]Process{}}
	var pids []int
	for _, id := range processes {
		process, err := examine(id.PID)
		if err != nil && !id.Gone() {
			e.Unreadable = fmt.Errorf("process %d hides its descriptors", id.PID)
			return e
		}
		e.Processes[id], pids = process, append(pids, id.PID)
	}
	var inspector inspect.Inspector
	e.Sockets, e.Unreadable = inspector.Sockets(pids...)
	// Hosts that are written for Node give a socket as stderr.
	fds, _ := descriptors(os.Getpid())
	for _, fd := range fds {
		if ours, _ := peers.StreamOf(os.Getpid(), fd); ours.Kind == peers.Socket {
			e.Sockets = slices.DeleteFunc(e.Sockets, func(s peers.SocketInfo) bool { return s.ID == ours.ID })
		}
	}
	return e
}

func entry(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func descriptors(pid int) (fds []int, _ error) {
	entries, err := os.ReadDir(entry(pid, "fd"))
	for _, found := range entries {
		fd, _ := strconv.Atoi(found.Name()) // they are all numbers
		fds = append(fds, fd)
	}
	return fds, err
}

func examine(pid int) (Process, error) {
	// These are counted from the field after the name. The second is the page faults
	// of the children that have been reaped, which unlike their time is never 0.
	const stateAt, childFaultsAt = 0, 8
	stat, err := os.ReadFile(entry(pid, "stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	// A first thread that has exited shows no descriptors, though the others have some.
	if err != nil || len(fields) <= childFaultsAt || fields[stateAt] == "Z" {
		return Process{}, peers.ErrHidden
	}
	p := Process{CPU: usage.CPU(pid), Running: strings.ContainsAny(fields[stateAt], "RD")}
	p.Reaped, _ = strconv.ParseUint(fields[childFaultsAt], 10, 64)
	fds, err := descriptors(pid)
	for _, fd := range fds {
		target, err := os.Readlink(entry(pid, "fd/"+strconv.Itoa(fd)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return p, err
		}
		if strings.HasPrefix(target, "anon_inode:") && strings.Contains(target, "notify") {
			// A runtime may open one at its start and never add a watch. Each watch has a
			// line here, where the kernel gives them at all.
			info, err := os.ReadFile(entry(pid, "fdinfo/"+strconv.Itoa(fd)))
			p.WatchesFiles = p.WatchesFiles || err != nil || bytes.Contains(info, []byte("notify ")) || !bytes.Contains(info, []byte("ino:"))
		}
	}
	return p, err
}
