//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// amongStarted runs a command until it prints a line, and gives use that line. The command
// and all that it starts must exit when descriptor 3 closes.
func amongStarted(args []string, use func(cmd *exec.Cmd, line string) error) error {
	before, err := livingProcesses()
	if err != nil {
		return err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{lifeline}, &syscall.SysProcAttr{Setsid: true}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	_ = lifeline.Close()
	if err != nil {
		return errors.Join(err, held.Close())
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		time.Sleep(settling)
		err = use(cmd, line[:len(line)-1])
	}
	_, _ = held.Close(), cmd.Wait() // use may have ended it, or waited for it
	return errors.Join(err, awaitAtMost(before))
}

func livingProcesses() (int, error) {
	pids, err := proc.NumberedEntries("/proc")
	return len(pids), err
}

func awaitAtMost(processes int) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		count, err := livingProcesses()
		if err != nil || count <= processes {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d processes were left behind", count-processes)
		}
	}
}

// cost is what one command took.
type cost struct {
	time   time.Duration
	memory float64
	stdout string
}

func (b *bench) costOf(args ...string) (cost, error) {
	var stderr strings.Builder
	cmd, began := exec.Command(b.workload, append([]string{"peak"}, args...)...), time.Now()
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	took, words := time.Since(began), strings.Fields(stderr.String())
	if err != nil {
		return cost{}, fmt.Errorf("%q: %w: %.500s", args, err, &stderr)
	}
	kilobytes, err := strconv.ParseFloat(words[len(words)-1], 64)
	return cost{took, kilobytes * 1024, string(stdout)}, err
}
