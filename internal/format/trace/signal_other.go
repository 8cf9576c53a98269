//go:build !unix

package trace

import "syscall"

func systemSignalName(syscall.Signal) string { return "" }
