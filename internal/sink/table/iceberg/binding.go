package iceberg

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// binding turns the packed rows of one layout into rows of a table's wholeForm.
type binding struct {
	layout *table.Layout
	form   *rowForm
	keys   *keyMaker
	// These have one for each of the layout's columns.
	places     []int
	converters []schema.Converter

	// others has the values of the fields that the layout lacks. They are Missing where a stored row may have one.
	others []fixedValue
	// keepsValues says that any is Missing.
	keepsValues bool

	batch       change.Batch
	source, row []change.Value
}

type fixedValue struct {
	place int
	value change.Value
}

func newBinding(t *liveTable, layout *table.Layout) (*binding, error) {
	replica := t.schema.Replica(layout.Table)
	if replica == nil {
		return nil, fmt.Errorf("it has a row of %s, and was not told of that table", layout)
	}
	form := t.wholeForm()
	b := &binding{layout: layout, form: form, keys: newKeyMaker(form, replica)}
	b.source, b.row = make([]change.Value, len(layout.Columns)), make([]change.Value, len(form.fields))
	for _, from := range layout.Columns {
		column := replica.ColumnFrom(from.Name)
		if column == nil {
			return nil, fmt.Errorf("a row of %s has the column %s, which its table was not told of", layout, from.Name)
		}
		place := form.places[column.Field]
		b.places = append(b.places, place)
		b.converters = append(b.converters, schema.NewConverter(from.Type, form.fields[place].Type))
	}

	for place, field := range form.fields {
		isUsers := place >= len(t.schema.Fields)
		switch {
		case place == form.shard && replica.Shard() != "":
			// The log may have left it out, as it does all but the key of a deleted row.
			b.others = append(b.others, fixedValue{place, change.Value{Bytes: []byte(replica.Shard())}})
		case slices.Contains(b.places, place), place == form.deleted:
		case isUsers || replica.ColumnIn(field.ID) != nil:
			b.others = append(b.others, fixedValue{place, change.Value{State: change.Missing}})
			b.keepsValues = true
		default:
			b.others = append(b.others, fixedValue{place, change.Value{State: change.Null}})
		}
	}
	return b, nil
}

func (b *binding) take(column int) {
	v := &b.row[b.places[column]]
	*v = b.source[column]
	if convert := b.converters[column]; convert != nil {
		convert(&b.batch, v)
	}
}

// unpack lends a row until the next call.
func (b *binding) unpack(packed []byte, isMarked bool) []change.Value {
	b.batch.Reset()
	b.layout.UnpackRow(b.source, &b.batch, packed)
	for column := range b.source {
		b.take(column)
	}
	for _, other := range b.others {
		b.row[other.place] = other.value
	}
	if b.form.deleted >= 0 {
		b.row[b.form.deleted] = change.Value{}
		if isMarked {
			b.row[b.form.deleted].Int = 1
		}
	}
	return b.row
}

// appendKey appends the index key for table.Entry's Key or From.
func (b *binding) appendKey(dst, packed []byte) []byte {
	if len(b.layout.Key) == 0 {
		return b.keys.appendKey(dst, &b.batch, b.unpack(packed, false))
	}
	b.batch.Reset()
	b.layout.UnpackKey(b.source, &b.batch, packed)
	for _, column := range b.layout.Key {
		b.take(column)
	}
	if b.form.shard >= 0 {
		for _, other := range b.others {
			b.row[other.place] = other.value
		}
	}
	return b.keys.appendKey(dst, &b.batch, b.row)
}

// fill gives the Missing values of the last unpacked row those of a stored one.
func (b *binding) fill(batch *change.Batch, stored []change.Value) {
	for i := range b.row {
		if b.row[i].State != change.Missing {
			continue
		}
		b.row[i] = stored[i]
		if stored[i].State == change.List {
			list, items := b.batch.NewList(len(batch.Items(&stored[i])))
			copy(items, batch.Items(&stored[i]))
			b.row[i] = list
		}
	}
}
