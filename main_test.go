//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

const (
	obedient = "say ready hold"
	stubborn = "report TERM say ready hold"
	// forever is a grace period that no test could sit out.
	forever = time.Hour
)

// initVariable makes an initialiser of this program exit, or wait for a FIFO, in
// the watcher that it names: "front:exit", or "keeper:/a/fifo".
const initVariable = "TEST_INITIALISER"

func init() {
	watcher, action, _ := strings.Cut(os.Getenv(initVariable), ":")
	switch {
	case watcher == "" || !strings.HasPrefix(os.Args[0], "diewith-"+watcher):
	case action == "exit":
		syscall.Exit(3)
	default:
		_, _ = os.ReadFile(action)
	}
}

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "role:no-init") {
		fmt.Print(errors.Is(diewith.Start(exec.Command("true"), diewith.Options{}), diewith.ErrNoInit))
		syscall.Exit(0)
	}
	diewith.Init()
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "role:") {
		if err := play(os.Args[1], os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	// The examples must stay out of the user's ledger.
	_ = os.Setenv(ledger.DirectoryVariable, os.DevNull+"/ledger")
	testbed.Main(m)
}

// role returns the command line that has this program play a host or a server.
func role(name string, program ...string) []string {
	self, _ := os.Executable()
	return append([]string{self, "role:" + name}, program...)
}

func play(name string, program []string) error {
	report := func(word string) {
		_, _ = syscall.Write(3, fmt.Appendf(nil, "%s %d %d\n", word, os.Getpid(), os.Getppid()))
	}
	if name == "role:server" {
		ctx, cancel, err := diewith.WithParent(context.Background())
		if err != nil {
			return err
		}
		defer cancel()
		asked := make(chan os.Signal, 1)
		signal.Notify(asked, syscall.SIGUSR1)
		report("watching")
		go func() {
			<-asked
			report(fmt.Sprint("live-", ctx.Err() == nil))
		}()
		<-ctx.Done()
		fmt.Print(context.Cause(ctx))
		return nil
	}
	cmd := exec.Command(program[0], program[1:]...)
	cmd.Stderr = os.Stderr
	options := diewith.Options{Grace: 100 * time.Millisecond}
	var err error
	if name == "role:host" {
		err = diewith.Start(cmd, options)
	} else if err = cmd.Start(); err == nil {
		_, _ = os.Stdin.Read(make([]byte, 1))
		children, _ := diewith.Children(os.Getpid(), nil)
		_, err = new(diewith.Group).Adopt(children[0], options)
	}
	if err == nil {
		report("hosting")
		_, _ = syscall.Read(4, make([]byte, 1))
	}
	return err
}

// host is this process as the host of actors. It fails a test that leaves a
// run, a child, a goroutine, a descriptor or a record behind.
type host struct {
	*testbed.Bed
	diewith.Group
	t *testing.T
	// theirs are the actors' descriptors 3 and 4.
	theirs  []*os.File
	reports *bufio.Reader
	// baseline is the descriptors that are open while nothing runs.
	baseline []int
}

func newHost(t *testing.T) *host {
	t.Helper()
	h := &host{Bed: testbed.New(t), t: t}
	t.Setenv(ledger.DirectoryVariable, h.Ledger)
	reports, reporter, err := os.Pipe()
	h.Check(err)
	held, lifeline, err := os.Pipe()
	h.Check(err)
	h.Check(reports.SetReadDeadline(time.Now().Add(testbed.Patience)))
	h.theirs, h.reports, h.baseline = []*os.File{reporter, held}, bufio.NewReader(reports), testbed.Descriptors()
	t.Cleanup(func() {
		defer func() { _, _, _, _ = reports.Close(), reporter.Close(), held.Close(), lifeline.Close() }()
		_ = h.Shutdown(expired()) // it says that it had to kill
		h.wantNothingLeft()
	})
	return h
}

func expired() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 0)
	cancel()
	return ctx
}

func (h *host) wantNothingLeft() {
	h.t.Helper()
	children, _ := proc.Children(os.Getpid())
	if runs, records, open := h.List(), h.Records(), testbed.Descriptors(); len(runs)+len(records)+len(children) > 0 || !slices.Equal(open, h.baseline) {
		h.t.Errorf("left the runs %v, the records %v, the children %v and the descriptors %v (%v before)", runs, records, children, open, h.baseline)
	}
	h.Eventually("no goroutine of the library or of os/exec is left", func() bool {
		stacks := make([]byte, 1<<20)
		text := string(stacks[:runtime.Stack(stacks, true)])
		return !strings.Contains(text, "diewith/diewith.") && !strings.Contains(text, "os/exec.")
	})
}

func (h *host) actor(script string, program ...string) *exec.Cmd {
	cmd := exec.Command(testbed.Actor(), append([]string{script}, program...)...)
	cmd.ExtraFiles = h.theirs
	return cmd
}

// expect returns the PID in the next report, which must be of this word.
func (h *host) expect(word string) int {
	h.t.Helper()
	line, err := h.reports.ReadString('\n')
	var pid int
	if _, scanErr := fmt.Sscanf(line, word+" %d", &pid); scanErr != nil {
		h.t.Fatalf("the report is %q (%v), want %s", line, err, word)
	}
	return pid
}

// start starts an actor in the group, and pins whoever reports "ready".
func (h *host) start(script string, options diewith.Options) (*diewith.Process, testbed.Pinned) {
	h.t.Helper()
	cmd := h.actor(script)
	cmd.Stdout = new(strings.Builder) // which takes a pipe and a goroutine
	cmd.Env = []string{}              // as MCP hosts have it
	process, err := h.Group.Start(cmd, options)
	h.Check(err)
	return process, h.Pin(h.expect("ready"))
}

// plain starts an actor without the library, as an SDK would.
func (h *host) plain(script string, program ...string) *exec.Cmd {
	h.t.Helper()
	cmd := h.actor(script, program...)
	h.Check(cmd.Start())
	h.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd
}

func (h *host) want(gone bool, processes ...testbed.Pinned) {
	h.t.Helper()
	for _, process := range processes {
		if process.Gone() != gone {
			h.t.Errorf("process %d: gone is %t, want %t", process.PID, !gone, gone)
		}
	}
}

func (h *host) wantList(want ...string) {
	h.t.Helper()
	var got []string
	for _, run := range h.List() {
		got = append(got, run.Scope+"/"+run.Name)
	}
	if !slices.Equal(got, want) {
		h.t.Errorf("the group has %q, want %q", got, want)
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}
