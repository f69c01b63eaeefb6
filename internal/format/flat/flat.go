// Package flat writes one JSON object per change: the row's columns, then the metadata.
package flat

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Encoding implements fields.Encoding.
type Encoding struct {
	jsonvalue.Style
	OmitNulls bool
}

// SelfDescribing implements fields.Encoding.
func (Encoding) SelfDescribing() bool { return true }

// Frame implements fields.Encoding.
func (Encoding) Frame(_ *fields.Layout, s *format.Stream) { s.Record = format.Line(s.Record) }

type column struct {
	key    piece
	append jsonvalue.Appender
	// flags holds this column and the booleans that follow it, if it is one.
	flags []flag
}

type encoder struct {
	keys                          fields.JSONKeys
	columns                       []column
	metadata                      format.Append
	omitNulls                     bool
	rawKey, missingKey, rereadKey []byte
}

// Bare implements fields.Encoding.
func (o Encoding) Bare(l *fields.Layout) (format.Append, *record.Schema, error) {
	e := &encoder{
		keys:      l.JSONKeys(),
		metadata:  l.AppendMetadata(o.cell),
		omitNulls: o.OmitNulls,
		rawKey:    rawjson.Key(l.Raw),
	}
	if !l.IsKey {
		e.missingKey, e.rereadKey = rawjson.Key(l.Missing), rawjson.Key(l.Reread)
	}
	flags := flagRuns(l.Table.Columns, e.keys)
	e.columns = make([]column, 0, len(l.Table.Columns))
	for i, c := range l.Table.Columns {
		e.columns = append(e.columns, column{key: newPiece(e.keys[i]), append: o.Appender(c.Type), flags: flags[i]})
	}
	if l.Old != nil {
		e.metadata = o.withOld(e.metadata, l.Old)
	}
	return e.append, nil, nil
}

// OldRow returns what appends the old row of an update as an object.
func (o Encoding) OldRow(old *fields.Old) format.Append {
	row, _, _ := o.Bare(old.Layout) // it never fails
	return fields.OfOldRow(row)
}

// withOld has an update's old row and its changed columns follow the metadata.
func (o Encoding) withOld(metadata format.Append, old *fields.Old) format.Append {
	rowKey, changedKey := rawjson.Key(old.Name), rawjson.Key(old.Changed)
	unknown := fmt.Sprintf("%snull%snull", rowKey, changedKey)
	appendRow, keys := o.OldRow(old), old.Layout.JSONKeys()
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		dst = metadata(dst, batch, c)
		if c.Op != change.Update {
			return dst
		}
		if c.Before == nil {
			return append(dst, unknown...)
		}
		dst = appendRow(append(dst, rowKey...), batch, c)
		return keys.AppendChanged(append(dst, changedKey...), old, batch, c)
	}
}

func (o Encoding) cell(field fields.Field) fields.Cell {
	key := newPiece(rawjson.Key(field.Name))
	appendValue := o.Appender(field.Type)
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		switch v.State {
		case change.Missing:
			return dst
		case change.Present:
			return appendValue(key.appendTo(dst), batch, v)
		default:
			return append(key.appendTo(dst), "null"...)
		}
	}
}

// append writes every field with a leading comma, and then turns the first comma into the brace.
func (e *encoder) append(dst []byte, batch *change.Batch, c *change.Change) []byte {
	start := len(dst)
	row := c.Row
	noted := false
	for i := 0; i < len(row); i++ {
		v, column := &row[i], &e.columns[i]
		switch {
		case v.State != change.Present || v.Reread:
			dst = e.appendUnusual(dst, batch, column, v)
			noted = noted || fields.IsNoted(v)
		case column.flags != nil:
			var n int
			dst, n = appendFlags(dst, column.flags, row[i:])
			i += n - 1
		default:
			dst = column.append(column.key.appendTo(dst), batch, v)
		}
	}
	dst = e.metadata(dst, batch, c)
	if noted {
		dst = e.keys.AppendNotes(dst, row, e.rawKey, e.missingKey, e.rereadKey)
	}
	if len(dst) == start {
		dst = append(dst, ',')
	}
	dst[start] = '{'
	return append(dst, '}')
}

func (e *encoder) appendUnusual(dst []byte, batch *change.Batch, c *column, v *change.Value) []byte {
	switch {
	case v.State == change.Present, v.State == change.List:
		return c.append(c.key.appendTo(dst), batch, v)
	case v.State == change.Missing, e.omitNulls:
		return dst
	}
	return append(c.key.appendTo(dst), "null"...)
}
