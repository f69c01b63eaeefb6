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
	if before != nil && slices.Equal(before.Key, after.Key) && reflect.DeepEqual(before.Columns, after.Columns) {
		return nil
	}
	return output.Alter(ctx, change.SchemaChange{Before: before, After: after})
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
