package manifest

import (
	"context"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

func TestAnEmptyValueIsABound(t *testing.T) {
	for _, kind := range []iceberg.Type{iceberg.StringType{}, iceberg.BinaryType{}} {
		schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "a", Type: kind})
		table, err := metadata.New(schema, []metadata.SpecField{{SourceID: 1, Transform: "identity"}}, nil)
		must(t, err)
		layout, err := NewLayout(table, 0)
		must(t, err)
		save := func(context.Context, []byte) (string, error) { return "manifest", nil }
		writer := Writer{Layout: layout, SnapshotID: 1, Save: save}
		file, err := layout.NewFile(iceberg.EntryContentData, "file", FormatValues([]any{""}), 1, 1)
		must(t, err)
		must(t, writer.Add(t.Context(), file.Build()))
		manifests, err := writer.Finish(t.Context())
		must(t, err)

		for id := range int64(2) { // the second list carries the manifest over
			list, err := EncodeList(&metadata.Snapshot{ID: id + 1, Sequence: id + 1}, manifests)
			must(t, err)
			manifests, err = decodeList(list)
			must(t, err)
			if got := manifests[0].Partitions()[0]; got.ContainsNull || got.LowerBound == nil || got.UpperBound == nil {
				t.Errorf("list %d has %+v for an empty %s", id+1, got, kind)
			}
		}
	}
}
