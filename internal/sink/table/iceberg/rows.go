package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// rowForm says which fields a row in memory has. Its values have the fields' types, or are Raw.
// Only in a file do raw values have a field of their own.
type rowForm struct {
	schema *schema.Table
	fields []datafile.Field
	// places has that of each field, by its ID. shard and deleted are places too, or -1.
	places         map[int]int
	shard, deleted int
}

func newRowForm(t *schema.Table, fields []datafile.Field) *rowForm {
	form := &rowForm{schema: t, fields: fields, places: map[int]int{}}
	for place, field := range fields {
		form.places[field.ID] = place
	}
	shardID := shardField(t)
	form.shard = slices.IndexFunc(fields, func(f datafile.Field) bool { return f.ID == shardID })
	form.deleted = slices.IndexFunc(fields, func(f datafile.Field) bool { return f.ID == t.DeletedID })
	return form
}

// wholeForm has the fields of the table's schema, and then those that others have added.
func (t *liveTable) wholeForm() *rowForm {
	return newRowForm(t.schema, append(fileFields(t.schema.Fields), t.users...))
}

// shardField returns 0 unless the table is merged.
func shardField(t *schema.Table) int {
	for _, replica := range t.Replicas {
		if replica.Shard() != "" {
			return replica.ColumnFrom(change.ShardColumn).Field
		}
	}
	return 0
}

func (f *rowForm) shardOf(row []change.Value) []byte {
	if f.shard < 0 || row[f.shard].State != change.Present {
		return nil
	}
	return row[f.shard].Bytes
}

func (f *rowForm) isMarked(row []change.Value) bool {
	return f.deleted >= 0 && row[f.deleted].State == change.Present && row[f.deleted].Int == 1
}

// inFiles lists the fields as a file has them.
func (f *rowForm) inFiles() []datafile.Field {
	if f.schema.RawID == 0 {
		return f.fields
	}
	return slices.Concat(f.fields, fileFields([]schema.Field{rawField(f.schema.RawID)}))
}

// visitRow is lent a row, and may change it.
type visitRow func(at index.Location, batch *change.Batch, row []change.Value) error

// readRows reads rows of finished files, in the order of their locations.
func readRows(ctx context.Context, remote *catalog.Table, rows selection, form *rowForm, visit visitRow) error {
	for _, file := range slices.SortedFunc(maps.Keys(rows), compareFiles) {
		if err := readFile(ctx, remote, file, rows[file], form, visit); err != nil {
			return err
		}
	}
	return nil
}

func readFile(
	ctx context.Context, remote *catalog.Table,
	file *dataFile, positions *roaring.Bitmap, form *rowForm, visit visitRow,
) error {
	if positions.IsEmpty() {
		return nil
	}
	fields := form.inFiles()
	reader, err := datafile.Open(ctx, remote, file.File, fields)
	if err != nil {
		return err
	}
	defer reader.Close()

	var batch change.Batch
	stored := make([]change.Value, len(fields))
	row := stored[:len(form.fields)]
	for count, next := 0, positions.Iterator(); next.HasNext(); count++ {
		if count%4096 == 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			grace.Renew(ctx)
		}
		position := next.Next()
		batch.Reset()
		if err := reader.Read(int64(position), &batch, stored); err != nil {
			return fmt.Errorf("cannot read %s: %w", file.Path, err)
		}
		if len(stored) > len(row) && stored[len(row)].State == change.Present {
			if err := form.unfoldRaw(row, stored[len(row)].Bytes); err != nil {
				return fmt.Errorf("cannot read the raw values of a row in %s: %w", file.Path, err)
			}
		}
		if err := visit(index.Location{File: file.number, Row: position}, &batch, row); err != nil {
			return err
		}
	}
	return nil
}

// unfoldRaw puts raw values back in their places.
func (f *rowForm) unfoldRaw(row []change.Value, document []byte) error {
	var texts map[string]string
	if err := json.Unmarshal(document, &texts); err != nil {
		return err
	}
	for place, field := range f.fields {
		if text, isRaw := texts[field.Name]; isRaw {
			row[place] = change.Value{State: change.Raw, Bytes: []byte(text)}
		}
	}
	return nil
}
