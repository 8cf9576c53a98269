package pdeath_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/pdeath"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == "start" || os.Args[1] == "set") {
		play(os.Args[1], os.Args[2:])
	}
	testbed.Main(m)
}

// Keeping the first thread busy makes sure that the one below really exits.
func init() { runtime.LockOSThread() }

// play makes its call from a thread that then exits.
func play(role string, args []string) {
	tid := make(chan int)
	go func() {
		runtime.LockOSThread()
		var err error
		if role == "set" {
			err = pdeath.Set(syscall.SIGKILL)
		} else {
			cmd := exec.Command(args[0], args[1:]...)
			cmd.ExtraFiles = []*os.File{os.NewFile(3, "reports"), os.NewFile(4, "lifeline")}
			err = pdeath.Start(cmd, syscall.SIGKILL)
		}
		if err != nil {
			panic(err)
		}
		tid <- syscall.Gettid()
	}()
	for thread := <-tid; syscall.Tgkill(os.Getpid(), thread, 0) == nil; {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("done")
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func TestStartedChildDiesWithTheProcessAndNotWithTheThread(t *testing.T) {
	b := testbed.New(t)
	p := b.Start(append([]string{"/proc/self/exe", "start"}, testbed.Act("report USR1 say ready hold")...)...)
	child := b.Pin(p.Expect("ready").PID)
	p.ExpectStdout("done")
	child.Signal(syscall.SIGUSR1)
	p.Expect("got-USR1")
	p.Signal(syscall.SIGKILL)
	p.Finish()
}

func TestRequestOutlivesTheThreadThatMadeIt(t *testing.T) {
	b := testbed.New(t)
	self, err := os.Executable()
	b.Check(err)
	p := b.Start(testbed.Act("launch hold", self, "set")...)
	p.ExpectStdout("done")
	p.Signal(syscall.SIGKILL)
	p.Finish()
}
