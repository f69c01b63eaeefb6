package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
)

// The properties of a ledger's table.
const (
	formatProperty = "plainrow.ledger.format"
	ownerProperty  = "plainrow.ledger.owner"
	// aliveProperty holds a sign. See presence.
	aliveProperty = "plainrow.ledger.alive"
)

// format is the only one so far.
const format = "1"

func ownerOf(table *catalog.Table) string { return table.Properties[ownerProperty] }

func newSchema() *iceberg.Schema {
	return iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "name", Type: iceberg.StringType{}, Required: true},
		iceberg.NestedField{ID: 2, Name: "data", Type: iceberg.BinaryType{}, Required: true},
	)
}

// fieldsOf returns name and data, with the IDs that the catalog has given them.
func fieldsOf(table *catalog.Table) ([]datafile.Field, error) {
	var fields []datafile.Field
	for _, wanted := range newSchema().Fields() {
		column, found := table.Schema.FindFieldByName(wanted.Name)
		if !found || !column.Type.Equals(wanted.Type) {
			return nil, fmt.Errorf("another program has changed its column %s", wanted.Name)
		}
		field, err := datafile.FieldOf(column)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// load returns nil if there is no ledger.
func (l *Ledger) load(ctx context.Context) (*catalog.Table, error) {
	table, err := l.lake.Load(ctx, l.name)
	if err != nil || table == nil {
		return nil, err
	}
	switch found := table.Properties[formatProperty]; found {
	case format:
		return table, nil
	case "":
		return nil, fmt.Errorf("the table %s holds no state of plainrow; remove it, or use another --name", l.name)
	default:
		return nil, fmt.Errorf("%s has the lake ledger format %s, and this plainrow knows only format %s; "+
			"use a newer plainrow", l.name, found, format)
	}
}

// read returns the latest version, which is nil if there is no ledger, and its entries.
// It starts again if the owner has expired that version meanwhile.
func (l *Ledger) read(ctx context.Context) (table *catalog.Table, entries Entries, err error) {
	err = retryOn(ctx, fs.ErrNotExist, func() error {
		entries = Entries{}
		table, err = l.load(ctx)
		if err != nil || table == nil {
			return err
		}
		if err := readEntries(ctx, table, entries); err != nil {
			return fmt.Errorf("cannot read the state in %s: %w", l.name, err)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	return table, entries, nil
}

func readEntries(ctx context.Context, table *catalog.Table, into Entries) error {
	files, err := table.Files(ctx)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.Content != catalog.Data {
			return errors.New("another program has deleted rows of it")
		}
		if err := readFile(ctx, table, file, into); err != nil {
			return err
		}
	}
	return nil
}

func readFile(ctx context.Context, table *catalog.Table, file catalog.File, into Entries) error {
	fields, err := fieldsOf(table)
	if err != nil {
		return err
	}
	reader, err := datafile.Open(ctx, table, file, fields)
	if err != nil {
		return err
	}
	defer reader.Close()
	var batch change.Batch
	row := make([]change.Value, len(fields))
	name, data := &row[0], &row[1]
	for position := range file.Rows {
		if err := reader.Read(position, &batch, row); err != nil {
			return err
		}
		_, isRepeated := into[string(name.Bytes)]
		if isRepeated || name.State != change.Present || data.State != change.Present {
			return errors.New("another program has changed its rows")
		}
		into[string(name.Bytes)] = append([]byte{}, data.Bytes...)
	}
	return nil
}

// writeEntries makes one file, or none if there are no entries.
func writeEntries(ctx context.Context, table *catalog.Table, entries Entries) ([]catalog.File, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	fields, err := fieldsOf(table)
	if err != nil {
		return nil, err
	}
	writer, err := datafile.Create(table, fields, catalog.NewPartition(table.SpecID, nil))
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	var batch change.Batch
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := writer.Write(&batch, []change.Value{{Bytes: []byte(name)}, {Bytes: entries[name]}}); err != nil {
			return nil, err
		}
	}
	file, err := writer.Finish(ctx)
	if err != nil {
		return nil, err
	}
	return []catalog.File{file}, nil
}
