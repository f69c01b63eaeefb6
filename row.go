package plainrow

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink/program/fill"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Row is a row of any table. It never changes, and may be kept and shared.
type Row struct {
	cells   fill.Row
	encoder func() (format.Encoder, error)
}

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
	if row == nil || row.cells.Layout == nil {
		return value, fmt.Errorf("there is no row to take %s from; a delete has no After, and a truncate no row at all", column)
	}
	i, err := row.cells.Find(column)
	if err == nil && i < 0 && !fill.KeepsState(reflect.TypeFor[T]()) {
		err = fmt.Errorf("%s has no column %s", row.cells.Table, column)
	} else if err == nil {
		err = row.cells.Column(i, &value)
	}
	return value, err
}

// All gives each column's name and value, in the table's order. A V is a bool, int64, uint64,
// float32, float64, json.Number, string, []byte, json.RawMessage, time.Time, time.Duration or []any.
func (r Row) All() iter.Seq2[string, Value[any]] {
	return func(yield func(string, Value[any]) bool) {
		for i := range r.cells.Values {
			var value Value[any]
			_ = r.cells.Column(i, &value) // it holds everything
			if !yield(r.cells.Table.Columns[i].Name, value) {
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
	if r == nil || r.cells.Layout == nil {
		return errors.New("there is no row to scan; a delete has no After, and a truncate no row at all")
	}
	return r.cells.Struct(into.Elem())
}

// MarshalJSON spells the row as the flat record does, without the metadata.
func (r Row) MarshalJSON() ([]byte, error) {
	if r.encoder == nil {
		return []byte("null"), nil
	}
	encoder, err := r.encoder()
	if err != nil {
		return nil, err
	}
	var records record.Set
	err = encoder.Encode(&records, r.cells.Lists, []change.Change{{Op: change.Read, Row: r.cells.Values}})
	return bytes.TrimSpace(records.Data), err
}

// rowMaker makes the rows of one layout.
type rowMaker struct {
	layout  *fill.Layout
	encoder func() (format.Encoder, error)
}

func newRowMaker(table *change.Table, c *Config) rowMaker {
	layout := &fill.Layout{Table: table, Style: jsonvalue.Style{Decimals: decimal.Form(c.Decimals), HexBinary: c.Binary == "hex"}}
	return rowMaker{layout, sync.OnceValues(func() (format.Encoder, error) {
		names := new(decisions.Store)
		err := names.Load(nil)
		bare, problem := fields.New(fields.Options{Meta: []string{"none"}, MetaPrefix: c.MetaPrefix, Log: c.Log}, names)
		if err := errors.Join(err, problem); err != nil {
			return nil, err
		}
		return fields.Format{Record: bare, Encoding: flat.Encoding{Style: layout.Style, OmitNulls: c.OmitNulls}}.Encoder(layout.Table)
	})}
}

func (m rowMaker) row(batch *change.Batch, values []change.Value) *Row {
	if values == nil {
		return nil
	}
	return &Row{m.layout.Copy(batch, values), m.encoder}
}
