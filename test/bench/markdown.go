//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// markdown renders the rows as tables.
func markdown(rows []row) string {
	var out strings.Builder
	out.WriteString("\nEach cell is a median, with the first and third quartiles in brackets where they differ.\n")
	for _, t := range []table{peersTable, scaleTable, portTable, portableTable, traceTable, casesTable} {
		if own := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.table != t }); len(own) > 0 {
			fmt.Fprintf(&out, "\n### %s\n\n", t)
			writeTable(&out, own)
		}
	}
	return out.String()
}

func writeTable(out *strings.Builder, rows []row) {
	var columns []string
	for _, r := range rows {
		for _, w := range r.columns {
			if !slices.Contains(columns, w.name) {
				columns = append(columns, w.name)
			}
		}
	}
	writeLine := func(cells []string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }
	header := append([]string{"Figure"}, columns...)
	judged := slices.ContainsFunc(rows, func(r row) bool { return r.target != nil })
	if judged {
		header = append(header, "Ratio", "Target", "Verdict")
	}
	writeLine(header)
	writeLine(slices.Repeat([]string{"---"}, len(header)))
	for _, r := range rows {
		cells := []string{r.label}
		for _, column := range columns {
			cells = append(cells, r.cell(column))
		}
		if judged {
			cells = append(cells, r.judgement()...)
		}
		writeLine(cells)
	}
}

func (r row) cell(column string) string {
	s := r.results[column]
	if len(s) == 0 {
		return cmp.Or(r.words[column], "–")
	}
	cell := r.unit.format(s.median())
	if low, high := r.unit.number(s.quantile(0.25)), r.unit.number(s.quantile(0.75)); low != high {
		cell += fmt.Sprintf(" (%s–%s)", low, high)
	}
	return cell
}

// judgement returns the cells for the ratio, the target and the verdict.
func (r row) judgement() []string {
	if r.target == nil {
		return make([]string, 3)
	}
	var ratios, verdicts []string
	for _, w := range r.columns {
		if w.ours {
			ratio, verdict := r.target.judge(w.name, r.results[w.name])
			verdicts = append(verdicts, verdict)
			if r.target.baseline != nil {
				ratios = append(ratios, cmp.Or(ratio, "–"))
			}
		}
	}
	return []string{strings.Join(ratios, " / "), r.target.text, strings.Join(verdicts, " / ")}
}
