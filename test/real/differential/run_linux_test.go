package differential

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// run is one program in one scene.
type run struct {
	program
	scene
	t   *testing.T
	bed *testbed.Bed
	// root is testdata/launcher.py, or diewith as PID 1.
	root   *testbed.Process
	screen *testbed.Screen
	// job is what the launcher started: the program, or diewith.
	job testbed.Pinned
	// client is a session with a server.
	client *testbed.Process
}

// play runs a program to its end.
func play(t *testing.T, p program, setUp string, s scene) outcome {
	t.Helper()
	r := &run{program: p, scene: s, t: t, bed: testbed.New(t)}
	r.bed.Check(os.CopyFS(r.bed.Dir, os.DirFS("testdata")))
	r.bed.Env = append(r.bed.Env, "HOME="+r.bed.Dir, "PYTHONDONTWRITEBYTECODE=1", "LC_ALL=C", "MAKEFLAGS=", "MAKELEVEL=")
	r.bed.WantSilentExit(r.bed.Run(testbed.Shell(setUp)...), 0)
	r.start()
	r.awaitReady()
	r.end()
	status := r.awaitStatus()
	r.endLeaks()
	if r.onTerminal {
		r.screen.Finish()
	} else {
		r.root.Finish()
	}
	return r.observe(status)
}

func (r *run) start() {
	args := testbed.Shell("exec " + r.program.command)
	switch {
	case r.asPID1:
		r.root = r.bed.StartCommand(r.bed.PID1Command(r.t, testbed.Wrap("", args...)...))
		r.job = r.bed.Pin(r.root.PID)
		return
	case r.wrapped:
		// The deadline is a deliberate difference, which a loaded machine must not meet.
		args = testbed.Wrap("--grace 2m", args...)
	}
	cmd := r.bed.Command(append([]string{"python3", "launcher.py"}, args...)...)
	if r.onTerminal {
		r.screen = r.bed.StartOnTerminal(cmd)
		r.root = r.screen.Process
	} else {
		r.root = r.bed.StartCommand(cmd)
	}
	r.job = r.bed.Pin(r.root.Expect("launched").PID)
	r.t.Cleanup(func() { // after a failure
		for _, process := range r.descendants(r.root.PID) {
			process.Signal(syscall.SIGKILL)
		}
	})
}

func (r *run) awaitReady() {
	for _, name := range r.workers {
		r.bed.Eventually("worker "+name+" is ready", func() bool {
			_, err := os.Stat(filepath.Join(r.bed.Dir, name+".ready"))
			return err == nil
		})
	}
	if r.begin != nil {
		r.begin(r)
	}
	// A process that has just been started, or has just started another, may have yet
	// to install its handlers.
	r.bed.Eventually("every process sleeps", func() bool {
		return !slices.ContainsFunc(r.descendants(r.root.PID), func(p testbed.Pinned) bool { return statusField(p, "State") != "S" })
	})
}

func (r *run) end() {
	if r.ctrlC() {
		r.screen.Type("\x03")
		return
	}
	if r.signal != 0 {
		logged, outlived := r.outlives[r.signal]
		awaitArrival := func() { r.see(logged, 1) }
		if outlived && logged == silently && len(r.workers) > 0 {
			awaitArrival = r.watchSleeper(r.bed.Pin(r.liveWorkers()[0].PPID))
		}
		if r.launcherDies {
			r.bed.Pin(r.job.PPID).Signal(syscall.SIGKILL)
		} else {
			r.job.Signal(r.signal)
		}
		if !outlived {
			return
		}
		awaitArrival()
	}
	if r.finish != nil {
		r.finish(r)
	} else {
		r.bed.WriteFile("finish", "", 0o644)
	}
}

// watchSleeper returns a function that waits until a sleeping process has been woken.
func (r *run) watchSleeper(sleeper testbed.Pinned) func() {
	const sleeps = "voluntary_ctxt_switches"
	before := statusField(sleeper, sleeps)
	return func() {
		r.bed.Eventually("the signal wakes "+sleeper.Name, func() bool { return statusField(sleeper, sleeps) != before })
	}
}

func (r *run) awaitStatus() syscall.WaitStatus {
	if r.asPID1 {
		result := r.root.Wait()
		return syscall.WaitStatus(max(result.Code, 0)<<8 | int(result.Signal))
	}
	return syscall.WaitStatus(r.root.Expect(fmt.Sprintf("status-of-%d", r.job.PID)).PID)
}

func (r *run) output() string {
	if r.onTerminal {
		return r.screen.Shown()
	}
	stdout, stderr := r.root.Output()
	return stdout + stderr
}

// see waits until the output holds some text that many times.
func (r *run) see(text string, times int) {
	defer func() {
		if strings.Count(r.output(), text) < times {
			r.t.Logf("the output is:\n%s", r.output())
		}
	}()
	r.bed.Eventually(fmt.Sprintf("the program logs %q", text), func() bool { return strings.Count(r.output(), text) >= times })
}

// descendants returns the live ones, parents first.
func (r *run) descendants(pid int) (found []testbed.Pinned) {
	table, err := proc.Table()
	r.bed.Check(err)
	for parents := []int{pid}; len(parents) > 0; parents = parents[1:] {
		for _, info := range table {
			if info.PPID == parents[0] && !info.Zombie {
				found, parents = append(found, r.bed.Known(info)), append(parents, info.PID)
			}
		}
	}
	return found
}

// command returns the program's first process.
func (r *run) command() testbed.Pinned {
	for _, process := range append([]testbed.Pinned{r.job}, r.descendants(r.job.PID)...) {
		if file, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", process.PID)); file != testbed.Diewith() {
			return process
		}
	}
	r.t.Fatalf("the program is gone; its output is:\n%s", r.output())
	return testbed.Pinned{}
}

func (r *run) liveWorkers() []testbed.Pinned {
	return slices.DeleteFunc(r.descendants(r.root.PID), func(process testbed.Pinned) bool {
		args, _ := proc.Args(process.PID) // one that has exited has none
		return !slices.Contains(args, "worker.py") && !slices.Contains(args, "--multiprocessing-fork")
	})
}

// statusField returns the first word of a field of /proc/PID/status, or nothing
// for a process that is gone.
func statusField(process testbed.Pinned, name string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID))
	if match := regexp.MustCompile(`(?m)^` + name + `:\s*(\S+)`).FindSubmatch(status); match != nil {
		return string(match[1])
	}
	return ""
}
