package datafile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// Deletes has the positions of deleted rows, by the paths of their files.
type Deletes map[string]*roaring.Bitmap

// The columns of a file of position deletes.
const (
	pathColumn = iota
	positionColumn
)

// deleteFields have the IDs that Iceberg reserves for them.
func deleteFields() []Field {
	long := change.Type{Kind: change.Int, Precision: 64}
	return []Field{
		pathColumn:     {ID: 2147483546, Name: "file_path", Required: true, Type: change.Type{Kind: change.Text}},
		positionColumn: {ID: 2147483545, Name: "pos", Required: true, Type: long},
	}
}

// WriteDeletes makes a durable file of position deletes, of which there is at least one.
func WriteDeletes(
	ctx context.Context, table *catalog.Table, partition catalog.Partition, deletes Deletes,
) (catalog.File, error) {
	paths := deletes.paths()
	if len(paths) == 0 {
		return catalog.File{}, errors.New("a file of deletes must have a row")
	}
	writer, err := create(table, ".deletes.parquet", deleteFields(), partition)
	if err != nil {
		return catalog.File{}, err
	}
	defer writer.Abort()
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return catalog.File{}, err
		}
		if err := writePositions(writer, path, deletes[path]); err != nil {
			return catalog.File{}, err
		}
	}
	file, err := writer.Finish(ctx)
	if err != nil {
		return catalog.File{}, err
	}
	file.Content = catalog.PositionDeletes
	// With whole paths as bounds, an engine reads this file only for the files that it may concern.
	file.Columns[pathColumn].Lower = []byte(paths[0])
	file.Columns[pathColumn].Upper = []byte(paths[len(paths)-1])
	return file, nil
}

// paths returns those that have a position, in order.
func (d Deletes) paths() []string {
	var paths []string
	for path, positions := range d {
		if positions != nil && !positions.IsEmpty() {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func writePositions(writer *Writer, path string, positions *roaring.Bitmap) error {
	var batch change.Batch
	row := []change.Value{pathColumn: {Bytes: []byte(path)}, positionColumn: {}}
	for iterator := positions.Iterator(); iterator.HasNext(); {
		row[positionColumn].Int = int64(iterator.Next())
		if err := writer.Write(&batch, row); err != nil {
			return err
		}
	}
	return nil
}

// ReadDeletes reads a file of position deletes that any program may have written.
func ReadDeletes(ctx context.Context, table *catalog.Table, file catalog.File) (Deletes, error) {
	reader, err := Open(ctx, table, file, deleteFields())
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	deletes, err := readPositions(reader)
	if err != nil {
		return nil, fmt.Errorf("cannot read the deletes in %s: %w", file.Path, err)
	}
	return deletes, nil
}

func readPositions(reader *Reader) (Deletes, error) {
	var (
		batch     change.Batch
		lastPath  string
		positions *roaring.Bitmap
	)
	deletes := Deletes{}
	row := make([]change.Value, 2)
	path, position := &row[pathColumn], &row[positionColumn]
	for n := range reader.Rows() {
		if err := reader.Read(n, &batch, row); err != nil {
			return nil, err
		}
		if path.State != change.Present || position.State != change.Present {
			return nil, errors.New("a row has no path or no position")
		}
		if position.Int < 0 || position.Int > math.MaxUint32 {
			return nil, fmt.Errorf("the position %d is outside of 0 to %d", position.Int, uint32(math.MaxUint32))
		}
		if positions == nil || string(path.Bytes) != lastPath {
			lastPath = string(path.Bytes)
			if deletes[lastPath] == nil {
				deletes[lastPath] = roaring.New()
			}
			positions = deletes[lastPath]
		}
		positions.Add(uint32(position.Int))
	}
	return deletes, nil
}
