// Package csv writes flat records as RFC 4180 has it. NULL is nothing at all, and empty text is "".
package csv

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Encoding implements fields.Encoding.
type Encoding struct {
	jsonvalue.Style
	// NoGuard leaves text alone that a spreadsheet would run.
	NoGuard bool
}

// SelfDescribing implements fields.Encoding.
func (Encoding) SelfDescribing() bool { return false }

// Frame implements fields.Encoding.
func (o Encoding) Frame(l *fields.Layout, s *format.Stream) {
	var header []byte
	add := func(name string) { header = append(o.AppendText(header, []byte(name)), ',') }
	for _, c := range l.Table.Columns {
		add(c.Name)
	}
	for _, f := range l.Metadata {
		add(f.Name)
	}
	if l.Old != nil {
		add(l.Old.Name)
		add(l.Old.Changed)
	}
	add(l.Raw)
	add(l.Missing)
	s.Layout.Header = append(o.AppendText(header, []byte(l.Reread)), "\r\n"...)
}

// Bare implements fields.Encoding. Every cell but the last writes the comma after it.
func (o Encoding) Bare(l *fields.Layout) (format.Append, *record.Schema, error) {
	var columns []fields.Cell
	for _, c := range l.Table.Columns {
		columns = append(columns, o.cell(c.Type))
	}
	metadata := l.AppendMetadata(func(f fields.Field) fields.Cell { return o.cell(f.Type) })
	if l.Old != nil {
		metadata = o.withOld(metadata, l.Old)
	}
	keys := l.JSONKeys()
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		row := l.Row(batch, c)
		anyNoted := false
		for i := range row {
			dst = columns[i](dst, batch, &row[i])
			anyNoted = anyNoted || fields.IsNoted(&row[i])
		}
		dst = metadata(dst, batch, c)
		if !anyNoted {
			return append(dst, ",,\r\n"...)
		}
		raw := batch.Keep(keys.AppendRaw(batch.Scratch, row))
		missing := batch.Keep(keys.AppendNames(batch.Scratch, row, fields.IsMissing))
		reread := batch.Keep(keys.AppendNames(batch.Scratch, row, fields.IsReread))
		dst = append(o.appendNote(dst, raw), ',')
		dst = append(o.appendNote(dst, missing), ',')
		return append(o.appendNote(dst, reread), "\r\n"...)
	}, nil, nil
}

// withOld has an update's old row and its changed columns follow the metadata, both as JSON.
func (o Encoding) withOld(metadata format.Append, old *fields.Old) format.Append {
	appendRow, keys := flat.Encoding{Style: o.Style}.OldRow(old), old.Layout.JSONKeys()
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		dst = metadata(dst, batch, c)
		if c.Before == nil {
			return append(dst, ",,"...)
		}
		start := len(dst)
		dst = append(o.makeCell(appendRow(dst, batch, c), start, batch), ',')
		start = len(dst)
		return append(o.makeCell(keys.AppendChanged(dst, old, batch, c), start, batch), ',')
	}
}

// makeCell quotes and guards dst[start:].
func (o Encoding) makeCell(dst []byte, start int, batch *change.Batch) []byte {
	text := batch.Keep(append(batch.Scratch, dst[start:]...))
	return o.AppendText(dst[:start], text)
}

func (o Encoding) appendNote(dst, text []byte) []byte {
	if len(text) == 0 {
		return dst
	}
	return o.AppendText(dst, text)
}

func (o Encoding) cell(t change.Type) fields.Cell {
	appendValue := o.appender(t)
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		if v.State == change.Present || v.State == change.List {
			dst = appendValue(dst, batch, v)
		}
		return append(dst, ',')
	}
}

func (o Encoding) appender(t change.Type) jsonvalue.Appender {
	plain := o.Text(t)
	if o.isNeverQuoted(t) {
		return plain
	}
	if t.Kind == change.Text || t.Kind == change.JSON && t.Form != change.Untyped {
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte { return o.AppendText(dst, v.Bytes) }
	}
	// A negative number must not get the guard.
	isFloat := t.Kind == change.Float32 || t.Kind == change.Float64
	mayBeNumber := isFloat || t.Kind == change.Decimal || t.Form == change.Untyped
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		start := len(dst)
		dst = plain(dst, batch, v)
		if mayBeNumber && isNumber(dst[start:]) {
			return dst
		}
		return o.makeCell(dst, start, batch)
	}
}

func (o Encoding) isNeverQuoted(t change.Type) bool {
	switch t.Kind {
	case change.Bool, change.Int, change.Uint, change.Date, change.DateTime, change.Instant:
		return true
	case change.Decimal:
		return o.Decimals == decimal.AsNumber || o.Decimals == decimal.AsString
	default:
		return false
	}
}

func isNumber(text []byte) bool {
	s := rawjson.Scanner{Data: text}
	first := s.Peek()
	return (first == '-' || first >= '0' && first <= '9') && len(s.Value(0)) == len(text)
}
