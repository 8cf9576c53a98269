package doctor

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/end/watch"
	"github.com/diewith/diewith/internal/format/eventlog"
	"github.com/diewith/diewith/internal/run/plan"
	"github.com/diewith/diewith/internal/sys/proc"
)

// SelfTest is the result of running a small tree and killing its launcher.
type SelfTest struct {
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
	// Milliseconds runs from the launcher's SIGKILL until the tree is gone.
	Milliseconds float64 `json:"milliseconds"`
}

// The test's processes are this binary under this name, since a bare image has
// no other program to run.
const partName = "diewith-doctor"

// The parts.
const (
	launcherPart = "launcher"
	commandPart  = "command"
	childPart    = "child"
	exitPart     = "exit"
)

// Serve plays a part in the self-test, if this process was started for one.
// Each holds stdout open while it lives, and lives until stdin closes.
func Serve(args []string) (code int, served bool) {
	if len(args) < 2 || args[0] != partName {
		return 0, false
	}
	if err := play(args[1], args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1, true
	}
	return 0, true
}

func play(part string, args []string) error {
	if part == exitPart {
		return nil
	}
	if part == childPart {
		fmt.Println("ready")
	} else {
		// The launcher and the command each start the next part: the path of
		// this binary, whether to detach it, and its arguments.
		next := &exec.Cmd{Path: args[0], Args: args[2:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
		next.SysProcAttr = &syscall.SysProcAttr{Setsid: args[1] == "true"}
		if err := next.Start(); err != nil {
			return err
		}
		go func() {
			_ = next.Wait()
			if part == launcherPart {
				os.Exit(1) // diewith has refused to run, and has said why
			}
		}()
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func frontArgs(request plan.Request, self string, part ...string) []string {
	request.Executable, request.File, request.Args = self, self, append([]string{partName}, part...)
	request.Name, request.Log.Level = "doctor", eventlog.Error
	return plan.Reexec{Request: request}.Args()
}

func tryContainment(containment plan.Containment) error {
	self, err := proc.Executable()
	if err != nil {
		return err
	}
	request := plan.NewRequest()
	request.Contain = containment
	output, err := (&exec.Cmd{Path: self, Args: frontArgs(request, self, exitPart)}).CombinedOutput()
	if _, reason, found := strings.Cut(strings.TrimSpace(string(output)), "is unavailable: "); found {
		return errors.New(reason)
	}
	return err
}

func runSelfTest(backend watch.Backend, detach bool) SelfTest {
	took, err := killLauncher(backend, detach)
	if err != nil {
		return SelfTest{Detail: err.Error()}
	}
	child := "child"
	if detach {
		child = "detached child"
	}
	return SelfTest{
		Passed: true, Milliseconds: float64(took.Microseconds()) / 1000,
		Detail: fmt.Sprintf("a command and its %s were gone %s after their launcher's SIGKILL", child, took.Round(100*time.Microsecond)),
	}
}

func killLauncher(backend watch.Backend, detach bool) (time.Duration, error) {
	self, err := proc.Executable()
	if err != nil {
		return 0, err
	}
	request := plan.NewRequest()
	request.Watch.Backend = backend
	front := frontArgs(request, self, commandPart, self, fmt.Sprint(detach), partName, childPart)
	var stderr bytes.Buffer
	launcher := &exec.Cmd{Path: self, Args: append([]string{partName, launcherPart, self, "false"}, front...), Stderr: &stderr}
	lifeline, err := launcher.StdinPipe()
	if err != nil {
		return 0, err
	}
	held, tree, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer held.Close()
	launcher.Stdout = tree
	err = launcher.Start()
	_ = tree.Close()
	if err != nil {
		return 0, err
	}
	_ = held.SetReadDeadline(time.Now().Add(10 * time.Second))
	output := bufio.NewReader(held)
	_, startErr := output.ReadString('\n')
	began := time.Now()
	_ = launcher.Process.Kill()
	_, endErr := io.Copy(io.Discard, output)
	took := time.Since(began)
	// Closing stdin ends whatever a failed test has left.
	_ = lifeline.Close()
	_ = launcher.Wait()
	switch {
	case startErr != nil:
		return 0, fmt.Errorf("the tree did not start: %s", strings.TrimSpace(stderr.String()))
	case endErr != nil:
		return 0, errors.New("the tree outlived its launcher")
	}
	return took, nil
}
