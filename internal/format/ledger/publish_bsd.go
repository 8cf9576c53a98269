//go:build darwin || freebsd || openbsd || netbsd

package ledger

// publishUnnamed needs Linux's O_TMPFILE.
func publishUnnamed(int, string, []byte) bool { return false }
