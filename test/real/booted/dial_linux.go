package booted

import (
	"fmt"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Dial connects to a TCP port on the container's loopback.
func (m *Machine) Dial(port int) (net.Conn, error) {
	m.t.Helper()
	// A socket belongs to the network namespace of the thread that makes it.
	runtime.LockOSThread()
	ours, err := os.Open("/proc/thread-self/ns/net")
	m.bed.Check(err)
	defer ours.Close()
	theirs, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", m.init.PID))
	m.bed.Check(err)
	defer theirs.Close()

	m.bed.Check(unix.Setns(int(theirs.Fd()), unix.CLONE_NEWNET))
	conn, err := net.Dial("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	m.bed.Check(unix.Setns(int(ours.Fd()), unix.CLONE_NEWNET))
	runtime.UnlockOSThread()
	return conn, err
}
