package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Patience bounds every wait. It only keeps a failure from hanging.
const Patience = 30 * time.Second

// Nobody is the ordinary user that root runs things as.
const Nobody = 65534

// T is the part of testing.TB that a Bed needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Cleanup(func())
}

// Bed is a private directory and ledger to run processes in.
type Bed struct {
	t T
	// Dir is the processes' working directory, and Ledger their DIEWITH_STATE_DIR.
	Dir, Ledger string
	Env         []string
	// Patience bounds this bed's waits.
	Patience time.Duration
	user     *syscall.Credential
}

// New returns a Bed that is removed with the test.
func New(t T) *Bed {
	t.Helper()
	dir, err := sharedTempDir()
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	b := &Bed{t: t, Dir: dir, Ledger: filepath.Join(dir, "ledger"), Patience: Patience}
	b.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DIEWITH_") })
	// Without SHELL, tmux and screen would start the login shell of nobody, which exits at once.
	b.Env = append(b.Env, "DIEWITH_STATE_DIR="+b.Ledger, "SHELL=/bin/sh")
	return b
}

// AsOrdinaryUser has the bed's processes run without privilege. It changes
// nothing if we have none.
func (b *Bed) AsOrdinaryUser() *Bed {
	b.t.Helper()
	if isRoot() {
		b.user = &syscall.Credential{Uid: Nobody, Gid: Nobody}
		b.Check(os.Chown(b.Dir, Nobody, Nobody))
	}
	return b
}

// Check fails the test on an error.
func (b *Bed) Check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%v", err)
	}
}

// WriteFile makes a file in Dir, and returns its path.
func (b *Bed) WriteFile(name, content string, mode os.FileMode) string {
	b.t.Helper()
	path := filepath.Join(b.Dir, name)
	// A fork meanwhile would hold it open for writing, and so unfit to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	b.Check(os.WriteFile(path, []byte(content), mode))
	return path
}

// Records lists the files in the ledger.
func (b *Bed) Records() []string {
	files, _ := filepath.Glob(filepath.Join(b.Ledger, "*")) // the pattern is sound
	return files
}

// Command returns a command for StartCommand, to be adjusted first. Streams
// that are left nil are captured; ExtraFiles start at descriptor 5.
func (b *Bed) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = b.Dir, slices.Clone(b.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: b.user}
	return cmd
}

// Start starts a program.
func (b *Bed) Start(args ...string) *Process {
	b.t.Helper()
	return b.StartCommand(b.Command(args...))
}

// Run runs a program until it and all that it started are gone.
func (b *Bed) Run(args ...string) Result {
	b.t.Helper()
	return b.Start(args...).Finish()
}

// Wrap returns the command line "diewith FLAGS -- COMMAND".
func Wrap(flags string, command ...string) []string {
	return slices.Concat([]string{Diewith()}, strings.Fields(flags), []string{"--"}, command)
}

// Act returns the command line of an actor with a script, and its PROGRAM.
func Act(script string, program ...string) []string {
	return append([]string{Actor(), script}, program...)
}

// Shell returns the command line of a shell with a script, and its "$@".
func Shell(script string, args ...string) []string {
	return append([]string{"/bin/sh", "-c", script, "sh"}, args...)
}

// AwaitTrap ends a script. It spins, as a shell misses a trap that comes just before a read blocks.
const AwaitTrap = `while :; do :; done`
