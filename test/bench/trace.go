//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// traceResults are the results of the runs with a tracer, or of those without.
type traceResults struct{ work, total, exits, lost results }

func newTraceResults() traceResults { return traceResults{results{}, results{}, results{}, results{}} }

func (b *bench) trace() error {
	for _, w := range b.builds() {
		if _, err := output(w.path(), "--backend", "bpf", "--", b.workload, "exit"); err != nil {
			warn("trace is left out, as %s cannot load eBPF here: %v", w.name, err)
			return nil
		}
	}
	n, columns := scaled(b, 20000), b.builds()
	plain, traced := newTraceResults(), newTraceResults()
	for round := range scaled(b, 8) {
		for _, w := range b.builds() {
			turns := []func() error{
				func() error { return b.timeChurn(w.name, w.prefix, n, plain) },
				func() error { return b.churnTraced(w, n, traced) },
			}
			for i := range turns {
				if err := turns[(round+i)%len(turns)](); err != nil {
					return fmt.Errorf("%s: %w", w.name, err)
				}
			}
		}
	}
	if path, err := exec.LookPath("strace"); err != nil {
		warn("strace is left out, as it is not in PATH; install the package strace")
	} else {
		strace := wrapper{name: "`strace -f`", prefix: []string{path}}
		if err := b.churnStraced(strace, n, traced); err != nil {
			return err
		}
		columns = append(columns, strace)
	}
	report := func(label string, u unit, r results, t *target) {
		b.report(row{table: traceTable, label: label, unit: u, columns: columns, results: r, target: t})
	}
	report(fmt.Sprintf("Running %s short-lived processes, untraced", thousands(n)), inSeconds, plain.work, nil)
	report("The same, traced", inSeconds, traced.work, withinOwn(1.05, "untraced", plain.work))
	report("With the wrapper's start and exit, untraced", inSeconds, plain.total, nil)
	report("The same, traced, which includes loading", inSeconds, traced.total, nil)
	report("Exits seen in the worst run, their parent's included", counted, worst(traced.exits, slices.Min), exactly(n+1))
	report("Events lost in the worst run", counted, worst(traced.lost, slices.Max), exactly(0))
	return nil
}

func worst(r results, pick func(samples) float64) results {
	picked := results{}
	for name, s := range r {
		picked[name] = samples{pick(s)}
	}
	return picked
}

func (b *bench) timeChurn(name string, prefix []string, processes int, into traceResults) error {
	took, err := b.time(ordinary, slices.Concat(prefix, []string{b.workload, "churn", strconv.Itoa(processes)}))
	into.work.add(results{name: seconds(took.reported...)})
	into.total.add(results{name: seconds(took.total)})
	return err
}

// churnLogged runs the workload under a tracer whose last flag takes a file,
// and returns what it wrote there.
func (b *bench) churnLogged(w wrapper, flags []string, processes int, into traceResults) ([]byte, error) {
	log := filepath.Join(b.dir, "trace.log")
	defer os.RemoveAll(log)
	if err := b.timeChurn(w.name, slices.Concat([]string{w.path()}, flags, []string{log, "--"}), processes, into); err != nil {
		return nil, err
	}
	return os.ReadFile(log)
}

func (b *bench) churnTraced(w wrapper, processes int, into traceResults) error {
	log, err := b.churnLogged(w, []string{"--trace", "--log-format", "json", "--log"}, processes, into)
	if err != nil {
		return err
	}
	exits := 0
	for line := range bytes.Lines(log) {
		var entry struct {
			Event string
			Lost  int
		}
		if err := json.Unmarshal(line, &entry); err != nil {
			return fmt.Errorf("read the trace: %w", err)
		}
		switch entry.Event {
		case "exit":
			exits++
		case "summary":
			into.lost.add(results{w.name: {float64(entry.Lost)}})
		}
	}
	into.exits.add(results{w.name: {float64(exits)}})
	return nil
}

func (b *bench) churnStraced(strace wrapper, processes int, into traceResults) error {
	log, err := b.churnLogged(strace, []string{"-f", "-o"}, processes, into)
	into.exits.add(results{strace.name: {float64(bytes.Count(log, []byte("+++ exited with")))}})
	return err
}
