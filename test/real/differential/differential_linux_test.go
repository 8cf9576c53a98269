package differential

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) {
	// Debian keeps PostgreSQL's server out of PATH, and the python3 that comes first
	// there may be a version manager's script.
	postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // the pattern is sound
	if err := os.Setenv("PATH", strings.Join(append(postgres, "/usr/bin", "/usr/sbin", os.Getenv("PATH")), ":")); err != nil {
		panic(err)
	}
	testbed.Main(m)
}

// scene is where a program runs, and how its run ends.
type scene struct {
	wrapped, onTerminal, asPID1 bool
	// signal is sent to the job, or is 0 for an ordinary exit. On a terminal, SIGINT
	// is Ctrl-C.
	signal syscall.Signal
	// launcherDies takes the place of SIGTERM.
	launcherDies bool
}

func (s scene) ctrlC() bool { return s.onTerminal && s.signal == syscall.SIGINT }

// wrappedScenes returns those that must come out as a direct run does. The
// reference for PID 1 is an ordinary process, since the kernel gives a program
// that is PID 1 only the signals that it handles.
func wrappedScenes(direct scene) map[string]scene {
	wrapped := direct
	wrapped.wrapped = true
	asPID1, orphaned := wrapped, wrapped
	asPID1.asPID1, orphaned.launcherDies = true, true
	scenes := map[string]scene{"wrapped": wrapped}
	if !direct.onTerminal {
		scenes["as PID 1"] = asPID1
	}
	if direct.signal == syscall.SIGTERM {
		scenes["launcher dies"] = orphaned
	}
	return scenes
}

func TestWrappedRunMatchesDirectRun(t *testing.T) {
	testbed.RequireRoot(t)
	for _, p := range programs() {
		t.Run(p.name, func(t *testing.T) {
			for _, tool := range append(p.tools, "python3", strings.Fields(p.command)[0]) {
				testbed.RequireTool(t, tool)
			}
			if testbed.InOwnNamespace(t) {
				compareAllEndings(t, p)
			}
		})
	}
}

func compareAllEndings(t *testing.T, p program) {
	t.Helper()
	setUp := ""
	if p.prepare != nil {
		setUp = p.prepare(t)
	}
	for ending, sig := range map[string]syscall.Signal{"exit": 0, "SIGTERM": syscall.SIGTERM, "SIGINT": syscall.SIGINT, "SIGHUP": syscall.SIGHUP} {
		for place, onTerminal := range map[string]bool{"no terminal": false, "terminal": true} {
			t.Run(fmt.Sprintf("%s, %s", ending, place), func(t *testing.T) {
				t.Parallel()
				direct := scene{onTerminal: onTerminal, signal: sig}
				want := play(t, p, setUp, direct)
				for name, wrapped := range wrappedScenes(direct) {
					t.Run(name, func(t *testing.T) {
						if difference := want.diff(play(t, p, setUp, wrapped)); difference != "" {
							t.Errorf("- only direct, + only wrapped:\n%s", difference)
						}
					})
				}
			})
		}
	}
}
