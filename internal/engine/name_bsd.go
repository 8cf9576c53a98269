//go:build darwin || freebsd || openbsd || netbsd

package engine

// setProcessName does nothing: ps shows the first argument here.
func setProcessName(string) {}
