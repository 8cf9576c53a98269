//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const chainScript = `if [ "$1" -gt 1 ]; then sh "$0" $(($1 - 1)) | cat; else echo ready; read -r line <&3; fi`

// chain stops a script that pipes a copy of itself into cat, many levels deep.
func (b *bench) chain() error {
	script := filepath.Join(b.dir, "chain")
	if err := os.WriteFile(script, []byte(chainScript), 0o600); err != nil {
		return err
	}
	measure := func(depth int, columns []wrapper) (results, error) {
		return inTurns(3, columns, func(w wrapper) (took samples, _ error) {
			err := amongStarted(w.wrap("sh", script, strconv.Itoa(depth)), func(cmd *exec.Cmd, _ string) error {
				began := time.Now()
				err := cmd.Process.Signal(syscall.SIGTERM)
				_ = cmd.Wait() // its status is 143
				took = seconds(time.Since(began))
				return err
			})
			return took, err
		})
	}
	short, long := scaled(b, 600), scaled(b, 6000)
	few, err := measure(short, b.releases())
	if err != nil {
		return err
	}
	many, err := measure(long, b.builds())
	if err != nil {
		return err
	}
	const label = "Stopping a chain of %s piped shells"
	b.report(row{table: scaleTable, label: fmt.Sprintf(label, thousands(short)), unit: inSeconds, columns: b.releases(), results: few, target: withinSeconds(0.5)})
	b.report(row{
		table: scaleTable, label: fmt.Sprintf(label, thousands(long)), unit: inSeconds, columns: b.builds(), results: many,
		target: withinOwn(10*linearSlack, "that of "+thousands(short)+" (linear)", few),
	})
	return nil
}
