//go:build linux

package main

import (
	"errors"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
)

// The chart has no background, so its colours must stand out from both white and black.
const (
	inkColor  = "#757d87"
	ourColor  = "#2f81f7"
	peerColor = "#9aa3ad"
)

// The chart's measurements, in pixels.
const (
	panelsAcross = 2
	panelWidth   = 420
	panelGap     = 22
	titleHeight  = 24
	lineHeight   = 20
	barHeight    = 13
	nameWidth    = 92
	longestBar   = 225
	margin       = 12
)

// writeChart draws a panel of bars for each headline row. It is for the manual, which
// shows today's product alone, so the last release is left out.
func writeChart(path string, rows []row) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.headline == "" })
	if len(rows) == 0 {
		return errors.New("no chart was written, as none of these figures is in it")
	}
	var body strings.Builder
	y := margin
	for band := range slices.Chunk(rows, panelsAcross) {
		lines := 0
		for i, r := range band {
			r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(w wrapper) bool { return w.name == released })
			fmt.Fprintf(&body, "<g transform=\"translate(%d %d)\">\n", margin+i*panelWidth, y)
			drawPanel(&body, r)
			body.WriteString("</g>\n")
			lines = max(lines, len(r.columns))
		}
		y += titleHeight + lines*lineHeight + panelGap
	}
	const caption = "Medians of one run. Shorter is better unless marked; each panel has its own scale, from zero."
	return os.WriteFile(path, fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="13" fill="%s">
<title>diewith beside its peers</title>
%s<text x="%d" y="%d" font-size="12">%s</text>
</svg>
`, 2*margin+panelsAcross*panelWidth, y+2*margin, inkColor, body.String(), margin, y+margin/2, caption), 0o644)
}

func drawPanel(out *strings.Builder, r row) {
	fmt.Fprintf(out, "<text y=\"14\" font-size=\"14\" font-weight=\"bold\">%s</text>\n", html.EscapeString(r.headline))
	largest := 0.0
	for _, w := range r.columns {
		if s := r.results[w.name]; len(s) > 0 {
			largest = max(largest, s.median())
		}
	}
	for i, w := range r.columns {
		top := titleHeight + i*lineHeight
		baseline := top + barHeight - 2
		color, emphasis := peerColor, ""
		if w.ours {
			color, emphasis = ourColor, fmt.Sprintf(` fill="%s" font-weight="bold"`, ourColor)
		}
		fmt.Fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\"%s>%s</text>\n", nameWidth-8, baseline, emphasis, html.EscapeString(w.name))
		s := r.results[w.name]
		if len(s) == 0 {
			fmt.Fprintf(out, "<text x=\"%d\" y=\"%d\" font-style=\"italic\">%s</text>\n", nameWidth, baseline, html.EscapeString(r.cell(w.name)))
			continue
		}
		length := 1
		if largest > 0 {
			length = max(int(longestBar*s.median()/largest+0.5), 1)
		}
		fmt.Fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"%s\"/>\n", nameWidth, top, length, barHeight, color)
		fmt.Fprintf(out, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", nameWidth+length+6, baseline, emphasis, r.unit.format(s.median()))
	}
}
