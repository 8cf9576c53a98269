package bpf_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/diewith/diewith/bpf"
)

// Find the failure that a script hides. Without privilege, this says what is
// missing instead.
func ExampleTraceChildren() {
	tracer, err := bpf.TraceChildren()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return
	}
	defer func() { _ = tracer.Close() }()

	go func() {
		defer tracer.Finish()
		if err := exec.Command("sh", "-c", "(exit 3); true").Run(); err != nil {
			fmt.Println(err)
		}
	}()
	for {
		event, err := tracer.Read()
		if err != nil {
			return // io.EOF, after Finish
		}
		if event.Failed() {
			fmt.Println(event.Comm, "exited with code", event.Code)
		}
	}
}

// An Output comment would make the example fail for want of privilege.
func TestExampleTraceChildren(t *testing.T) {
	if err := bpf.Check(); err != nil {
		if os.Getenv("CI") != "" && runtime.GOOS == "linux" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = output
	ExampleTraceChildren()
	if got, err := os.ReadFile(output.Name()); err != nil || string(got) != "sh exited with code 3\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
