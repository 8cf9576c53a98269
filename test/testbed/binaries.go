package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/diewith/diewith/internal/sys/platform"
)

// binVariable names a directory of programs that are built already, for a
// machine with no Go. Main sets it for the processes that it starts.
const binVariable = "TESTBED_BIN"

const module = "github.com/diewith/diewith"

// Portable says that the diewith under test does without Linux's process calls.
const Portable = platform.Portable

// Model is a kernel that Linux imitates for the diewith under test. The tests
// themselves, and every other program, go on seeing the real one.
type Model string

// The models. See internal/sys/kernel.
const (
	NoModel Model = ""
	MacOS   Model = "macos"
	Sandbox Model = "sandbox"
	OpenBSD Model = "openbsd"
)

const modelVariable = "TESTBED_MODEL"

// OlderMacOS reports whether the MacOS model answers as versions 13 to 15.3 do.
func OlderMacOS() bool { return os.Getenv(modelVariable) == "macos13" }

// ChosenModel returns the one that TESTBED_MODEL names.
func ChosenModel() Model {
	model := Model(os.Getenv(modelVariable))
	if OlderMacOS() {
		model = MacOS
	}
	if model != NoModel && (!Portable || !slices.Contains([]Model{MacOS, Sandbox, OpenBSD}, model)) {
		panic("testbed: TESTBED_MODEL must be macos, macos13, sandbox or openbsd, and needs -tags fallback")
	}
	return model
}

// Diewith returns the path of the binary under test.
func Diewith() string { return Variant("diewith", "cmd/diewith") }

// Variant is Program with the caller's fallback tag, and for the chosen model.
func Variant(name, pkg string) string {
	if ChosenModel() != NoModel {
		return build(name, pkg, "-tags", "fallback,model", "-ldflags", "-X "+module+"/internal/sys/kernel.model="+os.Getenv(modelVariable))
	}
	if Portable {
		return Program(name, pkg, "fallback")
	}
	return Program(name, pkg)
}

// Actor returns the path of test/actor.
func Actor() string { return Program("actor", "test/actor") }

// Program builds one of the module's programs, once, where any user may run it.
func Program(name, pkg string, tags ...string) string {
	return build(name, pkg, "-tags", strings.Join(tags, ","))
}

func build(name, pkg string, flags ...string) string {
	dir := os.Getenv(binVariable)
	if dir == "" {
		panic("testbed: call Main or Supervise first")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	unlock := lockFile(path + ".lock") // other tests want it too, and from other processes
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path
	}
	draft := path + ".draft"
	cmd := exec.Command("go", slices.Concat([]string{"build"}, flags, []string{"-o", draft, module + "/" + pkg})...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("testbed: build %s: %v\n%s", pkg, err, output))
	}
	if err := os.Rename(draft, path); err != nil {
		panic(err)
	}
	return path
}

func lockFile(path string) (unlock func()) {
	file, err := os.Create(path)
	if err != nil {
		panic(err)
	}
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX), syscall.EINTR) {
		continue
	}
	return func() {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // a fork may hold a copy
		_ = file.Close()
	}
}
