package metadata_test

import (
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// FuzzDecode checks that whatever is accepted can be changed, written and read again.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"format-version":2,"table-uuid":"9c12d441-03fe-4693-9a96-a0705ddf69c1","location":"s3://b/t",
		"last-sequence-number":2,"last-column-id":1,"current-schema-id":0,"default-spec-id":0,"statistics":[],
		"schemas":[{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"a","required":true,"type":"long"}]}],
		"partition-specs":[{"spec-id":0,"fields":[{"name":"a","transform":"identity","source-id":1,"field-id":1000}]}],
		"current-snapshot-id":2,"snapshot-log":[{"snapshot-id":1,"timestamp-ms":1},{"snapshot-id":2,"timestamp-ms":2}],
		"snapshots":[{"snapshot-id":1,"parent-snapshot-id":2},{"snapshot-id":2,"parent-snapshot-id":1}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := metadata.Decode(data)
		if err != nil {
			return
		}
		update := metadata.NewUpdate(table)
		schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "b", Type: iceberg.PrimitiveTypes.Int64})
		if update.Reshape(schema, &[]metadata.SpecField{{SourceID: 1, Transform: "bucket[2]"}}) != nil {
			return
		}
		for _, snapshot := range table.Expirable(time.UnixMilli(10), time.UnixMilli(10)) {
			update.Expired = append(update.Expired, snapshot.ID)
		}
		written, err := update.Apply(table).Encode()
		if err != nil {
			t.Fatal(err)
		}
		next, err := metadata.Decode(written)
		if err != nil || next.SnapshotID != table.SnapshotID {
			t.Fatalf("%s: %v", written, err)
		}
		for _, name := range []string{table.NewFileName(".a"), table.NewManifestName(), table.NewListName(1)} {
			if !next.Made(name) {
				t.Errorf("%s is not known again", name)
			}
		}
	})
}
