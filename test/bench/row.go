//go:build linux

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// table names a table of the report.
type table string

const (
	peersTable    table = "Beside the peers"
	scaleTable    table = "At scale"
	portableTable table = "The portable variant"
	portTable     table = "Freeing a port"
	traceTable    table = "Tracing"
	casesTable    table = "The cases that each wrapper passes"
)

// row is one line of a table.
type row struct {
	table table
	label string
	// headline is its title in the chart; "" leaves it out.
	headline string
	unit     unit
	columns  []wrapper
	results  results
	// words stand in for the results of a wrapper that has none.
	words map[string]string
	// target is nil for a row that only informs.
	target *target
}

func (b *bench) report(r row) { b.rows = append(b.rows, r) }

// target is what the median of each of our builds should achieve.
type target struct {
	text string
	// baseline gives what a build's median is divided by; nil means nothing.
	baseline func(build string) samples
	met      func(value float64) bool
}

func atMost(limit float64) func(float64) bool {
	return func(value float64) bool { return value <= limit }
}

func withinSeconds(limit float64) *target {
	return &target{text: fmt.Sprint("≤ ", time.Duration(limit*float64(time.Second))), met: atMost(limit)}
}

func exactly(want int) *target {
	return &target{text: thousands(want), met: func(value float64) bool { return value == float64(want) }}
}

// withinPeer allows a multiple of a peer's median.
func withinPeer(factor float64, peer string, r results) *target {
	return &target{fmt.Sprintf("≤ %g× %s", factor, peer), func(string) samples { return r[peer] }, atMost(factor)}
}

// withinOwn allows a multiple of the same build's median in other conditions.
func withinOwn(factor float64, conditions string, r results) *target {
	return &target{fmt.Sprintf("≤ %g× %s", factor, conditions), func(build string) samples { return r[build] }, atMost(factor)}
}

// judge returns a build's ratio to the baseline, if there is one, and the verdict.
func (t *target) judge(build string, s samples) (ratio, verdict string) {
	if len(s) == 0 {
		return "", "**MISSED**"
	}
	value := s.median()
	if t.baseline != nil {
		baseline := t.baseline(build)
		if len(baseline) == 0 {
			return "", "no baseline"
		}
		value /= baseline.median()
		ratio = fmt.Sprintf("%.2f×", value)
	}
	if t.met(value) {
		return ratio, "met"
	}
	return ratio, "**MISSED**"
}

// unit is how a row's values are shown.
type unit struct {
	suffix string
	// factor converts a sample to this unit.
	factor float64
	// whole says that values are counts.
	whole bool
}

var (
	inSeconds      = unit{suffix: " s", factor: 1}
	inMilliseconds = unit{suffix: " ms", factor: 1e3}
	inMicroseconds = unit{suffix: " µs", factor: 1e6}
	inKilobytes    = unit{suffix: " kB", factor: 1.0 / 1024}
	inPercent      = unit{suffix: "%", factor: 100}
	counted        = unit{factor: 1, whole: true}
)

// number gives about three significant digits.
func (u unit) number(sample float64) string {
	switch value := sample * u.factor; {
	case u.whole || value >= 99.95:
		return thousands(int(value + 0.5))
	case value >= 9.995:
		return fmt.Sprintf("%.1f", value)
	case value >= 0.9995:
		return fmt.Sprintf("%.2f", value)
	default:
		return fmt.Sprintf("%.3f", value)
	}
}

func (u unit) format(sample float64) string { return u.number(sample) + u.suffix }

func thousands(n int) string {
	digits := strconv.Itoa(n)
	var out strings.Builder
	for i, digit := range digits {
		if i > 0 && (len(digits)-i)%3 == 0 {
			out.WriteByte(',')
		}
		out.WriteRune(digit)
	}
	return out.String()
}
