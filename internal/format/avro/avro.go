// Package avro writes flat records as Avro, in container files or bare.
package avro

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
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

// syncMarker is one for the process, so that layouts with the same schema can share a file.
var syncMarker = []byte(rand.Text()[:16])

// Frame implements fields.Encoding.
func (Encoding) Frame(_ *fields.Layout, s *format.Stream) {
	header := binary.AppendVarint([]byte("Obj\x01"), 3)
	// Without the last pair, Hive shifts dates before 1582.
	for _, text := range []string{"avro.schema", s.Layout.Value.Text, "avro.codec", "null", "writer.proleptic", "true"} {
		header = appendString(header, text)
	}
	s.Layout.Header = append(append(header, 0), syncMarker...)
	s.Seal = func(data []byte, start, count int) []byte {
		var room [2 * binary.MaxVarintLen64]byte
		sizes := binary.AppendVarint(binary.AppendVarint(room[:0], int64(count)), int64(len(data)-start))
		return append(format.Prefix(data, start, sizes), syncMarker...)
	}
}

// The branches of every field's union.
const null, notNull = 0, 2

type field struct {
	Name    string `json:"name"`
	Type    [2]any `json:"type"`
	Default any    `json:"default"`
	Doc     string `json:"doc,omitempty"`
	// Column is the name in the database, where Avro forbids it.
	Column string `json:"column,omitempty"`
}

func newField(name string, schema any, doc string) field {
	f := field{Name: fields.Identifier(name), Type: [2]any{"null", schema}, Doc: doc}
	if f.Name != name {
		f.Column = name
	}
	return f
}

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
	e, all := &encoder{Layout: l}, []field{}
	for _, c := range l.Table.Columns {
		if l.IsKey { // a wider integer or a new comment must not give a key new bytes
			if c.Comment = ""; c.Type.Kind == change.Int || c.Type.Kind == change.Uint && c.Type.Precision%64 != 0 {
				c.Type = change.Type{Kind: change.Int, Precision: 64}
			}
		}
		schema, appendValue := o.typeOf(c.Type)
		all, e.columns = append(all, newField(c.Name, schema, c.Comment)), append(e.columns, column{appendValue, o.Text(c.Type)})
	}
	e.metadata = l.AppendMetadata(func(f fields.Field) fields.Cell {
		schema, appendValue := o.typeOf(f.Type)
		all = append(all, newField(f.Name, schema, ""))
		return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
			dst, _ = appendOptional(dst, batch, v, appendValue) // metadata always fits
			return dst
		}
	})
	if all = append(all, newField(l.Raw, map[string]any{"type": "map", "values": "string"}, "")); !l.IsKey {
		names := map[string]any{"type": "array", "items": "string"}
		all = append(all, newField(l.Missing, names, ""), newField(l.Reread, names, ""))
	}
	namespace, name := l.SchemaName()
	text, err := json.Marshal(struct {
		Type      string  `json:"type"`
		Name      string  `json:"name"`
		Namespace string  `json:"namespace"`
		Fields    []field `json:"fields"`
	}{"record", name, namespace, all})
	return e.append, &record.Schema{Type: "AVRO", Text: string(text)}, err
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
	row, anyNoted := e.Row(batch, c), false
	for i := range row {
		var fits bool
		if dst, fits = appendOptional(dst, batch, &row[i], e.columns[i].append); !fits {
			text := e.columns[i].text(nil, batch, &row[i])
			row = slices.Clone(row) // other outputs share it
			row[i].State, row[i].Bytes = change.Raw, text
		}
		anyNoted = anyNoted || fields.IsNoted(&row[i])
	}
	if dst = e.metadata(dst, batch, c); !anyNoted {
		row = nil
	}
	if dst = e.appendNote(dst, row, fields.IsRaw, true); e.IsKey {
		return dst
	}
	return e.appendNote(e.appendNote(dst, row, fields.IsMissing, false), row, fields.IsReread, false)
}

// appendNote writes an array of names, or a map from them, in blocks of one.
func (e *encoder) appendNote(dst []byte, row []change.Value, listed func(*change.Value) bool, withText bool) []byte {
	start := len(dst)
	dst = append(dst, null)
	for i := range row {
		if listed(&row[i]) {
			dst[start] = notNull
			if dst = appendString(binary.AppendVarint(dst, 1), e.Table.Columns[i].Name); withText {
				dst = appendString(dst, row[i].Bytes)
			}
		}
	}
	if dst[start] == null {
		return dst
	}
	return append(dst, 0)
}
