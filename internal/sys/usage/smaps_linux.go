//go:build !model

package usage

import (
	"bytes"
	"math"

	"github.com/diewith/diewith/internal/sys/proc"
)

// littleShared is as much shared memory as a process may map and have it all counted.
// Asking what it is takes three times as long, and each of a browser's has a little.
const littleShared = 8 << 20

// heldIn reads Held from a process's directory. The kernel's own totals do, unless
// they are too old to tell the kinds of page apart, or there is much shared memory.
func heldIn(dir string, status []byte) (uint64, error) {
	rollup, _ := proc.ReadFile(dir+"smaps_rollup", nil)
	shared, itemised := sum(rollup, "Pss_Shmem:"), has(rollup, "Pss_Anon:")
	if itemised && sum(status, "RssShmem:") <= littleShared {
		return private(sum(rollup, "Pss_Anon:"), rollup) + shared, nil
	}
	smaps, err := proc.ReadFile(dir+"smaps", nil)
	if !itemised {
		shared = math.MaxUint64
	}
	own, nameless := addMappings(smaps)
	return own + min(nameless, shared), err
}

// private adds swap to anonymous memory, and takes off what the process has told
// the kernel to take back when it likes.
func private(anonymous uint64, figures []byte) uint64 {
	return anonymous - min(anonymous, sum(figures, "LazyFree:")) + sum(figures, "SwapPss:")
}

// addMappings adds up private memory, and shared memory that has no name. A file
// in tmpfs is shared memory too, but it outlives those who map it.
func addMappings(smaps []byte) (own, nameless uint64) {
	for len(smaps) > 0 {
		// VmFlags is the last line about each mapping.
		mapping, rest, _ := bytes.Cut(smaps, []byte("\nVmFlags:"))
		_, smaps, _ = bytes.Cut(rest, []byte("\n"))
		heading, _, _ := bytes.Cut(mapping, []byte("\n"))
		share := sum(mapping, "Pss:")
		anonymous := min(share, sum(mapping, "Anonymous:"))
		own += private(anonymous, mapping)
		if bytes.HasSuffix(heading, []byte(" (deleted)")) || bytes.Contains(heading, []byte(" [anon_shmem:")) {
			nameless += share - anonymous
		}
	}
	return own, nameless
}
