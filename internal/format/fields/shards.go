package fields

import (
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

// shardTruncateEncoder writes a t record with the column change.ShardColumn. Its key has that column too where
// it can, so that compaction keeps the record of each shard.
func (f Format) shardTruncateEncoder(truncated *change.Table) (format.Encoder, error) {
	l, err := f.shardTruncateLayout(truncated)
	if err != nil {
		return nil, err
	}
	encoder, err := f.encoder(l)
	if err != nil {
		return nil, err
	}
	row := slices.Repeat([]change.Value{{State: change.Null}}, len(l.Table.Columns))
	row[len(row)-1] = change.Value{Bytes: []byte(truncated.Target.Shard)}

	// A sink must not take the one column for a new layout of the table.
	var layout *record.Layout
	switch framed := encoder.(type) {
	case format.Stream:
		framed.Record = withRow(row, framed.Record)
		encoder, layout = framed, framed.Layout
	case format.Messages:
		framed.Key = withRow(row, framed.Key)
		framed.Value = withRow(row, framed.Value)
		encoder, layout = framed, framed.Layout
	}
	layout.Table = truncated
	return encoder, nil
}

// shardTruncateLayout has change.ShardColumn as its last column.
func (f Format) shardTruncateLayout(truncated *change.Table) (*Layout, error) {
	table := truncated
	if !f.Encoding.SelfDescribing() {
		table = f.Record.latest(truncated)
	}
	l, err := f.Record.Layout(table)
	if err != nil || len(table.Columns) > 0 {
		return l, err
	}
	l.Table = new(*truncated)
	l.Table.Columns = []change.Column{{Name: change.ShardColumn, Type: textType}}
	l.Table.Key = []int{0}
	if l.Old != nil {
		l.Old = newOld(l, l.Old.Name, l.Old.Changed)
	}
	return l, nil
}

func withRow(row []change.Value, encode format.Append) format.Append {
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		filled := *c
		filled.Row = row
		return encode(dst, batch, &filled)
	}
}
