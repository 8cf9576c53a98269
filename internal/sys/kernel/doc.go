// Package kernel makes the system calls whose answers differ between macOS, the
// BSDs and Linux. It interprets nothing.
//
// It exists so that those answers can be replaced. With the build tags
// "fallback,model", which are for tests only, Linux answers as macOS or OpenBSD
// would, and the code above this package runs as it would there.
package kernel

// The values of [System], other than Linux.
const (
	MacOS   = "darwin"
	FreeBSD = "freebsd"
	OpenBSD = "openbsd"
	NetBSD  = "netbsd"
)
