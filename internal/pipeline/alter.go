package pipeline

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

// alter tells an output of a layout that differs from the one that it holds.
func (w *writer) alter(ctx context.Context, output sink.Alterer, layout *change.Table) error {
	held := output.Layout(layout.String())
	if held != nil && w.pipeline.ReadsEvents {
		if err := requireRowsStayFound(held, layout); err != nil {
			return err
		}
	}
	step := nextChange(held, layout)
	if isSameLayout(step, isSameInTable) {
		return nil
	}
	return output.Alter(ctx, step)
}

// requireRowsStayFound fails if a column by which rows are found has other values from now on.
// Later changes would then miss the rows that the output holds.
func requireRowsStayFound(held, next *change.Table) error {
	for i, column := range next.Columns {
		place := columnNamed(held, column.Name)
		if place < 0 || len(next.Key) > 0 && !slices.Contains(next.Key, i) {
			continue
		}
		old := held.Columns[place]
		cause := ""
		switch {
		case old.Masked != column.Masked:
			cause = "a mask"
		case isDecodedAnew(old.Type, column.Type) || isDecodedAnew(column.Type, old.Type):
			cause = "a type"
		default:
			continue
		}
		return fmt.Errorf("%s: rows are found by the column %s, and it has gained or lost %s, so changes would miss "+
			"the rows that were written; undo that, or convert all events again into new tables",
			next, column.Name, cause)
	}
	return nil
}

// isDecodedAnew reports whether a value of unknown type reads otherwise with a type, as a count of days does.
func isDecodedAnew(from, to change.Type) bool {
	encoded := []change.Kind{change.Decimal, change.Binary, change.Date, change.DateTime, change.Instant, change.Time}
	return from.Form == change.Untyped && slices.Contains(encoded, to.Kind)
}

// isSameInTable minds the ID too, since a later rename goes by it.
func isSameInTable(a, b change.Column) bool {
	a.Initial = b.Initial
	return reflect.DeepEqual(a, b)
}

// drop tells an output of those tables that are gone which it holds.
func drop(ctx context.Context, output sink.Alterer, tables []string) error {
	for _, table := range tables {
		before := output.Layout(table)
		if before == nil {
			continue
		}
		if err := output.Alter(ctx, change.SchemaChange{Before: before}); err != nil {
			return err
		}
	}
	return nil
}
