// Package grid shows records as a table on a terminal.
package grid

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink/stdout"
)

// Format makes the rows that a Sink takes.
type Format struct{ jsonvalue.Style }

// InfersFlags implements format.Format.
func (Format) InfersFlags() bool { return true }

// row is one record. A t record has only its op.
type row struct {
	of    *encoder
	cells []string
}

type encoder struct {
	heads   []string
	numeric []bool
	texts   []jsonvalue.Appender
}

// Encoder implements format.Format.
func (f Format) Encoder(table *change.Table) (format.Encoder, error) {
	e := &encoder{heads: []string{"op"}, numeric: []bool{false}}
	for _, c := range table.Columns {
		e.heads, e.texts = append(e.heads, printable.Text(c.Name)), append(e.texts, f.Text(c.Type))
		e.numeric = append(e.numeric, c.Type.Kind >= change.Int && c.Type.Kind <= change.Decimal)
	}
	return e, nil
}

func (e *encoder) Encode(into *record.Set, batch *change.Batch, changes []change.Change) error {
	for _, c := range changes {
		cells := []string{string(c.Op)}
		for i := range c.Row {
			cells = append(cells, e.cell(batch, i, &c.Row[i]))
		}
		into.Objects = append(into.Objects, row{e, cells})
	}
	return nil
}

func (e *encoder) cell(batch *change.Batch, column int, v *change.Value) string {
	switch v.State {
	case change.Null:
		return "<NULL>"
	case change.Missing:
		return "<not in the log>"
	case change.Raw:
		return printable.Text(string(v.Bytes))
	default:
		return printable.Text(string(e.texts[column](nil, batch, v)))
	}
}

// Sink cannot know the rows to come, so it begins a new table when one needs more room.
type Sink struct {
	*stdout.Sink
	heads  []string
	widths []int
}

// NewSink returns a sink that writes to a terminal.
func NewSink(terminal io.Writer) *Sink { return &Sink{Sink: stdout.New(terminal)} }

// widest is the room for a column. A longer value juts out, and is never cut.
const widest = 40

// Write implements sink.Sink.
func (s *Sink) Write(records *record.Set) error {
	var text []byte
	for rows := records.Objects; len(rows) > 0; {
		of := rows[0].(row).of
		n := cmp.Or(max(slices.IndexFunc(rows, func(r any) bool { return r.(row).of != of }), 0), len(rows))
		if len(of.texts) > 0 || s.heads == nil {
			text = s.appendHead(text, of, rows[:n])
		}
		for _, r := range rows[:n] {
			text = s.appendLine(text, r.(row).cells, of.numeric)
		}
		rows = rows[n:]
	}
	return s.Sink.Write(&record.Set{Data: text})
}

// appendHead appends nothing if the rows fit under the last one.
func (s *Sink) appendHead(text []byte, of *encoder, rows []any) []byte {
	continues, widths := slices.Equal(s.heads, of.heads), make([]int, len(of.heads))
	if continues {
		copy(widths, s.widths)
	}
	for i, head := range of.heads {
		widths[i] = max(widths[i], runewidth.StringWidth(head))
		for _, r := range rows {
			widths[i] = max(widths[i], min(runewidth.StringWidth(r.(row).cells[i]), widest))
		}
	}
	if continues && slices.Equal(widths, s.widths) {
		return text
	}
	if s.heads != nil {
		text = append(text, '\n')
	}
	s.heads, s.widths = of.heads, widths
	var rules []string
	for _, width := range widths {
		rules = append(rules, strings.Repeat("-", width))
	}
	return append(s.appendLine(text, of.heads, of.numeric), strings.Join(rules, "-+-")+"\n"...)
}

func (s *Sink) appendLine(text []byte, cells []string, numeric []bool) []byte {
	cells = slices.Clone(cells)
	for i := range cells {
		if numeric[i] {
			cells[i] = runewidth.FillLeft(cells[i], s.widths[i])
		} else if i < len(cells)-1 {
			cells[i] = runewidth.FillRight(cells[i], s.widths[i])
		}
	}
	return append(text, strings.Join(cells, " | ")+"\n"...)
}
