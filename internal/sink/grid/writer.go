package grid

import (
	"context"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/stdout"
)

// writer cannot know the rows to come, so it begins a new table when one needs more room.
type writer struct {
	*stdout.Writer
	heads  []string
	widths []int
}

// widest is the room for a column. A longer value juts out, and is never cut.
const widest = 40

func (w *writer) Write(ctx context.Context, p sink.Payload) error {
	var text []byte
	rows := p.(*payload).rows
	for len(rows) > 0 {
		of := rows[0].of
		n := slices.IndexFunc(rows, func(r row) bool { return r.of != of })
		if n < 0 {
			n = len(rows)
		}
		if len(of.texts) > 0 || w.heads == nil {
			text = w.appendHead(text, of, rows[:n])
		}
		for _, r := range rows[:n] {
			text = w.appendLine(text, r.cells, of.numeric)
		}
		rows = rows[n:]
	}
	return w.Writer.Write(ctx, &record.Set{Data: text})
}

// appendHead appends nothing if the rows fit under the last one.
func (w *writer) appendHead(text []byte, of *encoder, rows []row) []byte {
	continues := slices.Equal(w.heads, of.heads)
	widths := make([]int, len(of.heads))
	if continues {
		copy(widths, w.widths)
	}
	for i, head := range of.heads {
		widths[i] = max(widths[i], runewidth.StringWidth(head))
		for _, r := range rows {
			widths[i] = max(widths[i], min(runewidth.StringWidth(r.cells[i]), widest))
		}
	}
	if continues && slices.Equal(widths, w.widths) {
		return text
	}
	if w.heads != nil {
		text = append(text, '\n')
	}
	w.heads, w.widths = of.heads, widths
	var rules []string
	for _, width := range widths {
		rules = append(rules, strings.Repeat("-", width))
	}
	return append(w.appendLine(text, of.heads, of.numeric), strings.Join(rules, "-+-")+"\n"...)
}

func (w *writer) appendLine(text []byte, cells []string, numeric []bool) []byte {
	cells = slices.Clone(cells)
	for i := range cells {
		if numeric[i] {
			cells[i] = runewidth.FillLeft(cells[i], w.widths[i])
		} else if i < len(cells)-1 {
			cells[i] = runewidth.FillRight(cells[i], w.widths[i])
		}
	}
	return append(text, strings.Join(cells, " | ")+"\n"...)
}
