//go:build darwin || freebsd || openbsd || netbsd || model

package inspect

import (
	"encoding/binary"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// The calls of macOS's proc_info, each followed by its flavours. The BSDs answer none.
const (
	aboutProcess                                                     = 2
	flavourTask, flavourRegion, flavourDirectories, flavourWorkLoops = 4, 8, 9, 27
	aboutDescriptor                                                  = 3
	flavourVnode, flavourEvents                                      = 1, 9
	aboutWorkLoop                                                    = 13
	flavourWorkLoopEvents                                            = 1
)

// HoldingsOf fails for a process that hides its descriptors.
func HoldingsOf(pid int) (held Holdings, _ error) {
	descriptors, err := kernel.Descriptors(pid)
	for _, d := range descriptors {
		if d.Type != kernel.VnodeType {
			continue
		}
		var file xnuFile
		_ = kernel.ProcInfoWhole(aboutDescriptor, pid, flavourVnode, d.FD, file[:]) // it may have been closed since
		held.Lock = held.Lock || file.wasLocked() || d.FD > unix.Stderr && file.isWritable()
	}
	return held, err
}

// WatchesOf fails for a process that hides its descriptors.
func WatchesOf(pid int) (Watches, error) {
	var task xnuTask
	errTask := kernel.ProcInfoWhole(aboutProcess, pid, flavourTask, 0, task[:])
	queues, errQueues := queuesOf(pid)
	watchesFile := func(q queue) bool { return q.watchesFile(pid) }
	files := slices.ContainsFunc(queues, watchesFile) || loadedFSEvents(pid)
	return Watches{Files: files, Messages: task.messagesReceived()}, errors.Join(errTask, errQueues)
}

// queue is how to ask proc_info for the events of one kqueue.
type queue struct{ call, flavour, id int }

// queuesOf includes the kqueues of libdispatch, which have no descriptor.
func queuesOf(pid int) ([]queue, error) {
	const workQueue, idSize, mostWorkLoops = -1, 8, 1024
	queues := []queue{{aboutDescriptor, flavourEvents, workQueue}}
	descriptors, errDescriptors := kernel.Descriptors(pid)
	for _, d := range descriptors {
		if d.Type == kernel.QueueType {
			queues = append(queues, queue{aboutDescriptor, flavourEvents, d.FD})
		}
	}
	ids := make([]byte, mostWorkLoops*idSize)
	count, errWorkLoops := kernel.ProcInfo(aboutProcess, pid, flavourWorkLoops, 0, ids)
	for id := range slices.Chunk(ids[:min(count, mostWorkLoops)*idSize], idSize) {
		queues = append(queues, queue{aboutWorkLoop, flavourWorkLoopEvents, int(binary.LittleEndian.Uint64(id))})
	}
	return queues, errors.Join(errDescriptors, errWorkLoops)
}

// watchesFile takes a queue with more events than it has room for to be watching files.
func (q queue) watchesFile(pid int) bool {
	const room, size = 256, len(xnuEvent{})
	events := make([]byte, room*size)
	count, _ := kernel.ProcInfo(q.call, pid, q.flavour, q.id, events) // it may have been closed since
	for event := range slices.Chunk(events[:min(count, room)*size], size) {
		if (*xnuEvent)(event).watchesFile() {
			return true
		}
	}
	return count > room
}

// loadedFSEvents looks among the mapped files for the add-ons through which Node and
// Python use FSEvents: chokidar's, watchdog's, Parcel's and watchfiles'.
func loadedFSEvents(pid int) bool {
	var region xnuRegion
	for address := uint64(0); ; address = region.end() {
		// The call fails past the last region.
		if err := kernel.ProcInfoWhole(aboutProcess, pid, flavourRegion, int(address), region[:]); err != nil || region.end() <= address {
			return false
		}
		name := path.Base(region.path())
		if strings.Contains(name, "fsevents") || name == "watcher.node" || strings.HasPrefix(name, "_rust_notify.") {
			return true
		}
	}
}
