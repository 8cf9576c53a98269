//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package main

import (
	"fmt"
	"os"
	"runtime"
)

func main() {
	fmt.Fprintf(os.Stderr, "diewith: not supported on %s; it runs on Linux, macOS, FreeBSD, OpenBSD and NetBSD\n", runtime.GOOS)
	os.Exit(125)
}
