//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// memorySettling lets every wrapper reach the size that it keeps.
const memorySettling = time.Second

func (b *bench) memory() error {
	const trees = 50
	sizes, err := inTurns(scaled(b, 3), b.wrappers, func(w wrapper) (samples, error) { return b.wrapperPSS(w, trees) })
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: fmt.Sprintf("Memory (PSS) per tree, with %d trees", trees), headline: "Memory per tree (PSS)",
		unit: inKilobytes, columns: b.wrappers, results: sizes, target: withinPeer(1, released, sizes),
	})
	return nil
}

func (b *bench) guard() error {
	const trees = 100
	columns := b.only(func(w wrapper) bool { return w.ours || w.name == tini })
	sizes, err := inTurns(scaled(b, 3), columns, func(w wrapper) (samples, error) {
		if w.ours {
			return b.guardPSS(w, trees)
		}
		return b.wrapperPSS(w, trees)
	})
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: fmt.Sprintf("Memory (PSS) per tree, with %d trees and one `diewith guard`", trees),
		unit: inKilobytes, columns: columns, results: sizes, target: withinPeer(1, tini, sizes),
	})
	return nil
}

func (b *bench) million() error {
	n := scaled(b, 1000000)
	ours := b.builds()
	early, late := results{}, results{}
	for _, w := range ours {
		printed, err := output(w.wrap(b.workload, "flood", strconv.Itoa(n))...)
		if err != nil {
			return err
		}
		sizes := strings.Fields(string(printed))
		first, firstErr := strconv.ParseFloat(sizes[0], 64)
		last, lastErr := strconv.ParseFloat(sizes[len(sizes)-1], 64)
		if err := errors.Join(firstErr, lastErr); err != nil {
			return err
		}
		early[w.name], late[w.name] = samples{first}, samples{last}
	}
	const label = "The keeper's private memory after %s orphans"
	b.report(row{table: scaleTable, label: fmt.Sprintf(label, thousands(n/10)), unit: inKilobytes, columns: ours, results: early})
	b.report(row{
		table: scaleTable, label: fmt.Sprintf(label, thousands(n)), unit: inKilobytes, columns: ours, results: late,
		target: withinOwn(1.1, "that after a tenth (flat)", early),
	})
	return nil
}

func (b *bench) wrapperPSS(w wrapper, trees int) (samples, error) {
	var total float64
	err := b.withScene(w, trees, oneProcess, func(s *scene) error {
		time.Sleep(memorySettling)
		wrapping, _, err := s.members()
		for _, process := range wrapping {
			size, readErr := pss(process.PID)
			total, err = total+size, errors.Join(err, readErr)
		}
		return err
	})
	return samples{total / float64(trees)}, err
}

func (b *bench) guardPSS(w wrapper, trees int) (samples, error) {
	var total float64
	err := b.withScene(unwrapped, trees, shape{1, sessionEach}, func(s *scene) error {
		_, leaders, err := s.members()
		if err != nil {
			return err
		}
		guard := exec.Command(w.path(), "guard")
		guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		requests, err := guard.StdinPipe()
		if err != nil {
			return err
		}
		if err := guard.Start(); err != nil {
			return err
		}
		giveUp := time.AfterFunc(patience, func() { _ = guard.Process.Kill() })
		defer giveUp.Stop()
		for _, leader := range leaders {
			fmt.Fprintln(requests, "register", leader.PGID)
		}
		time.Sleep(memorySettling)
		total, err = pss(guard.Process.Pid)
		// Ending the trees proves that it was guarding them.
		return errors.Join(err, requests.Close(), guard.Wait(), s.awaitGone(time.Second))
	})
	return samples{total / float64(trees)}, err
}

// pss returns a process's proportional set size in bytes.
func pss(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	rollup, err := process.ProcSMapsRollup()
	return float64(rollup.Pss), err
}
