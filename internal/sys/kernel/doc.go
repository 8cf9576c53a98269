// Package kernel makes the system calls whose answers differ between macOS, the
// BSDs and Linux. It interprets nothing.
//
// It exists so that those answers can be replaced. With the build tags
// "fallback,model", which are for tests only, Linux answers as macOS or OpenBSD
// would, and the code above this package runs as it would there. Each model
// does what the kernel's source says:
//
//   - macos: hidden environments, padded titles, unique IDs, fork notes, debuggers as
//     parents, proc_info's pipes, and refused terminal and socket calls.
//   - macos13: the same without p_orig_ppidversion, as from macOS 13 to 15.3.
//   - sandbox: macos in Codex's sandbox, with no list of processes, no boot ID and no
//     writing outside /tmp.
//   - openbsd: sessions with no number, zombies with no start time, getsid and getpgid
//     refused across sessions, fork notes, and debuggers as parents.
//
// Signals, terminals and wait are still Linux's. In a PID namespace the models hear
// of no forks.
package kernel

// The values of [System], other than Linux.
const (
	MacOS   = "darwin"
	FreeBSD = "freebsd"
	OpenBSD = "openbsd"
	NetBSD  = "netbsd"
)
