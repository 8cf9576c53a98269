//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package fallback

const canProbe = false

func vacant(int) bool { return false }
