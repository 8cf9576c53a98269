package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/diewith/diewith/internal/platform"
)

// binVariable names a directory of programs that are built already, for a
// machine with no Go. Main sets it for the processes that it starts.
const binVariable = "TESTBED_BIN"

const module = "github.com/diewith/diewith"

// Portable says that the diewith under test does without Linux's process calls.
const Portable = platform.Portable

// Diewith returns the path of the binary under test, built with the same
// fallback tag as the caller.
func Diewith() string {
	if Portable {
		return Program("diewith", "cmd/diewith", "fallback")
	}
	return Program("diewith", "cmd/diewith")
}

// Actor returns the path of test/actor.
func Actor() string { return Program("actor", "test/actor") }

var building sync.Mutex

// Program builds one of the module's programs, once, where any user may run it.
func Program(name, pkg string, tags ...string) string {
	building.Lock()
	defer building.Unlock()
	dir := os.Getenv(binVariable)
	if dir == "" {
		panic("testbed: call Main or Supervise first")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	// Another process may be building or running it too.
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	build := exec.Command("go", "build", "-tags", strings.Join(tags, ","), "-o", draft, module+"/"+pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("testbed: build %s: %v\n%s", pkg, err, output))
	}
	if err := os.Rename(draft, path); err != nil {
		panic(err)
	}
	return path
}
