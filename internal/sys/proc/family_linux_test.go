package proc

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// startFromLaterThread starts a child from a thread that is not the first, and that
// lives until the test ends.
func startFromLaterThread(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	started := make(chan error)
	var hold func()
	hold = func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if unix.Gettid() == os.Getpid() {
			go hold()
		} else {
			started <- cmd.Start()
		}
		<-t.Context().Done()
	}
	go hold()
	check(t, <-started)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func TestAFamilyHasTheChildrenOfEveryThreadAndTheOrphans(t *testing.T) {
	check(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	defer func() { check(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)) }()
	cmd := command(t, "idle")
	must(cmd.StdinPipe())(t)
	startFromLaterThread(t, cmd)

	output := must(exec.Command("sh", "-c", `sleep 60 >/dev/null 2>&1 & echo $!`).Output())(t)
	orphan := must(strconv.Atoi(strings.TrimSpace(string(output))))(t)
	defer func() {
		check(t, unix.Kill(orphan, unix.SIGKILL))
		must(unix.Wait4(orphan, nil, 0, nil))(t)
	}()

	want := slices.Sorted(slices.Values([]int{cmd.Process.Pid, orphan}))
	if got := slices.Sorted(slices.Values(must(NewFamily())(t).Own())); !slices.Equal(got, want) {
		t.Fatalf("our children are %v, want %v", got, want)
	}
}
