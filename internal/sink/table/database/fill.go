package database

import (
	"context"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// fill is a value for one column in all rows of a replica.
type fill struct {
	column replicaColumn
	value  change.Value
}

var null = change.Value{State: change.Null}

func (d *definer) fill(ctx context.Context, r *replica, fills []fill) error {
	if fills == nil {
		return nil
	}
	var raw table.RawValues
	table, err := d.open(ctx, r.Name)
	if err != nil {
		return err
	}
	var fields []Field
	var values []change.Value
	batch := new(change.Batch)
	for _, f := range fills {
		field := Field{Column: *table.Column(f.column.Name), From: f.column.From, System: r.Layout.System}
		fits, err := fitOf(d.conn(), field)
		if err != nil {
			return err
		}
		if f.value.State != change.Null && !fits(batch, &f.value) {
			raw.Add(field.Name, field.From.Type, batch, &f.value)
			f.value = null
		}
		fields = append(fields, field)
		values = append(values, f.value)
	}

	column := table.Column(RawColumn)
	if column == nil && !raw.IsEmpty() {
		return d.addRawColumn(ctx, table)
	}
	if column != nil {
		fields = append(fields, Field{Column: *column, From: rawFrom})
		values = append(values, raw.Take())
	}
	row := Rows{Fields: fields, Count: 1, At: func(int) []change.Value { return values }, Batch: batch}
	return d.change().Fill(ctx, table, r.shard(), row)
}

// addRawColumn has the step begun again.
func (d *definer) addRawColumn(ctx context.Context, table *Table) error {
	if !d.allowsEarlyDDL() {
		return d.allowLateDDL(ctx)
	}
	if err := d.transaction.alter(ctx, table, Alteration{Add: []Column{{Name: RawColumn}}}); err != nil {
		return err
	}
	return errAgain
}
