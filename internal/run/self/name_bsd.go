//go:build darwin || freebsd || openbsd || netbsd

package self

// SetName does nothing: ps shows the first argument here.
func SetName(string) {}
