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
		if fd, err = unix.InotifyInit(); habit == "watch" {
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
	case "hide":
		err = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	case "helper":
		err = startHelper()
	case "stubborn":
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
