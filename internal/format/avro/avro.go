// Package avro writes flat records as Avro, in container files or bare.
package avro

import (
	"encoding/binary"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Encoding implements fields.Encoding.
type Encoding struct{ jsonvalue.Style }

// SelfDescribing implements fields.Encoding.
func (Encoding) SelfDescribing() bool { return false }

// The branches of every field's union.
const null, notNull = 0, 2

// endOfBlocks ends an array or a map.
const endOfBlocks = 0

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

// Bare implements fields.Encoding.
func (o Encoding) Bare(l *fields.Layout) (format.Append, *record.Schema, error) {
	if err := l.RequireTypes("Avro"); err != nil {
		return nil, nil, err
	}
	e, declared := o.newEncoder(l)
	schema, err := recordSchema(l, declared)
	return e.append, schema, err
}

// newEncoder also returns the fields of the record.
func (o Encoding) newEncoder(l *fields.Layout) (_ *encoder, declared []field) {
	e := &encoder{Layout: l}
	for _, c := range l.Table.Columns {
		if l.IsKey {
			c = asKey(c)
		}
		schema, appendValue := o.typeOf(c.Type)
		declared = append(declared, newField(c.Name, schema, c.Comment))
		e.columns = append(e.columns, column{appendValue, o.Text(c.Type)})
	}
	e.metadata = l.AppendMetadata(func(f fields.Field) fields.Cell {
		schema, appendValue := o.typeOf(f.Type)
		declared = append(declared, newField(f.Name, schema, ""))
		return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
			dst, _ = appendOptional(dst, batch, v, appendValue) // metadata always fits
			return dst
		}
	})
	if l.Old != nil {
		row, rowFields := o.newEncoder(l.Old.Layout)
		declared = append(declared, oldFields(l.Old, rowFields)...)
		e.metadata = withOld(e.metadata, l.Old, fields.OfOldRow(row.append))
	}
	return e, append(declared, noteFields(l)...)
}

// withOld has an update's old row and its changed columns follow the metadata.
func withOld(metadata format.Append, old *fields.Old, appendRow format.Append) format.Append {
	columns := old.Layout.Table.Columns
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		dst = metadata(dst, batch, c)
		if c.Before == nil {
			return append(dst, null, null)
		}
		dst = appendRow(append(dst, notNull), batch, c)
		dst = append(dst, notNull)
		for i := range columns {
			if old.Lists(batch, c, i) {
				dst = appendString(binary.AppendVarint(dst, 1), columns[i].Name) // a block of one
			}
		}
		return append(dst, endOfBlocks)
	}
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
		row = nil // so that the notes need not search it
	}
	dst = e.appendNote(dst, row, fields.IsRaw, true)
	if e.IsKey {
		return dst
	}
	dst = e.appendNote(dst, row, fields.IsMissing, false)
	return e.appendNote(dst, row, fields.IsReread, false)
}

// appendNote writes an array of names, or a map from them, in blocks of one.
func (e *encoder) appendNote(dst []byte, row []change.Value, listed func(*change.Value) bool, withText bool) []byte {
	start := len(dst)
	dst = append(dst, null)
	for i := range row {
		if !listed(&row[i]) {
			continue
		}
		dst[start] = notNull
		dst = binary.AppendVarint(dst, 1)
		dst = appendString(dst, e.Table.Columns[i].Name)
		if withText {
			dst = appendString(dst, row[i].Bytes)
		}
	}
	if dst[start] == null {
		return dst
	}
	return append(dst, endOfBlocks)
}
