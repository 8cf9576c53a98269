package inits

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/diewith/diewith/internal/sys/contain"
	"github.com/diewith/diewith/test/testbed"
)

// image is a container's contents. Each has /diewith and /actor, a read-only
// root, loopback only and no capabilities.
type image struct {
	// scratch leaves out busybox and /proc, and runs as nobody.
	scratch  bool
	terminal bool
}

type object = map[string]any

func bind(source, destination string) object {
	return object{"type": "bind", "source": source, "destination": destination, "options": []string{"bind", "ro"}}
}

// command returns the command that runs a container in the foreground.
func (i image) command(t *testing.T, b *testbed.Bed, args ...string) *exec.Cmd {
	t.Helper()
	testbed.RequireRoot(t)
	runc := testbed.RequireTool(t, "runc")
	id := fmt.Sprintf("%016x", rand.Uint64())
	bundle := filepath.Join(b.Dir, id)
	b.Check(os.MkdirAll(filepath.Join(bundle, "rootfs", "bin"), 0o755))

	mounts := []object{
		bind(testbed.Diewith(), "/diewith"), bind(testbed.Actor(), "/actor"),
		{"type": "proc", "source": "proc", "destination": "/proc"},
		{"type": "tmpfs", "source": "tmpfs", "destination": "/dev", "options": []string{"mode=755"}},
		{"type": "devpts", "source": "devpts", "destination": "/dev/pts", "options": []string{"newinstance", "ptmxmode=0666"}},
	}
	var capabilities []string
	if i.scratch {
		mounts = append(mounts, bind(testbed.Program("lockdown", "test/inits/lockdown"), "/lockdown"))
		capabilities = []string{"CAP_SYS_ADMIN", "CAP_SETUID", "CAP_SETGID", "CAP_SETPCAP"} // until lockdown has run
		args = append([]string{"/lockdown"}, args...)
	} else {
		mounts = append(mounts, bind(testbed.RequireTool(t, "busybox"), "/bin/sh"))
	}
	spec, err := json.Marshal(object{
		"ociVersion": "1.0.2", "root": object{"path": "rootfs", "readonly": true}, "mounts": mounts,
		"process": object{
			"args": args, "cwd": "/", "env": []string{"PATH=/bin"}, "terminal": i.terminal,
			"user": object{"uid": 0, "gid": 0}, "noNewPrivileges": true,
			"capabilities": object{"bounding": capabilities, "permitted": capabilities, "effective": capabilities},
		},
		"linux": object{
			"cgroupsPath": "/container",
			"namespaces":  []object{{"type": "pid"}, {"type": "mount"}, {"type": "network"}, {"type": "ipc"}, {"type": "uts"}},
		},
	})
	b.Check(err)
	b.WriteFile(filepath.Join(id, "config.json"), string(spec), 0o644)

	// runc sees one cgroup v2 tree, whose root is a group of this test's own.
	cmd := b.Command(append([]string{testbed.RequireTool(t, "unshare"), "--mount", "--cgroup"},
		shell(`mount -t cgroup2 none /sys/fs/cgroup && exec "$@"`,
			runc, "--root", filepath.Join(bundle, "state"), "run", "--bundle", bundle, "--preserve-fds", "2", id)...)...)
	contain.SpawnInto(cmd.SysProcAttr, ownCgroup(t, b, id))
	return cmd
}

func ownCgroup(t *testing.T, b *testbed.Bed, id string) *os.File {
	t.Helper()
	group, err := contain.CgroupFor(id)
	if err != nil {
		testbed.Unavailable(t, "needs a cgroup: %v", err)
	}
	dir, err := group.Create()
	b.Check(err)
	t.Cleanup(func() {
		b.Check(dir.Close())
		b.Check(group.Kill())
		b.Eventually("the cgroup is removed", func() bool { return group.Remove() == nil })
	})
	return dir
}

func (i image) start(t *testing.T, b *testbed.Bed, args ...string) *testbed.Process {
	t.Helper()
	return b.StartCommand(i.command(t, b, args...))
}

// initOf returns the PID 1 of a container that has started.
func initOf(t *testing.T, b *testbed.Bed, runc *testbed.Process) testbed.Pinned {
	t.Helper()
	for _, child := range childrenOf(b, runc.PID) {
		if child.Name == "diewith" {
			return b.Pin(child.PID)
		}
	}
	t.Fatalf("runc has no diewith%s", runc)
	return testbed.Pinned{}
}
