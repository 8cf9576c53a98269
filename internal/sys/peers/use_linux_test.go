package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/kernel"
)

// sockets makes Unix sockets for a test to hand to the processes of a tree.
type sockets struct{ *testing.T }

func (s sockets) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s sockets) keep(fd int, err error) *os.File {
	s.Helper()
	s.check(err)
	file := os.NewFile(uintptr(fd), "socket")
	s.Cleanup(func() { _ = file.Close() })
	return file
}

func (s sockets) open() *os.File {
	return s.keep(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
}

func (s sockets) listen(name string) (_ *os.File, address string) {
	dir, err := os.MkdirTemp("", "") // the test's own directory makes too long an address
	s.check(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, address := s.open(), filepath.Join(dir, name)
	s.check(os.MkdirAll(filepath.Dir(address), 0o700))
	s.check(unix.Bind(int(listener.Fd()), &unix.SockaddrUnix{Name: address}))
	s.check(unix.Listen(int(listener.Fd()), 8))
	return listener, address
}

func (s sockets) dial(address string) *os.File {
	client := s.open()
	s.check(unix.Connect(int(client.Fd()), &unix.SockaddrUnix{Name: address}))
	return client
}

func (s sockets) accept(listener *os.File) *os.File {
	fd, _, err := unix.Accept4(int(listener.Fd()), unix.SOCK_CLOEXEC)
	return s.keep(fd, err)
}

// holder starts a process that holds the files.
func (s sockets) holder(files ...*os.File) int {
	cmd := exec.Command("cat")
	cmd.ExtraFiles = files
	input, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	s.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	return cmd.Process.Pid
}

// want takes the reason for each process of a tree.
func (s sockets) want(tree map[int]string) {
	s.Helper()
	var pids []int
	for pid := range tree {
		pids = append(pids, pid)
	}
	held, err := UnixSockets(pids)
	s.check(err)
	_, uses := held.Uses()
	for pid, want := range tree {
		if use, listed := uses[pid]; use.String() != want || listed != (want != "") {
			s.Errorf("the use of %d is %q, want %q", pid, use, want)
		}
	}
}

func TestOnlyALiveClientOutsideTheTreeCounts(t *testing.T) {
	s := sockets{t}
	listener, address := s.listen("server")
	client := s.dial(address)
	server, worker, inside := s.holder(listener), s.holder(s.accept(listener)), s.holder(client)
	s.want(map[int]string{server: "it is serving a client", worker: "it is serving a client"})
	s.want(map[int]string{server: "", worker: "", inside: ""})
	s.want(map[int]string{inside: ""})

	waiting := s.dial(address)
	s.want(map[int]string{server: "it is serving 2 clients", worker: "it is serving 2 clients"})
	s.want(map[int]string{server: "it is serving a client", worker: "", inside: ""})
	s.check(waiting.Close())
	if kernel.System != kernel.MacOS { // which only counts those that wait
		s.want(map[int]string{server: "", worker: "", inside: ""})
	}
}

// A browser that is starting makes such pairs all the time.
func TestASocketMadeSinceTheTablesWereReadIsNoClient(t *testing.T) {
	s := sockets{t}
	listener, _ := s.listen("server")
	server := s.holder(listener)
	var in Inspector
	_, err := in.Sockets(server)
	s.check(err)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	held, err := in.Sockets(server, s.holder(s.keep(pair[0], err), s.keep(pair[1], err)))
	s.check(err)
	if use, _ := held.Uses(); use != (Use{}) {
		t.Errorf("the tree is in use: %s", use)
	}
}

func TestOnlyADisplayOutsideTheTreeCounts(t *testing.T) {
	s := sockets{t}
	for _, name := range []string{".X11-unix/X7", "wayland-0"} {
		listener, address := s.listen(name)
		window := s.holder(s.dial(address))
		display := s.holder(listener, s.accept(listener))
		s.want(map[int]string{window: "it has a window on " + address})
		s.want(map[int]string{window: "", display: ""})
	}
}
