//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// shapes times large trees of each layout until their last zombie is reaped, on an
// idle machine and beside a busy loop.
func (b *bench) shapes() error {
	if err := b.compareShapes("", sessionEach, daemons, bushy); err != nil {
		return err
	}
	loop := exec.Command("sh", "-c", "while :; do :; done")
	loop.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := loop.Start(); err != nil {
		return err
	}
	defer func() { _, _ = loop.Process.Kill(), loop.Wait() }()
	return b.compareShapes(", with one core busy", sessionEach, bushy)
}

func (b *bench) compareShapes(conditions string, layouts ...layout) error {
	n, columns := scaled(b, 1000), b.only(func(w wrapper) bool { return w.ours || w.name == bubblewrap || w.name == released })
	for _, layout := range layouts {
		times, err := inTurns(scaled(b, 11), columns, func(w wrapper) (took samples, _ error) {
			err := b.withScene(w, 1, shape{n, layout}, func(s *scene) error {
				time.Sleep(settling)
				began := time.Now()
				err := errors.Join(unix.Kill(s.launcher, unix.SIGKILL), s.awaitReaped())
				took = seconds(time.Since(began))
				return err
			})
			return took, err
		})
		if err != nil {
			return err
		}
		b.report(row{
			table: peersTable, label: fmt.Sprintf("Launcher's SIGKILL to %s processes reaped, and the wrapper gone: %s%s", thousands(n), layout, conditions),
			unit: inMilliseconds, columns: columns, results: times, target: withinPeer(1.4, bubblewrap, times),
		})
	}
	return nil
}
