//go:build !(linux || darwin || freebsd || openbsd || netbsd)

package diewith

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/diewith/diewith/internal/sys/proc"
)

const forceSignal = syscall.SIGKILL

func unsupported() error {
	return fmt.Errorf("diewith: not supported on %s: %w", runtime.GOOS, errors.ErrUnsupported)
}

func inheritedFrom(int) []*os.File                       { return nil }
func serve()                                             {}
func isReexec([]string) bool                             { return false }
func askToStop(*os.Process) error                        { return unsupported() }
func signalProcess(proc.Identity, syscall.Signal) error  { return unsupported() }
func wrap(*exec.Cmd, Options, syscall.Signal, int) error { return unsupported() }
func adopter(proc.Identity, Options) (*exec.Cmd, error)  { return nil, unsupported() }

func watchParent() (func(context.Context) error, error) { return nil, unsupported() }

func sweepScopes(context.Context, []string) ([]Run, error) { return nil, unsupported() }
func sweepWatcher(context.Context, int) error              { return unsupported() }
