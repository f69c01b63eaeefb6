// Package fill puts the model's values into a program's own Go types, exactly or not at all.
package fill

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// Layout is what the rows of one table layout share.
type Layout struct {
	Table *change.Table
	Style jsonvalue.Style
	// structs maps a reflect.Type to its []field.
	structs sync.Map
}

// Row is values that borrow from no batch. It never changes, and all that is filled from it is a copy.
type Row struct {
	*Layout
	Values []change.Value
	// Lists holds the items of arrays, and is nil if there are none.
	Lists *change.Batch
}

// Copy takes values out of their batch.
func (l *Layout) Copy(batch *change.Batch, values []change.Value) Row {
	size := 0
	for i := range values {
		if hasBytes(&l.Table.Columns[i].Type, &values[i]) {
			size += len(values[i].Bytes)
		}
	}
	c := copier{from: batch, bytes: make([]byte, 0, size)}
	row := Row{Layout: l, Values: make([]change.Value, len(values))}
	for i := range values {
		row.Values[i] = c.copy(&l.Table.Columns[i].Type, values[i])
	}
	row.Lists = c.lists
	return row
}

func hasBytes(t *change.Type, v *change.Value) bool {
	return v.State == change.Raw || v.State == change.Present && t.Kind >= change.Decimal && t.Kind <= change.JSON
}

type copier struct {
	from, lists *change.Batch
	bytes       []byte
}

func (c *copier) copy(t *change.Type, v change.Value) change.Value {
	content := v.Bytes
	v.Bytes = nil
	if hasBytes(t, &v) {
		c.bytes = append(c.bytes, content...)
		v.Bytes = c.bytes[len(c.bytes)-len(content):]
	}
	if v.State != change.List {
		return v
	}
	if c.lists == nil {
		c.lists = new(change.Batch)
	}
	items := c.from.Items(&v)
	list, _ := c.lists.NewList(len(items))
	for i, item := range items {
		item = c.copy(itemType(t, &item), item) // a nested list moves the room for the items
		c.lists.Items(&list)[i] = item
	}
	list.Reread = v.Reread
	return list
}

func itemType(array *change.Type, item *change.Value) *change.Type {
	if item.State == change.List {
		return array
	}
	return array.Element
}

// Find returns the column of this name, else the only one that differs in letter case and underscores, else -1.
func (l *Layout) Find(name string) (int, error) {
	columns := l.Table.Columns
	if i := slices.IndexFunc(columns, func(c change.Column) bool { return c.Name == name }); i >= 0 {
		return i, nil
	}
	found := -1
	bare := strings.ReplaceAll(name, "_", "")
	for i, c := range columns {
		if !strings.EqualFold(strings.ReplaceAll(c.Name, "_", ""), bare) {
			continue
		}
		if found >= 0 {
			return -1, fmt.Errorf("%s may be %s or %s in %s; give the exact name",
				name, columns[found].Name, c.Name, l.Table)
		}
		found = i
	}
	return found, nil
}

// Column sets what target points to from one column.
func (r Row) Column(i int, target any) error {
	into := reflect.ValueOf(target).Elem()
	if err := setterOf(into.Type())(into, r.cell(i)); err != nil {
		return r.misfit(i, "a value of type "+into.Type().String(), err)
	}
	return nil
}

// cell takes -1 for a column that the table lacks.
func (r Row) cell(i int) cell {
	if i < 0 {
		return cell{Value: change.Value{State: change.Missing}}
	}
	column := &r.Table.Columns[i]
	c := cell{Value: r.Values[i], Type: &column.Type, style: &r.Style, lists: r.Lists, mayBeFlag: column.MaybeFlag}
	if c.Form == change.Untyped && c.State == change.Present {
		c.inferType()
	}
	return c
}

func (r Row) misfit(i int, place string, cause error) error {
	return fmt.Errorf("column %s of %s does not fit %s: %w", r.Table.Columns[i].Name, r.Table, place, cause)
}

// Hash adds the values in a form that stays the same when a column is widened.
func (r Row) Hash(into *maphash.Hash) {
	for i := range r.Values {
		switch c := r.cell(i).unflagged(); {
		case c.absence() != nil:
			maphash.WriteComparable(into, string(c.Bytes))
		case c.Kind == change.Bool || c.Kind == change.Int || c.Kind == change.Uint:
			maphash.WriteComparable(into, strconv.FormatInt(c.Int, 10))
		case c.isMoment():
			maphash.WriteComparable(into, c.moment().UnixMicro())
		case c.Kind == change.Decimal && bytes.ContainsRune(c.Bytes, '.'):
			maphash.WriteComparable(into, strings.TrimSuffix(strings.TrimRight(string(c.Bytes), "0"), "."))
		default:
			maphash.WriteComparable(into, string(c.text()))
		}
	}
}
