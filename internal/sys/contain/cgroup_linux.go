package contain

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// SpawnInto makes a spawn's child start life in the opened cgroup.
func SpawnInto(attr *syscall.SysProcAttr, group *os.File) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(group.Fd())
}

func isCgroup(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC
}

func ownDirectory() (string, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", fmt.Errorf("%w; mount /proc", err)
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return "", fmt.Errorf("%w; mount /proc", err)
	}
	// A mount can be listed and yet be hidden under a later one.
	for _, dir := range directoriesOf(string(membership), string(mounts)) {
		if !isCgroup(dir) {
			continue
		}
		// Placing a child takes write access to the common ancestor's list.
		if err := unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK); err != nil {
			return "", fmt.Errorf("cannot write to the cgroup %s: %w; %s", dir, err, delegationRemedy)
		}
		return dir, nil
	}
	return "", errors.New("no cgroup v2 mount shows this process's cgroup; mount one with `mount -t cgroup2 none DIR`")
}

// directoriesOf finds our cgroup under each cgroup2 mount. On a hybrid system
// that is not /sys/fs/cgroup.
func directoriesOf(membership, mountinfo string) []string {
	_, rest, found := strings.Cut("\n"+membership, "\n0::")
	if !found {
		return nil
	}
	own, _, _ := strings.Cut(rest, "\n")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var dirs []string
	for line := range strings.Lines(mountinfo) {
		const rootField, pointField = 3, 4
		fields := strings.Fields(line)
		separator := slices.Index(fields, "-")
		if separator <= pointField || separator+1 >= len(fields) || fields[separator+1] != "cgroup2" {
			continue
		}
		// A root above our cgroup namespace shows as "/..", and hides our path.
		root := unescape.Replace(fields[rootField])
		if below, err := filepath.Rel(root, own); err == nil && filepath.IsLocal(below) && !strings.HasPrefix(root, "/..") {
			dirs = append(dirs, filepath.Join(unescape.Replace(fields[pointField]), below))
		}
	}
	return dirs
}
