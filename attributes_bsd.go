//go:build darwin || freebsd || openbsd || netbsd

package diewith

import "syscall"

// unsupportedAttribute names a field that would apply to the watcher and break it.
func unsupportedAttribute(*syscall.SysProcAttr) string { return "" }
