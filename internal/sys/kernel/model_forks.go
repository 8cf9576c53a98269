//go:build model

package kernel

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Linux keeps no record of who forked whom, so each modelled process makes its
// own from the kernel's process events. It covers this process's descendants
// and those of the processes that it watches. Any other seems to have been
// forked by its present parent, as all do inside a PID namespace, where there
// are no events.

type lineage struct{ id, parentID, version, parentVersion int64 }

type node struct {
	lineage
	parent *node
	exited bool
	// watchers hear of its forks and execs.
	watchers map[*Queue]Notes
}

var forks struct {
	sync.Mutex
	socket int
	// nodes is nil if there are no events.
	nodes map[int]*node
}

func init() {
	if namespace, _ := os.Readlink("/proc/self/ns/pid"); namespace != firstNamespace {
		return
	}
	own, err := readStat(os.Getpid())
	if err != nil || subscribe() != nil {
		return
	}
	forks.nodes = map[int]*node{own.pid: {lineage: presumedLineage(own)}}
	go func() {
		for {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(forks.socket), Events: unix.POLLIN}}, -1)
			catchUp()
			// Every modelled process hears of every fork on the machine, so take them in batches.
			_, _ = unix.Poll(nil, 20) // time.Sleep would open descriptors
		}
	}()
}

// subscribe speaks the protocol of linux/connector.h and linux/cn_proc.h.
func subscribe() (err error) {
	const processEvents, listen = 1, 1
	if forks.socket, err = unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_CONNECTOR); err != nil {
		return err
	}
	_ = unix.SetsockoptInt(forks.socket, unix.SOL_SOCKET, unix.SO_RCVBUF, 1<<22) // it is cut to the limit
	dropThreadEvents()
	request := make(record, 40)
	request.put32(0, int64(len(request)))
	request.put32(4, unix.NLMSG_DONE)
	request.put32(16, processEvents)
	request.put32(20, processEvents)
	request.put32(32, 4) // the length of what follows
	request.put32(36, listen)
	if err = unix.Bind(forks.socket, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: processEvents}); err == nil {
		_, err = unix.Write(forks.socket, request)
	}
	if err != nil {
		_ = unix.Close(forks.socket)
	}
	return err
}

// dropThreadEvents has the kernel keep back the nine in ten events that are about
// a thread, whose own number is not its process's.
func dropThreadEvents() {
	const kind, subject, child = 36, 52, 60 // offsets in a message
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	keepIfProcess := func(offset uint32) []unix.SockFilter {
		return []unix.SockFilter{
			load(offset), {Code: unix.BPF_MISC | unix.BPF_TAX}, load(offset + 4),
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_X, Jf: 1}, {Code: unix.BPF_RET, K: 128}, {Code: unix.BPF_RET},
		}
	}
	fork := binary.BigEndian.Uint32(binary.NativeEndian.AppendUint32(nil, 1)) // a filter loads in network order
	isFork := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: fork, Jf: uint8(len(keepIfProcess(child)))}
	program := slices.Concat([]unix.SockFilter{load(kind), isFork}, keepIfProcess(child), keepIfProcess(subject))
	// Without it the model is only slower.
	_ = unix.SetsockoptSockFprog(forks.socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})
}

// catchUp applies the events that are waiting, so that no answer is out of date.
func catchUp() {
	forks.Lock()
	defer forks.Unlock()
	var buf [128]byte
	for forks.nodes != nil {
		const headers = 36
		n, err := unix.Read(forks.socket, buf[:])
		if n > headers {
			applyEvent(buf[headers:])
		} else if !errors.Is(err, unix.ENOBUFS) {
			return
		}
	}
}

// applyEvent takes a struct proc_event. Its time serves as a version, on which
// all listeners then agree.
func applyEvent(event []byte) {
	const fork, exec, exit = 0x1, 0x2, 0x80000000
	word := func(offset int) int { return int(binary.NativeEndian.Uint32(event[offset:])) }
	moment, thread, pid := int64(binary.NativeEndian.Uint64(event[8:])), word(16), word(20)
	subject := forks.nodes[pid]
	switch kind := binary.NativeEndian.Uint32(event); {
	case kind == fork && word(24) == word(28):
		delete(forks.nodes, word(28))
		if subject == nil {
			return
		}
		child := &node{parent: subject, lineage: lineage{id: -moment, parentID: subject.id, version: moment | 1, parentVersion: subject.version}}
		if t, err := readStat(word(28)); err == nil {
			child.id = uniqueID(t)
		}
		forks.nodes[word(28)] = child
		subject.tell(pid, Fork)
	case kind == exec && subject != nil:
		subject.version = moment | 1
		if subject.parent != nil && subject.parent.exited {
			subject.parentID = 1 // launchd's
		}
		subject.tell(pid, Exec)
	case kind == exit && subject != nil && thread == pid:
		subject.exited, subject.parent = true, nil
	}
}

func (n *node) tell(pid int, what Notes) {
	for queue, wanted := range n.watchers {
		if wanted&what != 0 {
			queue.post(pid, what)
		}
	}
}

func uniqueID(t task) int64 { return int64(t.start/tick)<<22 | int64(t.pid) }

func presumedLineage(t task) lineage {
	presumed := lineage{id: uniqueID(t), parentID: 1, version: uniqueID(t)<<1 | 1}
	if parent, err := readStat(t.parent); err == nil {
		presumed.parentID = uniqueID(parent)
	}
	return presumed
}

func lineageOf(t task) lineage {
	catchUp()
	forks.Lock()
	defer forks.Unlock()
	if known := forks.nodes[t.pid]; known != nil && known.id == uniqueID(t) {
		return known.lineage
	}
	return presumedLineage(t)
}

func watchForks(queue *Queue, pid int, wanted Notes) error {
	catchUp()
	forks.Lock()
	defer forks.Unlock()
	t, err := readStat(pid)
	switch {
	case forks.nodes == nil:
		return unix.EOPNOTSUPP
	case err != nil || t.zombie:
		return unix.ESRCH
	}
	known := forks.nodes[pid]
	if known == nil || known.id != uniqueID(t) {
		known = &node{lineage: presumedLineage(t)}
		forks.nodes[pid] = known
	}
	if known.watchers == nil {
		known.watchers = map[*Queue]Notes{}
	}
	known.watchers[queue] = wanted
	return nil
}
