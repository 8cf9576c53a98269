//go:build linux

package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed workload/workload.c
var workloadSource string

// workloadName tells the workload's processes from a wrapper's.
const workloadName = "workload"

func (b *bench) buildWorkload() error {
	b.workload = filepath.Join(b.dir, workloadName)
	cc := exec.Command("cc", "-O2", "-static", "-x", "c", "-o", b.workload, "-")
	cc.Stdin = strings.NewReader(workloadSource)
	if said, err := cc.CombinedOutput(); err != nil {
		return fmt.Errorf("the workload needs a C compiler and a static libc (on Debian, gcc and libc6-dev): %w\n%s", err, said)
	}
	return nil
}

// role is a part that the workload plays in timing a program.
type role string

const (
	ordinary role = "time"
	asPID1   role = "time-pid1"
)

// timing is what a timed program took.
type timing struct {
	// total runs from its exec to its exit.
	total time.Duration
	// reported are the times that a workload inside it printed.
	reported []time.Duration
}

// time runs a program under the workload's clock.
func (b *bench) time(as role, program []string) (timing, error) {
	printed, err := output(append([]string{b.workload, string(as)}, program...)...)
	if err != nil {
		return timing{}, err
	}
	var times []time.Duration
	for field := range strings.FieldsSeq(string(printed)) {
		nanoseconds, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return timing{}, fmt.Errorf("%q printed %q", program, field)
		}
		times = append(times, time.Duration(nanoseconds))
	}
	last := len(times) - 1
	return timing{total: times[last], reported: times[:last]}, nil
}

// output runs a program to its end, and returns its stdout.
func output(args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, 5*time.Second
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%q: %w: %.500s", args, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, nil
}
