package main

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// held keeps the collector from closing what a habit has opened.
var held any //nolint:unused // it is only there to hold

func takeUp(habit string) (err error) {
	switch habit {
	case "listen":
		held, err = net.Listen("tcp", "127.0.0.1:0")
	case "connect":
		held, err = net.Dial("tcp", os.Getenv("ADDRESS"))
	case "unix":
		held, err = net.Dial("unix", "daemon")
	case "watch", "inotify":
		var fd int
		fd, err = unix.InotifyInit()
		if habit == "watch" {
			_, err = unix.InotifyAddWatch(fd, ".", unix.IN_CREATE)
		}
	case "spin":
		go repeat(func() {
			for began := time.Now(); time.Since(began) < 3*time.Millisecond; {
				continue
			}
		})
	case "churn":
		go repeat(func() { _ = exec.Command("true").Run() })
	case "lock":
		var fd int
		fd, err = unix.Open(".", unix.O_RDONLY, 0)
		if err == nil {
			err = unix.Flock(fd, unix.LOCK_EX)
		}
	case "append":
		go repeat(appendToLog)
	case "fsevents":
		err = mapAddOn()
	case "hide":
		err = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	case "helper":
		err = startHelper()
	case "stubborn", "banner", "index", "tempdir":
	default:
		err = errors.New("no such habit")
	}
	return err
}

func repeat(work func()) {
	for range time.Tick(20 * time.Millisecond) {
		work()
	}
}

// appendToLog syncs, since macOS counts a page only as it becomes dirty.
func appendToLog() {
	fd, _ := unix.Open("log", unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND|unix.O_SYNC, 0o600) // the test sees a failure
	_, _ = unix.Write(fd, []byte("a line\n"))
	_ = unix.Close(fd)
}

func mapAddOn() error {
	fd, err := unix.Open("fsevents.node", unix.O_RDONLY|unix.O_CREAT, 0o600)
	if err == nil {
		held, err = unix.Mmap(fd, 0, 1, unix.PROT_READ, unix.MAP_PRIVATE)
	}
	return err
}

// startHelper talks to its child over a socket, as Node does.
func startHelper() error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	helper := exec.Command("cat")
	helper.Stdin = lifeline
	helper.ExtraFiles, helper.SysProcAttr = []*os.File{nil, nil, os.NewFile(uintptr(ends[0]), "socket")}, &syscall.SysProcAttr{Setsid: true}
	helper.Stderr = os.Stderr // by which the test knows that it is there
	return helper.Start()
}
