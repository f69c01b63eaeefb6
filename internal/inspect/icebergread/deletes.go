package icebergread

import (
	"context"
	"errors"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

// deleteColumns are those of a file of position deletes, with the IDs that the specification gives them.
func deleteColumns() []change.Column {
	return []change.Column{
		{ID: 2147483546, Name: "file_path", Type: change.Type{Kind: change.Text}},
		{ID: 2147483545, Name: "pos", Type: change.Type{Kind: change.Int, Precision: 64}},
	}
}

// readDeletes returns the positions of deleted rows, by the paths of their files. They take about a bit for each row.
func readDeletes(ctx context.Context, table *catalog.Table, files []catalog.File) (map[string]*roaring.Bitmap, error) {
	data := map[string]catalog.File{}
	deleted := map[string]*roaring.Bitmap{}
	for _, file := range files {
		if file.Content == catalog.EqualityDeletes {
			return nil, errors.New("another program has written equality deletes, which verify does not read")
		}
		if file.Content == catalog.Data {
			data[file.Path] = file
			deleted[file.Path] = roaring.New()
		}
	}
	for _, file := range files {
		if file.Content != catalog.PositionDeletes {
			continue
		}
		err := readFile(ctx, table, file, deleteColumns(), func(batch *change.Batch) error {
			for _, c := range batch.Changes {
				path, position := c.Row[0], c.Row[1]
				if path.State != change.Present || position.State != change.Present {
					return errors.New("a delete lacks its file or its position")
				}
				target, isLive := data[string(path.Bytes)]
				if isLive && appliesTo(file, target) && position.Int >= 0 && position.Int <= math.MaxUint32 {
					deleted[target.Path].Add(uint32(position.Int))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

// appliesTo is the specification's rule. An engine passes over any other delete.
func appliesTo(deletes, data catalog.File) bool {
	return data.Sequence <= deletes.Sequence && data.Partition == deletes.Partition
}

// without returns a take for all rows of one file, which hands on those that are not deleted.
func without(deleted *roaring.Bitmap, take func(*change.Batch) error) func(*change.Batch) error {
	var position int64
	return func(batch *change.Batch) error {
		kept := batch.Changes[:0]
		for _, c := range batch.Changes {
			if position > math.MaxUint32 || !deleted.Contains(uint32(position)) {
				kept = append(kept, c)
			}
			position++
		}
		batch.Changes = kept
		return take(batch)
	}
}
