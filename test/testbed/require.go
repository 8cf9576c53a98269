package testbed

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Unavailable skips a test for want of something that CI provides, and so
// fails it there.
func Unavailable(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must not skip this test: "+format, args...)
	}
	t.Skipf(format, args...)
}

// isRoot is false for the root of a user namespace that has no other user.
func isRoot() bool {
	mapping, _ := os.ReadFile("/proc/self/uid_map") // only Linux has one
	ranges := strings.Fields(string(mapping))
	return os.Geteuid() == 0 && (len(ranges) != 3 || ranges[2] != "1")
}

// RequireRoot skips a test that needs root.
func RequireRoot(t testing.TB) {
	t.Helper()
	if !isRoot() {
		Unavailable(t, "needs root")
	}
}

// RequireTool returns the path of an outside program, or skips the test.
func RequireTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Unavailable(t, "needs %s in PATH", name)
	}
	return path
}

// OnlyLinux skips a test of something that other systems do not have.
func OnlyLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" || ChosenModel() != NoModel {
		t.Skip("tests a feature of Linux")
	}
}

// OnlyNative skips a test of something that the portable variant does not promise.
func OnlyNative(t testing.TB) {
	t.Helper()
	if Portable {
		t.Skip("tests a feature that the portable variant does not have")
	}
}

// KernelLimit skips a test under those models whose kernel cannot pass it.
func KernelLimit(t testing.TB, limit string, models ...Model) {
	t.Helper()
	if slices.Contains(models, ChosenModel()) {
		t.Skip("a limit of this kernel: " + limit)
	}
}
