// Package parquet writes flat records as Parquet.
//
// A Parquet file cannot be cut back to a checkpoint, so records first go to a spool, which can.
// Finish turns a complete spool into Parquet.
package parquet

import (
	"bytes"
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
	return o.newEncoder(l).append, nil, nil
}

func (o Encoding) newEncoder(l *fields.Layout) *encoder {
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
	if l.Old != nil {
		e.metadata = o.withOld(e.metadata, l.Old)
	}
	return e
}

// withOld has an update's old row and its changed columns follow the metadata.
func (o Encoding) withOld(metadata format.Append, old *fields.Old) format.Append {
	appendRow := fields.OfOldRow(o.newEncoder(old.Layout).append)
	columns := old.Layout.Table.Columns
	var row header
	o.declare(&row, old.Layout)
	unknown := append(bytes.Repeat([]byte{noGroup}, len(row.Fields)), null)
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		dst = metadata(dst, batch, c)
		if c.Before == nil {
			return append(dst, unknown...)
		}
		dst = append(appendRow(dst, batch, c), notNull)
		start, count := len(dst), 0
		for i := range columns {
			if old.Lists(batch, c, i) {
				dst = appendString(append(dst, notNull), columns[i].Name)
				count++
			}
		}
		var room [binary.MaxVarintLen64]byte
		return format.Prefix(dst, start, binary.AppendUvarint(room[:0], uint64(count)))
	}
}

// Frame implements fields.Encoding.
func (o Encoding) Frame(l *fields.Layout, s *format.Stream) {
	h := header{Version: spoolVersion, Codec: o.Codec}
	o.declare(&h, l)
	s.Layout.Header = h.encode()
	s.Seal = func(data []byte, start, _ int) []byte { return sealBlock(data, start) }
}

// declare adds the fields of a layout to a header.
func (o Encoding) declare(h *header, l *fields.Layout) {
	for _, c := range l.Table.Columns {
		h.add(c.Name, o.Type(c.Type), 0)
	}
	for _, f := range l.Metadata {
		h.add(f.Name, o.Type(f.Type), 0)
	}
	texts := change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Text}}
	if l.Old != nil {
		start := len(h.Fields)
		o.declare(h, l.Old.Layout)
		h.group(l.Old.Name, start)
		h.add(l.Old.Changed, texts, 0)
	}
	h.add(l.Raw, texts, parquetfile.MapKeys)
	h.add(l.Raw, texts, parquetfile.MapValues)
	h.add(l.Missing, texts, 0)
	h.add(l.Reread, texts, 0)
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
