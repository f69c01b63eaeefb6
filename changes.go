package plainrow

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/program/fill"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// Change is one change of a row, which is read into a T. All of it is the program's to keep.
type Change[T any] struct {
	// Op is change.Read, Create, Update, Delete or Truncate.
	Op change.Op
	// After is the new row. It is nil for a Delete and a Truncate.
	After *T
	// Before is the old row of an Update or a Delete. It is nil if the log lacks
	// a column that T needs, as PostgreSQL's does without REPLICA IDENTITY FULL.
	Before *T
	// Key has only the key's columns set. It is nil for a Truncate, in a table
	// with no key, and if T has a field for none of the key's columns.
	Key *T
	// Table is shared by the changes of one layout, so it must not be altered.
	Table *change.Table
	// Time is when the database made the change, and zero if that is not known.
	Time time.Time
	// Position is the record's source_position, and Seq its source_seq.
	Position string
	Seq      int64
	// Reread names the columns of After that the log left out, and that were read back by key.
	Reread []string
	// Details holds the source's own metadata, such as source_gtid, if Config.Meta is set.
	Details *Row
}

// askForOldRows also tells the queries, which were made before the program took the format's place.
func (r *prepared) askForOldRows() {
	r.options.Before = true
	for _, output := range r.pipeline.Outputs {
		if q, isQuery := output.Query.(*query.Query); isQuery {
			q.KeepBefore = true
		}
	}
}

// changeMaker copies the changes of one layout out of their batch.
type changeMaker struct {
	table               *change.Table
	rows, keys, details rowMaker
}

func (r *prepared) changeMaker(table *change.Table) changeMaker {
	c := &r.config
	// The program gets a table of its own, with which it cannot upset the pipeline.
	own, keys, details := *table, *table, *table
	own.Columns, own.Key, own.SourceName = slices.Clone(table.Columns), slices.Clone(table.Key), cmp.Or(c.Name, table.SourceName)
	keys.Columns, keys.Key = pickKey(table, table.Columns), nil
	details.Columns, details.Key = r.kind.details, nil
	m := changeMaker{table: &own, rows: newRowMaker(table, c), keys: newRowMaker(&keys, c)}
	if len(c.Meta) > 0 {
		m.details = newRowMaker(&details, c)
	}
	return m
}

// pickKey returns nil for a table with no key, and for a t record.
func pickKey[T any](table *change.Table, columns []T) (key []T) {
	for i := 0; i < len(table.Key) && len(columns) > 0; i++ {
		key = append(key, columns[table.Key[i]])
	}
	return key
}

func (m changeMaker) change(batch *change.Batch, c *change.Change) Change[Row] {
	made := Change[Row]{Op: c.Op, Table: m.table, Position: string(c.Origin.Position), Seq: c.Seq}
	if c.Origin.Millis != change.UnknownTime {
		made.Time = time.UnixMilli(c.Origin.Millis).UTC()
	}
	if m.details.layout != nil {
		made.Details = m.details.row(batch, c.Origin.Details)
	}
	if c.Op == change.Truncate {
		return made
	}
	row := m.rows.row(batch, c.Row)
	if c.Op == change.Delete {
		made.Before = row
	} else {
		made.Before, made.After = m.rows.row(batch, c.Before), row
	}
	made.Key = m.keys.row(batch, pickKey(m.rows.layout.Table, c.Row))
	for i := range c.Row {
		if c.Row[i].Reread {
			made.Reread = append(made.Reread, m.rows.layout.Table.Columns[i].Name)
		}
	}
	return made
}

// As reads a change's rows into structs. It suits a program that takes Rows, and has a struct for each table.
func As[T any](c Change[Row]) (typed Change[T], err error) {
	if same, isRow := any(&c).(*Change[T]); isRow {
		return *same, nil
	}
	if err := checkRowType[T](); err != nil {
		return typed, err
	}
	typed = Change[T]{Op: c.Op, Table: c.Table, Time: c.Time, Position: c.Position, Seq: c.Seq, Reread: c.Reread, Details: c.Details}
	if typed.After, err = newStruct[T](c.After, fill.Row.Struct); err != nil {
		return Change[T]{}, err
	}
	if c.Key != nil {
		typed.Key, err = newStruct[T](cmp.Or(c.After, c.Before), fill.Row.Key)
	}
	if errors.Is(err, fill.ErrNoKey) {
		err = nil
	}
	if err == nil {
		typed.Before, err = newStruct[T](c.Before, fill.Row.Struct)
		// The old row may be left out only if something else says which row has changed.
		if errors.Is(err, fill.ErrMissing) && (typed.Key != nil || c.After != nil) {
			err = nil
		}
	}
	if err != nil {
		return Change[T]{}, err
	}
	return typed, nil
}

func newStruct[T any](row *Row, set func(fill.Row, reflect.Value) error) (*T, error) {
	if row == nil {
		return nil, nil
	}
	value := new(T)
	if err := set(row.cells, reflect.ValueOf(value).Elem()); err != nil {
		return nil, err
	}
	return value, nil
}

func checkRowType[T any]() error {
	if t := reflect.TypeFor[T](); t.Kind() != reflect.Struct {
		return fmt.Errorf("a row is read into a struct or a plainrow.Row, not %s", t)
	}
	return nil
}
