package booted

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestContainerRunsServicesAndLeavesTheMachineAlone(t *testing.T) {
	shared := t.TempDir()
	m := Boot(t, map[string]string{"/mnt/shared": shared})
	if got := m.Run("systemd-run --quiet --wait --pipe diewith -- cat /proc/1/comm"); got != "systemd\n" {
		t.Errorf("a service sees %q as PID 1", got)
	}
	for _, kind := range []string{"pid", "mnt", "net", "cgroup", "ipc", "uts"} {
		link := "/proc/self/ns/" + kind
		if ours, _ := os.Readlink(link); strings.TrimSpace(m.Run(`readlink "$1"`, link)) == ours {
			t.Errorf("the %s namespace is the machine's", kind)
		}
	}
	marker := "/etc/" + filepath.Base(filepath.Dir(shared))
	m.Run(`touch "$1"; ! test -w /mnt/shared && ! test -w /proc/sys/kernel/pid_max`, marker)
	if _, err := os.Stat(marker); err == nil {
		t.Errorf("%s was written to the machine", marker)
	}
}
