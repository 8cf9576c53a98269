// Package role decides which part this process plays: the front, PID 1, a keeper,
// a gate or the library's adopter. The command's main and the library's Init
// share it.
package role

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/front"
	"github.com/diewith/diewith/internal/run/keeper"
	"github.com/diewith/diewith/internal/run/launch"
	"github.com/diewith/diewith/internal/run/link"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/run/self"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/sys/signals"
	"github.com/diewith/diewith/internal/sys/spawn"
	"github.com/diewith/diewith/internal/sys/title"
)

// Run runs the command, and returns the exit status once its tree is gone. It takes over the process's
// signals, children and descriptors, so the caller must then exit. It has logged any failure. The
// caller must be locked to its thread, as it is in an init function.
func Run(request plan.Request, bpf keeper.BPF) (code int) {
	title.HideArguments()
	log, err := prepare(&request)
	defer log.Flush()
	var (
		outcome result.Result
		events  *result.StatusWriter
	)
	if request.StatusFd != 0 {
		if statusErr := result.CheckStatusFd(request.StatusFd); statusErr != nil {
			err = spawn.Failure{Code: spawn.ExitUsage, Text: statusErr.Error()}
		} else {
			events = result.OpenStatus(request.StatusFd)
		}
	}
	if err == nil {
		outcome, err = play(&request, bpf, log, events)
	}
	if err != nil {
		outcome = result.Unstarted(log, err)
	}
	events.Finish(&outcome)
	return exitFor(&request, &outcome, log)
}

// play works the request out as the options of PID 1 or of a front, and is that
// until the tree is gone. An error means that nothing was started.
func play(request *plan.Request, bpf keeper.BPF, log *eventlog.Logger, events *result.StatusWriter) (result.Result, error) {
	if os.Getpid() == 1 {
		p, err := request.ForPID1(log)
		if err != nil {
			return result.Result{}, err
		}
		return keeper.RunAsPID1(p, bpf, log, events), nil
	}
	p, record, err := request.ForFront(log)
	options := front.Options{Plan: p, Record: record, WatchExit: bpf.WatchExit}
	if err == nil && request.Replace {
		// The earlier run must not be ended for a command that cannot start.
		options.Replace, err = ending.Replace, p.Launch.Find(p.Launch.Environment)
	}
	if err != nil {
		return result.Result{}, err
	}
	return front.Run(options, log, events), nil
}

// prepare catches signals and checks the request. It returns a log even on an error.
func prepare(request *plan.Request) (*eventlog.Logger, error) {
	stderr := eventlog.Stderr(request.Log)
	if err := self.ReserveDescriptors(self.RunDescriptors, len(request.Watch.Others)); err != nil {
		// Waiting for a queue takes a timer, and the runtime's timers take descriptors.
		return eventlog.Stderr(eventlog.Options{JSON: request.Log.JSON, StatusFd: request.Log.StatusFd, Unqueued: true}), err
	}
	if err := signals.Catch(); err != nil {
		return stderr, err
	}
	err := request.Check()
	if err == nil && request.WatchFd >= 0 {
		err = watch.CheckDescriptor(request.WatchFd)
	}
	if err != nil {
		return stderr, spawn.Failure{Code: spawn.ExitUsage, Text: err.Error()}
	}
	log, err := eventlog.Open(request.Log)
	if err != nil {
		return stderr, err
	}
	self.SettleRuntime()
	return log, nil
}

// Serve plays the part that this process was started for, if it was started by
// another diewith. The caller must then exit with the code.
func Serve(args []string, bpf keeper.BPF) (code int, served bool) {
	if plan.IsReexec(args) {
		title.Detach()
		return serveReexec(os.Args, bpf), true
	}
	if len(args) < 2 {
		return 0, false
	}
	switch fd, err := strconv.Atoi(args[1]); {
	case err == nil && args[0] == keeper.Name:
		return keeper.Serve(link.Inherit(fd), bpf), true
	case err == nil && args[0] == launch.GateName:
		return launch.ServeGate(link.Inherit(fd)), true
	}
	return 0, false
}

func serveReexec(args []string, bpf keeper.BPF) (code int) {
	name := plan.ReexecName(args)
	title.SetName(name)
	title.Cut(len(name))
	o, err := plan.ParseReexec(args)
	if err != nil {
		return result.Unstarted(eventlog.New(eventlog.Options{}, unix.Stderr), spawn.Failure{Code: spawn.ExitUsage, Text: err.Error()}).Failure.Code
	}
	if o.Adoptee.PID == 0 {
		return Run(o.Request, bpf)
	}
	var p *plan.Plan
	log, err := prepare(&o.Request)
	if err == nil {
		p, err = o.Request.ForAdopter(o.Adoptee, log)
	}
	if err != nil {
		return result.Unstarted(log, err).Failure.Code
	}
	defer log.Flush()
	return keeper.Adopt(p, o.Adoptee, log)
}

// CheckNotSetuid refuses to lend this binary's owner's rights to whoever runs
// it, since its whole job is to run any command and to kill.
func CheckNotSetuid() error {
	if os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid() {
		return errors.New("refusing to run setuid or setgid, which would let anyone run any command as the file's owner; " +
			"clear the bit with chmod ug-s")
	}
	return nil
}
