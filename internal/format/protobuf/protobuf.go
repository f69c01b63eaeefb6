// Package protobuf writes flat records as Protocol Buffers, with a length before each or bare.
package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"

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

// Frame implements fields.Encoding.
func (Encoding) Frame(_ *fields.Layout, s *format.Stream) {
	bare := s.Record
	s.Record = func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		start := len(dst)
		return delimit(bare(dst, batch, c), start)
	}
}

// field is a tag, and what appends the value after it.
type field struct {
	tag    []byte
	append fields.Cell
}

// cell leaves out all but a present value.
func (f *field) cell(dst []byte, batch *change.Batch, v *change.Value) []byte {
	if v.State != change.Present && v.State != change.List {
		return dst
	}
	return f.append(append(dst, f.tag...), batch, v)
}

type encoder struct {
	table                *change.Table
	columns              []field
	metadata             format.Append
	raw, missing, reread protowire.Number
}

// Bare implements fields.Encoding.
func (o Encoding) Bare(l *fields.Layout) (format.Append, *record.Schema, error) {
	if err := l.RequireTypes("Protobuf"); err != nil {
		return nil, nil, err
	}
	s := newSchema(l)
	e := o.newEncoder(l, s.message(s.name))
	return e.append, &record.Schema{Type: "PROTOBUF", Text: s.text(), Extension: ".proto"}, s.err
}

// newEncoder declares the layout's fields in a message.
func (o Encoding) newEncoder(l *fields.Layout, m *message) *encoder {
	optional := func(identity, name string, t change.Type) field {
		p := o.typeOf(t)
		number := m.addOptional(identity, name, p)
		return field{tag: protowire.AppendTag(nil, number, p.wire), append: p.append}
	}
	e := &encoder{table: l.Table}
	for _, c := range l.Table.Columns {
		e.columns = append(e.columns, optional(c.Name, c.Name, c.Type))
	}
	e.metadata = l.AppendMetadata(func(f fields.Field) fields.Cell {
		declared := optional(metadata+f.Role, f.Name, f.Type)
		return declared.cell
	})
	if l.Old != nil {
		e.metadata = o.withOld(e.metadata, l.Old, m)
	}
	e.raw = m.add(metadata+fields.RawValues, l.Raw, "map<string, string>")
	if !l.IsKey {
		e.missing = m.add(metadata+fields.MissingColumns, l.Missing, "repeated string")
		e.reread = m.add(metadata+fields.RereadColumns, l.Reread, "repeated string")
	}
	return e
}

// withOld has an update's old row and its changed columns follow the metadata.
func (o Encoding) withOld(appendMetadata format.Append, old *fields.Old, m *message) format.Append {
	appendRow := fields.OfOldRow(o.newEncoder(old.Layout, m.schema.message(fields.OldSchemaName)).append)
	row := m.add(metadata+fields.Before, old.Name, "optional ."+m.schema.namespace+"."+fields.OldSchemaName)
	changed := m.add(metadata+fields.ChangedColumns, old.Changed, "repeated string")
	columns := old.Layout.Table.Columns
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		dst = appendMetadata(dst, batch, c)
		if c.Before == nil {
			return dst
		}
		dst = protowire.AppendTag(dst, row, protowire.BytesType)
		dst = delimit(appendRow(dst, batch, c), len(dst))
		for i := range columns {
			if old.Lists(batch, c, i) {
				dst = appendText(dst, changed, columns[i].Name)
			}
		}
		return dst
	}
}

func (e *encoder) append(dst []byte, batch *change.Batch, c *change.Change) []byte {
	anyNoted := false
	for i := range c.Row {
		dst = e.columns[i].cell(dst, batch, &c.Row[i])
		anyNoted = anyNoted || fields.IsNoted(&c.Row[i])
	}
	dst = e.metadata(dst, batch, c)
	if anyNoted {
		dst = e.appendNotes(dst, c.Row)
	}
	return dst
}

func (e *encoder) appendNotes(dst []byte, row []change.Value) []byte {
	for i := range row {
		v := &row[i]
		name := e.table.Columns[i].Name
		if fields.IsRaw(v) {
			dst = appendMapEntry(dst, e.raw, name, v.Bytes)
		}
		if fields.IsMissing(v) && e.missing != 0 {
			dst = appendText(dst, e.missing, name)
		}
		if v.Reread {
			dst = appendText(dst, e.reread, name)
		}
	}
	return dst
}

func appendMapEntry(dst []byte, number protowire.Number, key string, value []byte) []byte {
	dst = protowire.AppendTag(dst, number, protowire.BytesType)
	start := len(dst)
	dst = appendText(dst, 1, key)
	dst = protowire.AppendBytes(protowire.AppendTag(dst, 2, protowire.BytesType), value)
	return delimit(dst, start)
}

func appendText(dst []byte, number protowire.Number, text string) []byte {
	return protowire.AppendString(protowire.AppendTag(dst, number, protowire.BytesType), text)
}

// delimit puts its length before dst[start:].
func delimit(dst []byte, start int) []byte {
	var room [10]byte
	return format.Prefix(dst, start, protowire.AppendVarint(room[:0], uint64(len(dst)-start)))
}
