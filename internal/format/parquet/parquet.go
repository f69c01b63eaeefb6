// Package parquet writes flat records as Parquet.
//
// A Parquet file cannot be cut back to a checkpoint, so records first go to a spool, which can.
// Finish turns a complete spool into Parquet.
package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Encoding implements fields.Encoding.
type Encoding struct {
	jsonvalue.Style
	Codec parquetfile.Codec
}

// SelfDescribing implements fields.Encoding.
func (Encoding) SelfDescribing() bool { return false }

type column struct {
	append appender
	// text spells a value that the field's type cannot hold.
	text jsonvalue.Appender
}

type encoder struct {
	*fields.Layout
	columns  []column
	metadata format.Append
}

// Bare implements fields.Encoding. It appends rows of the spool.
func (o Encoding) Bare(l *fields.Layout) (format.Append, *record.Schema, error) {
	if err := l.RequireTypes("Parquet"); err != nil {
		return nil, nil, err
	}
	e := &encoder{Layout: l}
	for _, c := range l.Table.Columns {
		e.columns = append(e.columns, column{o.appender(c.Type), o.Text(c.Type)})
	}
	e.metadata = l.AppendMetadata(func(f fields.Field) fields.Cell {
		appendValue := o.appender(f.Type)
		return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
			dst, _ = appendOptional(dst, batch, v, appendValue) // metadata always fits
			return dst
		}
	})
	return e.append, nil, nil
}

// Frame implements fields.Encoding.
func (o Encoding) Frame(l *fields.Layout, s *format.Stream) {
	h := header{Version: spoolVersion, Codec: o.Codec}
	for _, c := range l.Table.Columns {
		h.add(c.Name, o.Type(c.Type), 0)
	}
	for _, f := range l.Metadata {
		h.add(f.Name, o.Type(f.Type), 0)
	}
	texts := change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Text}}
	h.add(l.Raw, texts, parquetfile.MapKeys)
	h.add(l.Raw, texts, parquetfile.MapValues)
	h.add(l.Missing, texts, 0)
	h.add(l.Reread, texts, 0)
	s.Layout.Header = h.encode()
	s.Seal = func(data []byte, start, _ int) []byte { return sealBlock(data, start) }
}

func appendOptional(dst []byte, batch *change.Batch, v *change.Value, appendValue appender) (_ []byte, fits bool) {
	if v.State != change.Present && v.State != change.List {
		return append(dst, null), true
	}
	if grown, fits := appendValue(append(dst, notNull), batch, v); fits {
		return grown, true
	}
	return append(dst, null), false
}

func (e *encoder) append(dst []byte, batch *change.Batch, c *change.Change) []byte {
	row := e.Row(batch, c)
	anyNoted := false
	for i := range row {
		var fits bool
		dst, fits = appendOptional(dst, batch, &row[i], e.columns[i].append)
		if !fits {
			text := e.columns[i].text(nil, batch, &row[i])
			row = slices.Clone(row) // other outputs share it
			row[i].State, row[i].Bytes = change.Raw, text
		}
		anyNoted = anyNoted || fields.IsNoted(&row[i])
	}
	dst = e.metadata(dst, batch, c)
	if !anyNoted {
		return append(dst, null, null, null, null)
	}
	name := func(dst []byte, i int) []byte { return appendString(dst, e.Table.Columns[i].Name) }
	text := func(dst []byte, i int) []byte { return appendString(dst, row[i].Bytes) }
	dst = appendNote(dst, row, fields.IsRaw, name)
	dst = appendNote(dst, row, fields.IsRaw, text)
	dst = appendNote(dst, row, fields.IsMissing, name)
	return appendNote(dst, row, fields.IsReread, name)
}

// appendNote appends an array with an item for each listed column, or NULL if there is none.
func appendNote(dst []byte, row []change.Value, listed func(*change.Value) bool, item func([]byte, int) []byte) []byte {
	count := 0
	for i := range row {
		if listed(&row[i]) {
			count++
		}
	}
	if count == 0 {
		return append(dst, null)
	}
	dst = binary.AppendUvarint(append(dst, notNull), uint64(count))
	for i := range row {
		if listed(&row[i]) {
			dst = item(append(dst, notNull), i)
		}
	}
	return dst
}
