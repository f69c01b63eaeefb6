package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/manifest"
)

// Content is the kind of a file.
type Content int

// The kinds, with Iceberg's numbers.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// NewSpec stands for the ID that Change.Spec will get.
const NewSpec = -1

// Partition can be compared, and stored as JSON.
type Partition struct {
	Spec   int    `json:"spec"`
	Values string `json:"values,omitempty"`
}

// NewPartition takes the result of each transform, or nil for NULL. A file that is listed has the same Values as
// the one that was added, also after its source column has become wider.
func NewPartition(spec int, values []iceberg.Literal) Partition {
	plain := make([]any, len(values))
	for i, value := range values {
		plain[i] = value
	}
	return Partition{Spec: spec, Values: manifest.FormatValues(plain)}
}

// File is a file of rows or of deletes. Its JSON is stored.
type File struct {
	Content   Content   `json:"content,omitempty"`
	Path      string    `json:"path"`
	Size      int64     `json:"size"`
	Rows      int64     `json:"rows"`
	Partition Partition `json:"partition"`

	// These are only for a file that is added.
	Columns   []ColumnMetrics `json:"columns,omitempty"`
	RowGroups []int64         `json:"row_groups,omitempty"`

	// Sequence is the data sequence number, and only for a file that is listed.
	Sequence int64 `json:"-"`
}

// ColumnMetrics has its bounds in Iceberg's binary form, or nil.
type ColumnMetrics struct {
	ID     int   `json:"id"`
	Size   int64 `json:"size"`
	Values int64 `json:"values"`
	Nulls  int64 `json:"nulls"`
	// NaNs is nil but for floats.
	NaNs  *int64 `json:"nans,omitempty"`
	Lower []byte `json:"lower"`
	Upper []byte `json:"upper"`
}

// Files lists those of the current snapshot. It refuses files that are not Parquet.
func (t *Table) Files(ctx context.Context) ([]File, error) {
	manifests, err := manifest.List(ctx, t.store, t.current())
	if err != nil {
		return nil, fmt.Errorf("cannot list the files of the Iceberg table %s: %w", t.Name, err)
	}
	var files []File
	for _, listed := range manifests {
		if files, err = t.appendFiles(ctx, files, listed); err != nil {
			return nil, fmt.Errorf("cannot list the files of the Iceberg table %s: %w", t.Name, err)
		}
	}
	return files, nil
}

func (t *Table) appendFiles(ctx context.Context, files []File, listed iceberg.ManifestFile) ([]File, error) {
	if !manifest.HasLiveFiles(listed) {
		return files, nil
	}
	spec, err := t.version.Spec(int(listed.PartitionSpecID()))
	if err != nil {
		return nil, err
	}
	content, err := manifest.Read(ctx, t.store, listed)
	if err != nil {
		return nil, err
	}
	err = content.Live(func(entry iceberg.ManifestEntry) error {
		file := entry.DataFile()
		if !strings.EqualFold(string(file.FileFormat()), string(iceberg.ParquetFile)) {
			return fmt.Errorf("%s is in the format %s, and plainrow reads only Parquet; "+
				"have the program that wrote it rewrite it as Parquet", file.FilePath(), file.FileFormat())
		}
		if entry.SequenceNum() < 0 {
			return fmt.Errorf("%s has no sequence number for %s", listed.FilePath(), file.FilePath())
		}
		values, err := manifest.Values(file, spec)
		files = append(files, File{
			Content:   Content(file.ContentType()),
			Path:      file.FilePath(),
			Size:      file.FileSizeBytes(),
			Rows:      file.Count(),
			Partition: Partition{Spec: spec.ID, Values: values},
			Sequence:  entry.SequenceNum(),
		})
		return err
	})
	return files, err
}

// entry describes a file that is added, for a manifest.
func (f File) entry(layout *manifest.Layout) (iceberg.DataFile, error) {
	if f.Content != Data && f.Content != PositionDeletes {
		return nil, fmt.Errorf("%s has neither rows nor position deletes", f.Path)
	}
	entry, err := layout.NewFile(iceberg.ManifestEntryContent(f.Content), f.Path, f.Partition.Values, f.Rows, f.Size)
	if err != nil {
		return nil, err
	}
	if len(f.RowGroups) > 0 {
		entry.SplitOffsets(f.RowGroups)
	}
	sizes, values, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for _, column := range f.Columns {
		sizes[column.ID] = column.Size
		values[column.ID] = column.Values
		nulls[column.ID] = column.Nulls
		if column.NaNs != nil {
			nans[column.ID] = *column.NaNs
		}
		if column.Lower != nil {
			lower[column.ID] = column.Lower
		}
		if column.Upper != nil {
			upper[column.ID] = column.Upper
		}
	}
	entry.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(nans)
	return entry.LowerBoundValues(lower).UpperBoundValues(upper).Build(), nil
}
