package bpf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// loadedObjects names the tracer's programs and maps by their kernel IDs.
func loadedObjects(tracer *Tracer) string {
	var names []string
	for _, program := range tracer.tracer.session.Programs {
		info, err := program.Info()
		must(err)
		id, _ := info.ID()
		names = append(names, fmt.Sprint("p", id))
	}
	for _, m := range tracer.tracer.session.Maps {
		info, err := m.Info()
		must(err)
		id, _ := info.ID()
		names = append(names, fmt.Sprint("m", id))
	}
	return strings.Join(names, " ")
}

func isLoaded(t *testing.T, name string) bool {
	t.Helper()
	var (
		kind   rune
		id     uint32
		object io.Closer
	)
	_, err := fmt.Sscanf(name, "%c%d", &kind, &id)
	check(t, err)
	if kind == 'p' {
		object, err = ebpf.NewProgramFromID(ebpf.ProgramID(id))
	} else {
		object, err = ebpf.NewMapFromID(ebpf.MapID(id))
	}
	if errors.Is(err, os.ErrNotExist) {
		return false
	}
	check(t, err)
	check(t, object.Close())
	return true
}

func wantUnloadedBy(t *testing.T, objects string, end func()) {
	t.Helper()
	for name := range strings.FieldsSeq(objects) {
		if !isLoaded(t, name) {
			t.Fatalf("%s was never loaded", name)
		}
	}
	end()
	// The kernel frees them after a grace period, and announces nothing.
	deadline := time.Now().Add(patience)
	for name := range strings.FieldsSeq(objects) {
		for isLoaded(t, name) {
			if time.Now().After(deadline) {
				t.Fatalf("%s is still loaded", name)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestNothingStaysLoaded(t *testing.T) {
	needKernel(t)
	tracer := childTracer(t)
	wantUnloadedBy(t, loadedObjects(tracer), func() { check(t, tracer.Close()) })

	holder := start(t, role("hold"))
	wantUnloadedBy(t, holder.line(t), func() { check(t, holder.Process.Kill()) })
}

func TestWithoutPrivilege(t *testing.T) {
	root := []syscall.SysProcIDMap{{Size: 1}}
	for name, tc := range map[string]struct {
		attributes *unix.SysProcAttr
		want       string
	}{
		"unprivileged": {nil, "setcap cap_bpf,cap_perfmon+ep"},
		"report-errors": {
			&unix.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: root, GidMappings: root},
			"outside any user namespace",
		},
	} {
		t.Run(name, func(t *testing.T) {
			needKernel(t)
			checkLoad(t, Check())
			cmd := role(name)
			cmd.SysProcAttr = tc.attributes
			output, err := cmd.Output()
			check(t, err)
			line, _, _ := strings.Cut(string(output), "\n")
			if !strings.Contains(line, tc.want) || string(output) != strings.Repeat(line+"\n", 4) {
				t.Errorf("want one line with %q from Check and each constructor, got:\n%s", tc.want, output)
			}
		})
	}
}

func TestTwoCapabilitiesAreEnough(t *testing.T) {
	needKernel(t)
	checkLoad(t, Check())
	cmd := role("report-errors")
	cmd.Path = "/proc/self/exe" // the test's folder may be closed to nobody
	cmd.SysProcAttr = &unix.SysProcAttr{
		Credential:  &syscall.Credential{Uid: 65534, Gid: 65534},
		AmbientCaps: []uintptr{unix.CAP_BPF, unix.CAP_PERFMON},
	}
	if output, err := cmd.Output(); err != nil || string(output) != strings.Repeat("<nil>\n", 4) {
		t.Errorf("got %v:\n%s", err, output)
	}
}

func TestExplain(t *testing.T) {
	rejected := errors.New("invalid argument\n0: (b7) r0 = 0")
	for _, tc := range []struct {
		host        host
		failure, is error
		want        string
	}{
		{host{release: "5.4.0-42-generic"}, unix.EPERM, errors.ErrUnsupported, "5.8 or later, and this is 5.4.0-42"},
		{host{release: "5.10.0"}, unix.EPERM, errors.ErrUnsupported, "CONFIG_DEBUG_INFO_BTF"},
		{host{release: "6.1.0", hasBTF: true, executable: "/a\nb"}, unix.EPERM, os.ErrPermission, "setcap"},
		{host{release: "6.1.0", hasBTF: true, hasCaps: true}, unix.ENOSYS, errors.ErrUnsupported, "CONFIG_BPF_SYSCALL"},
		{host{release: "5.10.0", hasBTF: true, hasCaps: true}, unix.EPERM, os.ErrPermission, "ulimit -l"},
		{host{release: "6.1.0", hasBTF: true, hasCaps: true}, unix.EPERM, os.ErrPermission, "seccomp"},
		{host{release: "odd", hasBTF: true, hasCaps: true}, rejected, rejected, "(invalid argument)"},
	} {
		err := tc.host.explain(tc.failure)
		if !errors.Is(err, tc.is) || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%+v: got %q, want one line with %q that is %v", tc.host, err, tc.want, tc.is)
		}
	}
}
