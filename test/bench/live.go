//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/survey/live"
	"github.com/diewith/diewith/internal/sys/usage"
	"github.com/diewith/diewith/test/testbed"
)

const procpsTop = "top"

// live compares a refresh of diewith ps --live with one of top.
func (b *bench) live() error {
	_, err := b.refreshAmong(scaled(b, 5000))
	return err
}

// liveHuge stops at 20,000 processes, as many machines have only 32,768 PIDs.
func (b *bench) liveHuge() error {
	few, many := scaled(b, 2000), scaled(b, 20000)
	amongFew, err := b.refreshAmong(few)
	if err != nil {
		return err
	}
	if _, err := b.refreshAmong(many); err != nil {
		return err
	}
	r := b.rows[len(b.rows)-1]
	r.label, r.target = "The same, against a tenth of the size", withinOwn(12, "that among "+thousands(few), amongFew)
	b.report(r)
	return nil
}

// refreshAmong has one process in 25 shown, each as a row of its own. The strangers
// are younger than the runs, which gives the screen the most to rule out.
func (b *bench) refreshAmong(processes int) (results, error) {
	const oneIn, perRun, diewiths = 25, 10, 2
	runs, build := max(processes/oneIn/perRun, 1), b.builds()[0]
	columns := []wrapper{
		{name: build.name, prefix: []string{build.path(), "ps", "--live"}, ours: true},
		{name: procpsTop, prefix: []string{"top", "-d", strconv.Itoa(int(live.Interval.Seconds()))}},
	}
	costs := make([]time.Duration, len(columns))
	err := b.withScene(build, runs, shape{perRun, sessionEach}, func(*scene) error {
		return b.withScene(unwrapped, 1, shape{processes - runs*(perRun+diewiths), oneGroup}, func(*scene) error {
			// Both run at once, so that they meet the same machine.
			return inParallel(len(columns), len(columns), func(i int) (err error) {
				costs[i], err = meanRefresh(columns[i].prefix, scaled(b, 11))
				return err
			})
		})
	})
	if err != nil {
		return nil, err
	}
	times := results{build.name: seconds(costs[0]), procpsTop: seconds(costs[1])}
	b.report(row{
		table: scaleTable, unit: inMilliseconds, columns: columns, results: times, target: withinPeer(1, procpsTop, times),
		label: fmt.Sprintf("CPU time of a refresh of `ps --live` among %s processes, %s of them shown", thousands(processes), thousands(runs*perRun)),
	})
	return times, nil
}

// meanRefresh runs a program on a terminal, and leaves out the cost of its start. A
// mean, unlike a median, takes in the work that only some refreshes do.
func meanRefresh(program []string, refreshes int) (_ time.Duration, err error) {
	master, slave, err := testbed.NewTerminal()
	if err != nil {
		return 0, err
	}
	defer master.Close()
	cmd := exec.Command(program[0], program[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Env = slave, slave, append(os.Environ(), "TERM=xterm")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := errors.Join(unix.IoctlSetWinsize(int(slave.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 120}), cmd.Start(), slave.Close()); err != nil {
		return 0, err
	}
	go func() { _, _ = io.Copy(io.Discard, master) }() // until the program exits
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var began, used time.Duration
	for i := 0; i <= refreshes && err == nil; i++ {
		if used, err = awaitRest(cmd.Process.Pid, used); i == 0 {
			began = used
		}
	}
	return (used - began) / time.Duration(refreshes), err
}

// awaitRest returns a process's CPU time once it has worked, and then rested.
func awaitRest(pid int, before time.Duration) (time.Duration, error) {
	const poll, work, rest = 100 * time.Millisecond, time.Millisecond, live.Interval / 2
	last, lastWorked := before, time.Now()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(poll) {
		if used := usage.CPU(pid); used-last > work {
			last, lastWorked = used, time.Now()
		} else if last > before && time.Since(lastWorked) > rest {
			return used, nil
		}
	}
	return 0, fmt.Errorf("process %d did not refresh", pid)
}
