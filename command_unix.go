//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/role"
	"github.com/diewith/diewith/internal/run/keeper"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// forceSignal tells a Group's watcher to end the grace period. Nothing uses it
// between processes, and a Go program that does not catch it yet ignores it.
const forceSignal = syscall.SIGVTALRM

var initialized atomic.Bool

func serve() {
	initialized.Store(true)
	if err := checkUnprivileged(); err != nil {
		if plan.IsReexec(os.Args) {
			fmt.Fprintln(os.Stderr, "diewith:", err)
			os.Exit(spawn.ExitFailure)
		}
		return
	}
	if plan.IsReexec(os.Args) || len(os.Args) > 0 && os.Args[0] == keeper.Name {
		runtime.LockOSThread()
	}
	if code, served := role.Serve(os.Args, keeper.BPF{}); served {
		// os.Exit would sleep for a second in a host built with -race.
		syscall.Exit(code)
	}
}

// checkUnprivileged refuses a program that gained rights by being executed. As
// a watcher it would run any command with them, for whoever started it.
func checkUnprivileged() error {
	const atSecure = 23 // Linux's AT_SECURE
	vector, _ := unix.Auxv()
	if err := role.CheckNotSetuid(); err != nil || runtime.GOOS != "linux" || !slices.Contains(vector, [2]uintptr{atSecure, 1}) {
		return err
	}
	return errors.New("refusing to run commands from a program that gains rights when it is executed; remove its file capabilities")
}

func isReexec(args []string) bool { return plan.IsReexec(args) }

// wrap has the watcher write its status to statusFd, unless that is 0.
func wrap(cmd *exec.Cmd, options Options, force syscall.Signal, statusFd int) error {
	switch {
	case cmd.Err != nil:
		return cmd.Err
	case cmd.Process != nil:
		return errors.New("diewith: the command has been started already; see Group.Adopt")
	case plan.IsReexec(cmd.Args):
		return errors.New("diewith: the command has been wrapped already")
	case cmd.Path == "":
		return errors.New("diewith: the command has no Path")
	}
	if err := options.check(); err != nil {
		return err
	}
	request := requestFor(options, force)
	request.File, request.Args = cmd.Path, cmd.Args
	if len(cmd.Args) == 0 {
		request.Args = []string{cmd.Path}
	}
	request.StatusFd, request.Exact = statusFd, statusFd != 0
	if err := becomeReexec(cmd, plan.Reexec{Request: request}); err != nil {
		return err
	}
	if isDefaultCancel(cmd.Cancel) {
		cmd.Cancel = func() error { return askToStop(cmd.Process) }
	}
	return nil
}

// isDefaultCancel recognises the Cancel that exec.CommandContext sets. It would
// kill the watcher, and Wait would return while the tree lives.
func isDefaultCancel(cancel func() error) bool {
	return cancel != nil && strings.Contains(runtime.FuncForPC(reflect.ValueOf(cancel).Pointer()).Name(), ".CommandContext.func")
}

// checkAttributes refuses what would apply to the watcher and break it.
func checkAttributes(attr *syscall.SysProcAttr, executable string) error {
	if attr == nil {
		return nil
	}
	field := unsupportedAttribute(attr)
	if _, err := os.Lstat(attr.Chroot + executable); attr.Chroot != "" && err != nil {
		field = "Chroot hides " + executable + ", which the watcher is run from"
	} else if attr.Ptrace {
		field = "Ptrace would trace the watcher"
	}
	if field == "" {
		return nil
	}
	return fmt.Errorf("SysProcAttr.%s; start this command without diewith, or have a program such as unshare or chroot do that part", field)
}

func adopter(adoptee proc.Identity, options Options) (*exec.Cmd, error) {
	if options.Contain != "" || options.OnStop != "" {
		return nil, errors.New("diewith: Options.Contain and OnStop need a command that this package starts; use Wrap or Start")
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	request := requestFor(options, forceSignal)
	request.Args = []string{options.Name}
	// It must outlive a SIGKILL to our process group.
	cmd := &exec.Cmd{Stderr: os.Stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	return cmd, becomeReexec(cmd, plan.Reexec{Request: request, Adoptee: adoptee})
}

func requestFor(options Options, force syscall.Signal) plan.Request {
	request := plan.NewRequest()
	request.Name, request.Scope, request.Forward.Force = options.Name, options.Scope, force
	request.Spare.Patterns, request.Spare.Detached = options.Spare, options.SpareDetached
	switch {
	case options.SpareNothing:
		request.Spare, request.EndDetached = tree.SpareRules{}, true
	case options.SpareInUse:
		request.Spare.InUse = tree.AllInUse
	}
	request.Order, request.Contain = stop.Order(options.Order), plan.Containment(options.Contain)
	request.Timeout, request.OnStop = options.Timeout, options.OnStop
	request.Watch.Launcher = os.Getpid()
	request.Grace = options.grace()
	request.Limits.Memory, request.Limits.Processes = options.MaxMemory, options.MaxProcesses
	if options.LogFile != "" {
		// The watcher starts in the command's directory.
		request.Log.File, _ = filepath.Abs(options.LogFile)
		request.Log.FileOnly = true
	}
	// The command's environment may lack the variable, and we must find its record.
	if os.Getenv(ledger.DirectoryVariable) != "" {
		request.LedgerDirectory = ledger.Directories()[0]
	}
	if options.StopSignal != 0 {
		// A host stops a run with SIGTERM, and means the stop signal by it.
		request.StopSignal = options.StopSignal
		request.Forward.Rewrites = signals.Rewrites{{From: syscall.SIGTERM, To: options.StopSignal}}
	}
	return request
}

func becomeReexec(cmd *exec.Cmd, watcher plan.Reexec) (err error) {
	request := &watcher.Request
	if !initialized.Load() {
		return ErrNoInit
	}
	if err = cmp.Or(checkUnprivileged(), request.Check()); err == nil {
		request.Executable, err = proc.Executable()
	}
	if err == nil {
		err = checkAttributes(cmd.SysProcAttr, request.Executable)
	}
	if err != nil {
		return fmt.Errorf("diewith: %w", err)
	}
	cmd.Path, cmd.Args = request.Executable, watcher.Args()
	return nil
}

// askToStop also continues the watcher, which stops whenever its command does.
func askToStop(watcher *os.Process) error {
	err := watcher.Signal(syscall.SIGTERM)
	_ = watcher.Signal(syscall.SIGCONT) // it may have exited already
	return err
}

func signalProcess(id proc.Identity, sig syscall.Signal) error { return tree.Known(id).Signal(sig) }

// inheritedFrom returns copies of the descriptors that a child inherits by their
// own numbers, from first up to the next number that it does not.
func inheritedFrom(first int) (copies []*os.File) {
	for fd := uintptr(first); ; fd++ {
		if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			return copies
		}
		duplicate, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return copies // the start will say that descriptors have run out
		}
		copies = append(copies, os.NewFile(uintptr(duplicate), "inherited"))
	}
}
