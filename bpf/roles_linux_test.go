package bpf

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// roleVariable makes the test binary play a part instead of running tests.
const roleVariable = "BPF_TEST_ROLE"

// Some roles need to know that they are on the first thread.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	must(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}))
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	play(role)
}

func play(role string) {
	switch role {
	case "threads":
		for range 16 {
			go func() { runtime.LockOSThread(); select {} }()
		}
		onAnotherThread(func() {})
		os.Exit(4)
	case "first-thread-exits":
		afterFirstThread(func() { os.Exit(5) })
	case "thread-execs":
		onAnotherThread(func() { must(syscall.Exec("/bin/sh", []string{"sh", "-c", "exit 6"}, nil)) })
	case "fault":
		restoreDefault(unix.SIGSEGV)
		var nowhere *atomic.Int32
		nowhere.Store(1)
	case "block":
		// Only a mask that is inherited covers every thread.
		mask := unix.Sigset_t{}
		mask.Val[0] = 1<<(unix.SIGUSR1-1) | 1<<(unix.SIGUSR2-1)
		must(unix.PthreadSigmask(unix.SIG_BLOCK, &mask, nil))
		must(syscall.Exec(self(), os.Args, []string{roleVariable + "=unblock"}))
	case "unblock":
		restoreDefault(unix.SIGUSR1)
		restoreDefault(unix.SIGUSR2)
		readyUntilEOF()
		mask := unix.Sigset_t{}
		mask.Val[0] = 1 << (unix.SIGUSR1 - 1)
		must(unix.PthreadSigmask(unix.SIG_UNBLOCK, &mask, nil))
	case "hog":
		readyUntilEOF()
		memory, err := unix.Mmap(-1, 0, 256<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		must(err)
		for i := 0; i < len(memory); i += os.Getpagesize() {
			memory[i] = 1
		}
	case "hold":
		tracer, err := TraceChildren()
		must(err)
		fmt.Println(loadedObjects(tracer))
		readyUntilEOF()
		runtime.KeepAlive(tracer)
	case "report-killer":
		reportKiller()
	case "unprivileged":
		must(syscall.Setuid(65534))
		reportErrors()
	case "report-errors":
		reportErrors()
	}
}

// reportKiller traces a child that waits to be killed, and prints its exit.
func reportKiller() {
	tracer, err := TraceChildren()
	must(err)
	_, err = syscall.ForkExec("/bin/sh", []string{"sh", "-c", "echo ready; read _"}, &syscall.ProcAttr{Files: []uintptr{0, 1, 2}})
	must(err)
	for {
		event, err := tracer.Read()
		must(err)
		if event.Kind == Exit {
			fmt.Println(event.PPID, int(event.Signal), event.Cause, event.SenderPID, strconv.Quote(event.SenderComm))
			return
		}
	}
}

func reportErrors() {
	_, children := TraceChildren()
	_, tree := TraceTree(os.Getpid())
	_, watch := WatchExit(os.Getpid())
	for _, err := range []error{Check(), children, tree, watch} {
		fmt.Println(err)
	}
}

func readyUntilEOF() {
	fmt.Println("ready")
	_, err := io.Copy(io.Discard, os.Stdin)
	must(err)
}

func onAnotherThread(f func()) {
	done := make(chan struct{})
	go func() { f(); close(done) }()
	<-done
}

// firstThreadRuns is cleared by the kernel when that thread exits.
var firstThreadRuns uint32 = 1

func afterFirstThread(f func()) {
	go func() {
		const futexWait = 0
		for atomic.LoadUint32(&firstThreadRuns) != 0 {
			_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&firstThreadRuns)), futexWait, 1, 0, 0, 0)
		}
		f()
	}()
	_, _, _ = unix.Syscall(unix.SYS_SET_TID_ADDRESS, uintptr(unsafe.Pointer(&firstThreadRuns)), 0, 0)
	_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
}

// restoreDefault removes the runtime's handler, which os/signal cannot.
func restoreDefault(signal syscall.Signal) {
	var action [4]uint64
	if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0); errno != 0 {
		panic(errno)
	}
}

func self() string {
	path, err := os.Executable()
	must(err)
	return path
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
