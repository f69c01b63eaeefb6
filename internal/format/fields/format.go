package fields

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Encoding is one way to spell flat records.
type Encoding interface {
	// Bare returns what appends a record with no framing, and the schema if readers need one.
	Bare(*Layout) (format.Append, *record.Schema, error)
	// Frame makes a stream of bare records, and completes its layout.
	Frame(*Layout, *format.Stream)
	// SelfDescribing says that records of different layouts may share a file.
	SelfDescribing() bool
}

// Format implements format.Format.
type Format struct {
	Record   *Record
	Encoding Encoding
	format.Framing
}

// InfersFlags implements format.Format.
func (Format) InfersFlags() bool { return true }

// Encoder implements format.Format.
func (f Format) Encoder(table *change.Table) (format.Encoder, error) {
	if table.HoldsDefinitions() {
		return format.Skip{}, nil
	}
	if format.IsShard(table) && table.Columns == nil {
		return f.shardTruncateEncoder(table)
	}
	if !f.Encoding.SelfDescribing() {
		table = f.Record.latest(table)
	}
	l, err := f.Record.Layout(table)
	if err != nil {
		return nil, err
	}
	return f.encoder(l)
}

func (f Format) encoder(l *Layout) (format.Encoder, error) {
	table := l.Table
	value, schema, err := f.Encoding.Bare(l)
	if err != nil {
		return nil, err
	}
	if l.Old != nil {
		value = format.WarnOfNoOldRow(table, f.Record.options.Log, value)
	}
	layout := &record.Layout{Table: table, Value: schema}
	if !f.Keyed {
		stream := format.Stream{Layout: layout, Record: value}
		f.Encoding.Frame(l, &stream)
		return stream, nil
	}
	keyTable := *table
	keyTable.Columns = nil
	for _, i := range table.Key {
		keyTable.Columns = append(keyTable.Columns, table.Columns[i])
	}
	key, keySchema, err := f.Encoding.Bare(&Layout{Table: &keyTable, IsKey: true, Raw: l.Raw})
	if err != nil {
		return nil, err
	}
	layout.Key = keySchema
	key = ofKeyColumns(table.Key, key)
	return format.Messages{Layout: layout, Key: key, Value: value, Tombstones: f.Tombstones}, nil
}

func ofKeyColumns(columns []int, encode format.Append) format.Append {
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		whole := c.Row
		if whole != nil {
			c.Row = batch.NewRow(len(columns))
			for n, i := range columns {
				c.Row[n] = whole[i]
				c.Row[n].Reread = false
			}
		}
		dst = encode(dst, batch, c)
		c.Row = whole
		return dst
	}
}

// Row returns a change's values, or NULL in each column for a t record that has none.
func (l *Layout) Row(batch *change.Batch, c *change.Change) []change.Value {
	if c.Op != change.Truncate || c.Row != nil {
		return c.Row
	}
	row := batch.NewRow(len(l.Table.Columns))
	for i := range row {
		row[i] = change.Value{State: change.Null}
	}
	return row
}
