package engine

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/eventlog"
	"github.com/diewith/diewith/internal/signals"
	"github.com/diewith/diewith/internal/spawn"
	"github.com/diewith/diewith/internal/tracelog"
	"github.com/diewith/diewith/internal/watch"
)

// ExitUsage is the exit status for bad flags.
const ExitUsage = 2

// Hooks hands in what a program may not want to link. The zero value is none.
type Hooks struct {
	// Trace starts to trace the children that we spawn from now on.
	Trace     func() (tracelog.Source, error)
	WatchExit watch.HintSource
}

// Outcome is how the process should end.
type Outcome struct {
	Code int
	// Interrupted says that SIGINT killed the command.
	Interrupted bool
	// Unstarted says that Code is ours, as the command never ran.
	Unstarted bool
}

// Settle returns the exit status. After a death by SIGINT it dies of that too,
// if it can, since a shell leaves a loop for nothing less.
func (o Outcome) Settle() int {
	if o.Interrupted && os.Getpid() != 1 {
		signals.Die(unix.SIGINT)
	}
	return o.Code
}

func (c *Config) outcomeOf(status syscall.WaitStatus) Outcome {
	outcome := Outcome{Code: exitCode(status)}
	if slices.Contains(c.OKExits, outcome.Code) {
		return Outcome{}
	}
	outcome.Interrupted = status.Signaled() && status.Signal() == unix.SIGINT && !c.Init.Enabled
	return outcome
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Run runs the command and returns once its tree is gone. It takes over the
// process's signals, children and descriptors, so the caller must then exit.
// It has logged any failure.
func Run(config Config, hooks Hooks) Outcome {
	catchErr := signals.Catch()
	stderr := eventlog.New(eventlog.Options{JSON: config.Log.JSON}, unix.Stderr)
	if catchErr != nil {
		return fail(stderr, spawn.ExitFailure, catchErr)
	}
	err := config.Check()
	if err == nil && config.WatchFd >= 0 {
		err = watch.CheckDescriptor(config.WatchFd)
	}
	if err != nil {
		return fail(stderr, ExitUsage, err)
	}
	log, err := eventlog.Open(config.Log)
	if err != nil {
		return fail(stderr, spawn.ExitFailure, err)
	}
	defer log.Flush()
	settleRuntime()
	if config.Adoptee.PID != 0 {
		return runAdopter(&config, log)
	}
	if config.Init.Enabled || os.Getpid() == 1 {
		return runAlone(&config, hooks, log)
	}
	return runFront(&config, hooks, log)
}

// fail says why the command was not started: on stderr, even if there is a log.
func fail(log *eventlog.Logger, code int, err error) Outcome {
	for _, sink := range log.AndStderr() {
		sink.Logf(eventlog.Error, "error", os.Getpid(), "%v", err)
		sink.Flush()
	}
	return Outcome{Code: code, Unstarted: true}
}

// The names under which this binary runs itself again, as its first argument.
const (
	keeperName = "diewith-keeper"
	gateName   = "diewith-gate"
	frontName  = "diewith-front"
)

// Serve plays the part that this process was started for, if it was started by
// another diewith. The caller must then exit with the code.
func Serve(args []string, hooks Hooks) (code int, served bool) {
	if len(args) < 2 {
		return 0, false
	}
	if args[0] == frontName {
		return serveFront(args[1:], hooks).Settle(), true
	}
	fd, err := strconv.Atoi(args[1])
	switch {
	case err != nil:
		return 0, false
	case args[0] == keeperName:
		return runKeeper(inheritLink(fd), hooks).Code, true
	case args[0] == gateName:
		return runGate(inheritLink(fd)), true
	}
	return 0, false
}
