package manifest

import (
	"context"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FuzzDecode checks that a damaged manifest or list gives an error, and never fewer files.
func FuzzDecode(f *testing.F) {
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "a", Type: iceberg.DecimalTypeOf(9, 2)})
	table, err := metadata.New(schema, []metadata.SpecField{{SourceID: 1, Transform: "identity"}}, nil)
	must(f, err)
	layout, err := NewLayout(table, 0)
	must(f, err)
	writer := Writer{Layout: layout, SnapshotID: 1, Save: func(_ context.Context, data []byte) (string, error) {
		f.Add(data)
		f.Add(data[:len(data)-20])
		return "manifest", nil
	}}
	file, err := layout.NewFile(iceberg.EntryContentData, "file", "x01", 1, 1)
	must(f, err)
	must(f, writer.Add(f.Context(), file.Build()))
	written, err := writer.Finish(f.Context())
	must(f, err)
	list, err := EncodeList(&metadata.Snapshot{ID: 1, Sequence: 1}, written)
	must(f, err)
	f.Add(list)

	f.Fuzz(func(t *testing.T, data []byte) {
		if listed, err := decodeList(data); err == nil {
			ChooseMerges(listed)
		}
		count := 0
		err := Manifest{written[0], data}.Live(func(entry iceberg.ManifestEntry) error {
			count++
			_, err := Values(entry.DataFile(), table.Specs[0])
			return err
		})
		if err == nil && count == 0 {
			t.Error("the file is missing, with no error")
		}
	})
}

// FuzzPartitionValue checks that a value's text stays the same from its first writing on.
func FuzzPartitionValue(f *testing.F) {
	for _, text := range []string{"null", "true", "-1", "0.5", "NaN", "x", "xff00"} {
		f.Add(text)
	}
	types := iceberg.PrimitiveTypes
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []iceberg.Type{
			types.Bool, types.Int32, types.Timestamp, types.Float32, types.Float64, types.String, types.UUID,
			iceberg.FixedTypeOf(2), iceberg.DecimalTypeOf(38, 2),
		} {
			value, isValid := parseValue(text, kind)
			if !isValid {
				continue
			}
			again, isValid := parseValue(formatValue(value), kind)
			if !isValid || formatValue(again) != formatValue(value) {
				t.Errorf("the %s %v has become %v", kind, value, again)
			}
		}
	})
}
