//go:build !model

package usage

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Capacity is the machine's RAM, or the limit of our container if that is less.
func Capacity() (uint64, error) {
	meminfo, err := proc.ReadFile("/proc/meminfo", nil)
	total := sum(meminfo, "MemTotal:")
	if total == 0 {
		return 0, errors.Join(errors.New("/proc/meminfo does not say how much memory there is"), err)
	}
	membership, _ := proc.ReadFile("/proc/self/cgroup", nil)
	return withinCgroups(total, "/sys/fs/cgroup", string(membership)), nil
}

// withinCgroups lowers total to the limit of each cgroup from ours up to the root.
// A container may see its own cgroup as that root, and none of the path to it.
func withinCgroups(total uint64, mount, membership string) uint64 {
	for line := range strings.Lines(membership) {
		_, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		file := "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			file = "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for group, last := path.Join("/", group), ""; group != last; group, last = path.Dir(group), group {
			text, _ := proc.ReadFile(path.Join(mount, controllers, group, file), nil)
			if limit := leadingNumber(text); limit != 0 {
				total = min(total, limit)
			}
		}
	}
	return total
}

// MachineLevel reads the present Level.
func MachineLevel() (level Level) {
	var buf [4096]byte
	meminfo, _ := proc.ReadFile("/proc/meminfo", buf[:0])
	taken := sum(meminfo, "AnonPages:", "Shmem:", "SwapTotal:")
	level.Memory = taken - min(taken, sum(meminfo, "SwapFree:"))
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // fails only for a bad address
	level.Tasks = uint64(system.Procs)
	return level
}
