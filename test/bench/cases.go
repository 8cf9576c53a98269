//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

const (
	// casePatience outlasts diewith's default grace period of 3 s.
	casePatience = 5 * time.Second
	// casesAtOnce is high, as a case that fails mostly waits.
	casesAtOnce = 40
)

// trial is one case under one wrapper.
type trial struct {
	wrapper wrapper
	shape   testbed.Shape
	way     testbed.Way
	passed  bool
}

func (b *bench) cases() error {
	var trials []trial
	shapes, ways := testbed.Shapes(), testbed.Ways()
	// Shapes vary fastest, so that few of the busy ones run together.
	for _, w := range b.wrappers {
		for _, way := range ways {
			for _, shape := range shapes {
				trials = append(trials, trial{wrapper: w, shape: shape, way: way})
			}
		}
	}
	if err := inParallel(len(trials), casesAtOnce, func(i int) error { return trials[i].run() }); err != nil {
		return err
	}
	totals := results{}
	for _, w := range b.wrappers {
		totals[w.name] = samples{0}
	}
	for _, way := range ways {
		r := row{table: casesTable, label: string(way), columns: b.wrappers, words: map[string]string{}}
		for _, w := range b.wrappers {
			var passed []string
			for _, t := range trials {
				if t.passed && t.way == way && t.wrapper.name == w.name {
					passed = append(passed, t.shape.Name)
				}
			}
			totals[w.name][0] += float64(len(passed))
			r.words[w.name] = describeShapes(passed, len(shapes))
		}
		b.report(r)
	}
	count := len(shapes) * len(ways)
	b.report(row{
		table: peersTable, label: fmt.Sprintf("Cases passed, of %d", count), headline: fmt.Sprintf("Cases passed, of %d (more is better)", count),
		unit: counted, columns: b.wrappers, results: totals, target: exactly(count),
	})
	return nil
}

func describeShapes(passed []string, of int) string {
	switch len(passed) {
	case 0:
		return "none"
	case of:
		return fmt.Sprintf("all %d shapes", of)
	}
	return strings.Join(passed, ", ")
}

// run returns an error only if the case could not be judged.
func (t *trial) run() error {
	failures := testbed.Attempt(func(attempt testbed.T) {
		bed := testbed.New(attempt)
		bed.Patience = casePatience
		bed.RunCase("", t.wrapper.prefix, t.shape, t.way)
		t.passed = true
	})
	// Any other failure, such as a tree that never started, is not the wrapper's.
	if len(failures) > 1 || len(failures) == 1 && !strings.Contains(failures[0], "are still running") {
		return fmt.Errorf("%s, %s, %s: %s", t.wrapper.name, t.shape.Name, t.way, strings.Join(failures, "\n"))
	}
	return nil
}
