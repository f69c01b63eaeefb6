package database

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// cell says what one field of some Rows holds. Those from 0 up are the layout's columns.
type cell int

const (
	// hashCell is NULL for a row that is not found by its hash.
	hashCell cell = -1 - iota
	deletedCell
	rawCell
	oldHashCell
	// oldKeyCells is the first column of the key that a row moves from, and the others are below it.
	oldKeyCells
)

// rowReader gives a server the values of entries. It makes those NULL that their columns cannot hold.
type rowReader struct {
	*keyReader
	old     *keyReader
	entries []*table.Entry
	cells   []cell
	// readsRows is false if the cells are all of keys.
	readsRows bool
	isHashed  bool

	items change.Batch
	// given has a value for each cell. Where the cells begin with all columns in order, whole is the start of it.
	whole, given []change.Value
	raw          table.RawValues
	// unfit is the first entry with a value that does not fit, and unfitColumn that value's.
	unfit       *table.Entry
	unfitColumn string
}

func (r *rowReader) rows() Rows {
	r.given = make([]change.Value, len(r.cells))
	if r.beginsWithAllColumns() {
		r.whole = r.given[:len(r.fields)]
	} else {
		r.whole = make([]change.Value, len(r.fields))
	}
	fields := make([]Field, len(r.cells))
	for n, c := range r.cells {
		fields[n] = r.field(c)
	}
	return Rows{Fields: fields, Count: len(r.entries), At: r.at, Batch: &r.items, Shard: r.replica.shard()}
}

func (r *rowReader) beginsWithAllColumns() bool {
	for i := range r.fields {
		if i == len(r.cells) || r.cells[i] != cell(i) {
			return false
		}
	}
	return true
}

func (r *rowReader) field(c cell) Field {
	own := func(from change.Column) Field { return Field{Column: *r.table.Column(from.Name), From: from} }
	switch {
	case c >= 0:
		return r.fields[c]
	case c <= oldKeyCells:
		return r.fields[r.layout.Key[oldKeyCells-c]]
	case c == deletedCell:
		return own(deletedFrom)
	case c == rawCell:
		return own(rawFrom)
	}
	return own(hashFrom)
}

func (r *rowReader) at(i int) []change.Value {
	e := r.entries[i]
	r.items.Reset()
	if r.readsRows {
		r.layout.UnpackRow(r.whole, &r.items, e.Row)
	} else {
		r.layout.UnpackKey(r.whole, &r.items, e.Key)
	}
	for n, c := range r.cells {
		if c < 0 {
			r.given[n] = r.ownValue(e, c)
			continue
		}
		if int(c) == r.shard {
			r.given[n] = change.Value{Bytes: r.shardText}
			continue
		}
		v := &r.whole[c]
		if !r.isSureToFit(int(c), v) && !r.fits[c](&r.items, v) {
			r.setAside(e, c)
		}
		if v != &r.given[n] {
			r.given[n] = *v
		}
	}
	r.raw.Take() // it is left if there is no cell for it
	return r.given
}

func (r *rowReader) setAside(e *table.Entry, c cell) {
	r.raw.Add(r.fields[c].Name, r.fields[c].From.Type, &r.items, &r.whole[c])
	r.whole[c] = null
	if r.unfit == nil {
		r.unfit, r.unfitColumn = e, r.fields[c].Name
	}
}

func (r *rowReader) ownValue(e *table.Entry, c cell) change.Value {
	switch {
	case c == rawCell:
		return r.raw.Take()
	case c == deletedCell && e.IsDeleted:
		return change.Value{Int: 1}
	case c == deletedCell:
		return change.Value{}
	case c == hashCell && r.isHashed:
		return r.hash(e.Key)
	case c == hashCell:
		return null
	case c == oldHashCell:
		return r.old.hash(e.From)
	}
	// Rows.Batch must hold the items, should the key have an array.
	r.layout.UnpackKey(r.old.row, &r.items, e.From)
	return r.old.row[r.layout.Key[oldKeyCells-c]]
}

// describeUnfit names the first value that did not fit, for a failure that may come of its being NULL.
func (r *rowReader) describeUnfit() string {
	text := []byte("the column " + r.unfitColumn + " cannot hold the value of a row")
	if len(r.layout.Key) == 0 {
		return string(text)
	}
	r.unpack(r.unfit.Key)
	text = append(text, " with the key"...)
	for n, i := range r.layout.Key {
		text = append(text, ' ')
		if r.key[n].State != change.Null {
			text = table.AppendText(text, r.layout.Columns[i].Type, &r.batch, &r.key[n])
		}
	}
	const longest = 300
	return printable.Text(string(text[:min(len(text), longest)]))
}
