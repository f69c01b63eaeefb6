package pipeline

import (
	"context"
	"reflect"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
)

// alter tells an output of a layout that differs from the one that it holds.
//
// Schema changes are derived here, from the layouts that the output sees. So every source has them,
// and they show nothing that a mask or a query has taken away.
func alter(ctx context.Context, output sink.Alterer, after *change.Table) error {
	before := output.Layout(after.String())
	if after.Varies || before != nil && before.Varies {
		after = widen(before, after)
	}
	if before != nil && isSameLayout(before, after) {
		return nil
	}
	return output.Alter(ctx, change.SchemaChange{Before: before, After: after})
}

func isSameLayout(a, b *change.Table) bool {
	return a.Varies == b.Varies && slices.Equal(a.Key, b.Key) && reflect.DeepEqual(a.Columns, b.Columns)
}

// widen returns a layout for the rows of both. held is nil for a new table.
func widen(held, next *change.Table) *change.Table {
	union := *next
	union.Varies = true
	union.Columns, union.Key = nil, nil
	if held != nil {
		union.Columns = slices.Clone(held.Columns)
	}
	indexOf := func(name string) int {
		return slices.IndexFunc(union.Columns, func(c change.Column) bool { return c.Name == name })
	}
	for _, column := range next.Columns {
		if indexOf(column.Name) < 0 {
			column.ID = 0 // it must not pass for a held column under a new name
			union.Columns = append(union.Columns, column)
		}
	}
	for _, i := range next.Key {
		union.Key = append(union.Key, indexOf(next.Columns[i].Name))
	}
	for i := range union.Columns {
		if !slices.Contains(union.Key, i) {
			union.Columns[i].NotNull = false
		}
	}
	return &union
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
