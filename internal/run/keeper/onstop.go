package keeper

import (
	"fmt"
	"os"
	"syscall"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/sys/proc"
)

// runOnStop runs --on-stop's command, and warns if it fails. It runs under a
// diewith of its own, which keeps its deadline and ends what it leaves behind.
func (k *keeper) runOnStop() {
	hook := k.plan.OnStop
	if len(hook.Args) == 0 {
		return
	}
	const closed = ^uintptr(0) // the Go runtime opens /dev/null in its place
	attr := &syscall.ProcAttr{Dir: hook.Directory, Env: k.plan.Launch.Environment, Files: []uintptr{closed, 2, 2}, Sys: &syscall.SysProcAttr{Setsid: true}}
	executable, err := k.plan.Launch.Executable, error(nil)
	if executable == "" {
		executable, err = proc.Executable()
	}
	if _, statErr := os.Stat(attr.Dir); statErr != nil {
		attr.Dir = "" // the command may have removed it
	}
	pid := 0
	if err == nil {
		pid, err = syscall.ForkExec(executable, hook.Args, attr)
	}
	if err == nil {
		child := tree.SpawnedPID(pid)
		child.Wait()
		switch child.Status().Code() {
		case 0:
			return
		case result.ExitTimeout:
			err = fmt.Errorf("it was ended after %s", hook.Limit)
		default:
			err = fmt.Errorf("it exited with status %d", child.Status().Code())
		}
	}
	k.log.Logf(eventlog.Notice, "warning", pid, "the --on-stop command failed: %v", err)
}
