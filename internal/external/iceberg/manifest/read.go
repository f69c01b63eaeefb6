// Package manifest reads and writes the Avro files that list the files of an Iceberg table.
package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// List returns the manifests of a snapshot, which may be nil.
func List(ctx context.Context, store storage.Store, snapshot *metadata.Snapshot) ([]iceberg.ManifestFile, error) {
	if snapshot == nil {
		return nil, nil
	}
	data, err := store.Read(ctx, snapshot.ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := decodeList(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", snapshot.ManifestList, err)
	}
	return manifests, nil
}

func decodeList(data []byte) (_ []iceberg.ManifestFile, err error) {
	defer recoverDamage(&err)
	return iceberg.ReadManifestList(bytes.NewReader(data))
}

// recoverDamage turns a panic into an error. The library panics at Avro files that lack a field of Iceberg's.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

// Manifest has the content of one, still encoded.
type Manifest struct {
	file iceberg.ManifestFile
	data []byte
}

// Read fetches a manifest.
func Read(ctx context.Context, store storage.Store, file iceberg.ManifestFile) (Manifest, error) {
	data, err := store.Read(ctx, file.FilePath())
	return Manifest{file, data}, err
}

// HasLiveFiles is false for a manifest that only records what a snapshot has removed.
func HasLiveFiles(file iceberg.ManifestFile) bool {
	return file.HasAddedFiles() || file.HasExistingFiles()
}

// Live visits the entries that are not deleted, one at a time.
func (m Manifest) Live(visit func(iceberg.ManifestEntry) error) error {
	reader, err := m.open()
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", m.file.FilePath(), err)
	}
	defer func() { _ = reader.Close() }()
	var count int32
	for {
		entry, err := next(reader)
		if errors.Is(err, io.EOF) {
			return m.checkCount(count)
		}
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", m.file.FilePath(), err)
		}
		if entry.Status() == iceberg.EntryStatusDELETED {
			continue
		}
		count++
		if err := visit(entry); err != nil {
			return err
		}
	}
}

// checkCount notices a file that was cut at the end of a block, which Avro cannot.
func (m Manifest) checkCount(count int32) error {
	if listed := m.file.AddedDataFiles() + m.file.ExistingDataFiles(); count < listed {
		return fmt.Errorf("%s is damaged: it has %d of its %d files", m.file.FilePath(), count, listed)
	}
	return nil
}

func (m Manifest) open() (_ *iceberg.ManifestReader, err error) {
	defer recoverDamage(&err)
	return iceberg.NewManifestReader(m.file, bytes.NewReader(m.data))
}

func next(reader *iceberg.ManifestReader) (_ iceberg.ManifestEntry, err error) {
	defer recoverDamage(&err)
	return reader.ReadEntry()
}

// Paths visits the locations of a manifest's live files.
func Paths(ctx context.Context, store storage.Store, file iceberg.ManifestFile, visit func(string)) error {
	if !HasLiveFiles(file) {
		return nil
	}
	manifest, err := Read(ctx, store, file)
	if err != nil {
		return err
	}
	return manifest.Live(func(entry iceberg.ManifestEntry) error {
		visit(entry.DataFile().FilePath())
		return nil
	})
}

// Values returns the partition of a file, as FormatValues spells it.
func Values(file iceberg.DataFile, spec metadata.Spec) (string, error) {
	byID := file.Partition()
	values := make([]any, len(spec.Fields))
	for i, field := range spec.Fields {
		value, found := byID[field.ID]
		if !found && field.Transform != "void" {
			return "", fmt.Errorf("the manifest of %s lacks the partition field %s", file.FilePath(), field.Name)
		}
		if formatValue(value) == unreadable {
			return "", fmt.Errorf("cannot read the partition field %s of %s", field.Name, file.FilePath())
		}
		values[i] = value
	}
	return FormatValues(values), nil
}
