// Package flat writes one JSON object per change: the row's columns, then the metadata.
package flat

import (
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
	return e.append, nil, nil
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
		dst = e.appendNotes(dst, row)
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

func (e *encoder) appendNotes(dst []byte, row []change.Value) []byte {
	var anyRaw, anyMissing, anyReread bool
	for i := range row {
		v := &row[i]
		anyRaw = anyRaw || fields.IsRaw(v)
		anyMissing = anyMissing || fields.IsMissing(v)
		anyReread = anyReread || fields.IsReread(v)
	}
	if anyRaw {
		dst = e.keys.AppendRaw(append(dst, e.rawKey...), row)
	}
	if anyMissing && e.missingKey != nil {
		dst = e.keys.AppendNames(append(dst, e.missingKey...), row, fields.IsMissing)
	}
	if anyReread {
		dst = e.keys.AppendNames(append(dst, e.rereadKey...), row, fields.IsReread)
	}
	return dst
}
