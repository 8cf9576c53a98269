//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

// samples are repeated measurements of one thing. Times are in seconds and
// sizes in bytes.
type samples []float64

func seconds(times ...time.Duration) samples {
	var s samples
	for _, t := range times {
		s = append(s, t.Seconds())
	}
	return s
}

// quantile interpolates between the two nearest samples.
func (s samples) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	position := q * float64(len(s)-1)
	below := int(position)
	above := min(below+1, len(s)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(position-float64(below))
}

func (s samples) median() float64 { return s.quantile(0.5) }

// results are the samples of each wrapper, by its name.
type results map[string]samples

func (r results) add(more results) {
	for name, s := range more {
		r[name] = append(r[name], s...)
	}
}

// at keeps one quantile of each wrapper's samples.
func (r results) at(q float64) results {
	kept := results{}
	for name, s := range r {
		kept[name] = samples{s.quantile(q)}
	}
	return kept
}

func (r results) dividedBy(divisor float64) results {
	divided := results{}
	for name, s := range r {
		for _, value := range s {
			divided[name] = append(divided[name], value/divisor)
		}
	}
	return divided
}

// inTurns measures every wrapper once a round, and starts each round one wrapper
// further on, so that a drift in the machine's speed falls on all alike.
func inTurns(rounds int, wrappers []wrapper, measure func(wrapper) (samples, error)) (results, error) {
	all := results{}
	for round := range rounds {
		for i := range wrappers {
			w := wrappers[(round+i)%len(wrappers)]
			s, err := measure(w)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			all[w.name] = append(all[w.name], s...)
		}
	}
	return all, nil
}
