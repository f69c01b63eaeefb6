package manifest

import (
	"bytes"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// EncodeList returns the content of a snapshot's manifest list.
func EncodeList(snapshot *metadata.Snapshot, manifests []iceberg.ManifestFile) ([]byte, error) {
	files := make([]iceberg.ManifestFile, len(manifests))
	for i, file := range manifests {
		bounds := file.Partitions()
		for _, field := range bounds {
			keepEmpty(field.LowerBound)
			keepEmpty(field.UpperBound)
		}
		files[i] = withBounds(file, bounds)
	}
	var list bytes.Buffer
	err := iceberg.WriteManifestList(2, &list, snapshot.ID, snapshot.Parent, &snapshot.Sequence, 0, files)
	return list.Bytes(), err
}

// keepEmpty keeps the bound of an empty string from being written as null. Readers would take that to mean that all
// values are NULL, and skip the manifest.
func keepEmpty(bound *[]byte) {
	if bound != nil && *bound == nil {
		*bound = []byte{}
	}
}

// withBounds returns a manifest with other bounds of its partitions. With nil, readers never skip it.
func withBounds(file iceberg.ManifestFile, bounds []iceberg.FieldSummary) iceberg.ManifestFile {
	return iceberg.NewManifestFile(2, file.FilePath(), file.Length(), file.PartitionSpecID(), file.SnapshotID()).
		Content(file.ManifestContent()).
		SequenceNum(file.SequenceNum(), file.MinSequenceNum()).
		AddedFiles(file.AddedDataFiles()).AddedRows(file.AddedRows()).
		ExistingFiles(file.ExistingDataFiles()).ExistingRows(file.ExistingRows()).
		DeletedFiles(file.DeletedDataFiles()).DeletedRows(file.DeletedRows()).
		KeyMetadata(file.KeyMetadata()).
		Partitions(bounds).
		Build()
}
