//go:build darwin || freebsd || openbsd || netbsd

package main

import (
	"os"
	"syscall"
	"time"
)

func (*script) playNative(string) bool { return false }

// hop has to exec as well, since Go cannot fork here. The lifeline bounds it.
func hop() {
	time.Sleep(time.Millisecond)
	start([]string{os.Args[0], "hop"}, os.Environ(), &syscall.SysProcAttr{})
	os.Exit(0)
}
