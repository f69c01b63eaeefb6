//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"
)

var colours = map[string]string{"plainrow": "#1b7f5c", "Debezium": "#c2571a", "Flink CDC": "#6b5fb5"}

// draw shows the events per second of each work on which a peer was run.
func (b *bench) draw() []byte {
	const left, longest, line = 310, 400, 20
	var shown []result
	var fastest float64
	for _, r := range b.results {
		isPeer := func(o result) bool { return o.work == r.work && o.tool == "Debezium" }
		isLatency := r.samples[0].p99 != 0
		if slices.ContainsFunc(b.results, isPeer) && colours[r.tool] != "" && !isLatency {
			median, _, _ := r.spread(rate)
			shown = append(shown, r)
			fastest = max(fastest, median)
		}
	}
	var body bytes.Buffer
	y := 30
	for i, r := range shown {
		if i == 0 || shown[i-1].work != r.work {
			y += line / 2
			title := html.EscapeString(strings.TrimSuffix(r.work, " transactions"))
			fmt.Fprintf(&body, `<text x="10" y="%d" font-weight="bold">%s</text>`+"\n", y+14, title)
		}
		median, _, _ := r.spread(rate)
		width := int(longest * median / fastest)
		fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, r.tool)
		fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="16" fill="%s"/>`, left, y+1, width, colours[r.tool])
		fmt.Fprintf(&body, `<text x="%d" y="%d">%s</text>`+"\n", left+width+6, y+14, thousands(median))
		y += line
	}
	return fmt.Appendf(nil, chartFrame, y+10, &body)
}

const chartFrame = `<svg xmlns="http://www.w3.org/2000/svg" width="790" height="%d" ` +
	`font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="22" font-size="15">Events per second, to standard output</text>
%s</svg>
`
