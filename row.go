package plainrow

import (
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/program"
	"github.com/plainrow/plainrow/internal/sink/program/fill"
)

// Row is a row of any table. It never changes, and may be kept and shared.
type Row program.Row

func (r *Row) values() fill.Row { return (*program.Row)(r).Cells() }

// Value takes a column in every state, where a plain T would be an error.
type Value[T any] struct {
	// V is set if State is change.Present.
	V T
	// State is change.Present, Null, Raw or Missing.
	State change.State
	// Raw is the database's own text for a value that the column's type cannot hold, such as a zero date.
	Raw string
}

// Get returns one column as a T, by the rules for a struct's field.
func Get[T any](row *Row, column string) (value T, err error) {
	cells := row.values()
	if cells.Layout == nil {
		return value, fmt.Errorf("there is no row to take %s from; "+
			"a delete has no After, and a truncate no row at all", column)
	}
	i, err := cells.Find(column)
	if err != nil {
		return value, err
	}
	if i < 0 && !fill.KeepsState(reflect.TypeFor[T]()) {
		return value, fmt.Errorf("%s has no column %s", cells.Table, column)
	}
	err = cells.Column(i, &value)
	return value, err
}

// All gives each column's name and value, in the table's order. A V is a bool, int64, uint64,
// float32, float64, json.Number, string, []byte, json.RawMessage, time.Time, time.Duration or []any.
func (r Row) All() iter.Seq2[string, Value[any]] {
	return func(yield func(string, Value[any]) bool) {
		cells := r.values()
		for i := range cells.Values {
			var value Value[any]
			_ = cells.Column(i, &value) // it holds everything
			if !yield(cells.Table.Columns[i].Name, value) {
				return
			}
		}
	}
}

// Scan fills the struct that target points to.
func (r *Row) Scan(target any) error {
	into := reflect.ValueOf(target)
	if into.Kind() != reflect.Pointer || into.Elem().Kind() != reflect.Struct {
		return fmt.Errorf("a row fills a pointer to a struct, not %T", target)
	}
	cells := r.values()
	if cells.Layout == nil {
		return errors.New("there is no row to scan; a delete has no After, and a truncate no row at all")
	}
	return cells.Struct(into.Elem())
}

// MarshalJSON spells the row as the flat record does, without the metadata.
func (r Row) MarshalJSON() ([]byte, error) { return (*program.Row)(&r).JSON() }
