package contain

import (
	"slices"
	"testing"
)

func TestDirectoriesOf(t *testing.T) {
	const mounts = `36 27 0:32 / /sys/fs/cgroup rw - tmpfs tmpfs rw
37 36 0:33 / /sys/fs/cgroup/cpu rw shared:5 - cgroup cgroup rw,cpu
46 36 0:42 / /sys/fs/cgroup/unified rw shared:9 master:1 - cgroup2 cgroup2 rw
47 27 0:42 /app /mnt/my\040groups rw - cgroup2 none rw
48 27 0:42 /application /mnt/other rw - cgroup2 none rw
49 27 0:42 /.. /mnt/above rw - cgroup2 none rw
`
	for membership, want := range map[string][]string{
		"1:cpu:/x\n0::/app/web\n": {"/sys/fs/cgroup/unified/app/web", "/mnt/my groups/web"},
		"0::/\n":                  {"/sys/fs/cgroup/unified"},
		"10::/app\n1:cpu:/\n":     nil,
	} {
		if got := directoriesOf(membership, mounts); !slices.Equal(got, want) {
			t.Errorf("%q gave %q", membership, got)
		}
	}
}

func TestOrdinaryDirectoryIsNoRunsCgroup(t *testing.T) {
	if group := Cgroup(t.TempDir() + "/diewith-1"); group.BelongsTo("1") || Cgroup("/sys/fs/cgroup").BelongsTo("") {
		t.Error("it was accepted")
	}
}
