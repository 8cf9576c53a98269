//go:build linux || darwin || freebsd || openbsd || netbsd

package fallback

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

const roleVariable = "FALLBACK_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(m.Run())
	case "wait":
		var p Process
		if err := p.UnmarshalText([]byte(os.Args[1])); err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(p.Gone())
		fmt.Println(p.Wait(context.Background(), time.Millisecond))
	case "parent":
		// The grandchild takes over our input and output, and outlives us.
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), roleVariable+"=idle")
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		_ = cmd.Run()
	case "idle":
		fmt.Println(os.Getpid())
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

type child struct {
	*exec.Cmd
	output *bufio.Reader
}

// start runs the test binary in a role. Whatever it starts ends with the test.
func start(t *testing.T, role string, args ...string) child {
	t.Helper()
	cmd := exec.Command(must(os.Executable())(t), args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	input := must(cmd.StdinPipe())(t)
	output := bufio.NewReader(must(cmd.StdoutPipe())(t))
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Process.Kill()
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	})
	return child{cmd, output}
}

func (c child) line(t *testing.T) string {
	t.Helper()
	line := must(c.output.ReadString('\n'))(t)
	return line[:len(line)-1]
}

func startIdle(t *testing.T) (child, Process) {
	t.Helper()
	c := start(t, "idle")
	c.line(t)
	return c, must(Find(c.Process.Pid))(t)
}

// patient ends only if the test has hung.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
