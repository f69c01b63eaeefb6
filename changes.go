package plainrow

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/program"
	"github.com/plainrow/plainrow/internal/sink/program/fill"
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
	// Table is shared by the changes of one layout, so it must not be altered. It has the source's name, and
	// Table.Destination gives that of Config.Routes. A Truncate with a Shard there voids only that shard's rows.
	Table *change.Table
	// Time is when the database made the change, and zero if that is not known.
	Time time.Time
	// Position is the record's source_position, and Seq its source_seq.
	Position string
	Seq      int64
	// TransactionRow and TransactionLast are the record's source_transaction_row and source_transaction_last.
	// The number is 0 unless Config.IncludeTransactions is set, and where the record has none.
	TransactionRow  int64
	TransactionLast bool
	// Reread names the columns of After that the log left out, and that were read back by key.
	Reread []string
	// Details holds the source's own metadata, such as source_gtid, if Config.Meta is set.
	Details *Row
}

func publicChange(c program.Change) Change[Row] {
	return Change[Row]{
		Op:       c.Op,
		After:    (*Row)(c.After),
		Before:   (*Row)(c.Before),
		Key:      (*Row)(c.Key),
		Table:    c.Table,
		Time:     c.Time,
		Position: c.Position,
		Seq:      c.Seq,
		Reread:   c.Reread,
		Details:  (*Row)(c.Details),

		TransactionRow:  c.TransactionRow,
		TransactionLast: c.TransactionLast,
	}
}

// As reads a change's rows into structs. It suits a program that takes Rows, and has a struct for each table.
func As[T any](c Change[Row]) (typed Change[T], err error) {
	if same, isRow := any(&c).(*Change[T]); isRow {
		return *same, nil
	}
	if err := checkRowType[T](); err != nil {
		return typed, err
	}
	typed = Change[T]{
		Op: c.Op, Table: c.Table, Time: c.Time, Position: c.Position, Seq: c.Seq, Reread: c.Reread, Details: c.Details,
		TransactionRow: c.TransactionRow, TransactionLast: c.TransactionLast,
	}
	if typed.After, err = newStruct[T](c.After, fill.Row.Struct); err != nil {
		return Change[T]{}, err
	}
	if c.Key != nil {
		typed.Key, err = newStruct[T](cmp.Or(c.After, c.Before), fill.Row.Key)
		if err != nil && !errors.Is(err, fill.ErrNoKey) {
			return Change[T]{}, err
		}
	}
	typed.Before, err = newStruct[T](c.Before, fill.Row.Struct)
	// The old row may be left out only if something else says which row has changed.
	mayLackBefore := errors.Is(err, fill.ErrMissing) && (typed.Key != nil || c.After != nil)
	if err != nil && !mayLackBefore {
		return Change[T]{}, err
	}
	return typed, nil
}

func newStruct[T any](row *Row, set func(fill.Row, reflect.Value) error) (*T, error) {
	if row == nil {
		return nil, nil
	}
	value := new(T)
	if err := set(row.values(), reflect.ValueOf(value).Elem()); err != nil {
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
