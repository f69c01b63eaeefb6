package catalog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/manifest"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// snapshotBuilder writes the manifests and the manifest list of one change.
type snapshotBuilder struct {
	table *Table
	// planned has the schema and the spec of the change.
	planned  *metadata.Table
	change   Change
	snapshot *metadata.Snapshot

	// toRemove has the paths of change.Remove that have not been found yet.
	toRemove       map[string]bool
	writers        map[manifest.Group]*manifest.Writer
	added, removed tally
	// saved has the files that were written.
	saved []string
}

func newSnapshotBuilder(t *Table, planned *metadata.Table, change Change) *snapshotBuilder {
	b := &snapshotBuilder{
		table:   t,
		planned: planned,
		change:  change,
		snapshot: &metadata.Snapshot{
			ID:       1 + rand.Int64N(math.MaxInt64),
			Sequence: t.version.LastSequence + 1,
			SchemaID: planned.SchemaID,
		},
		toRemove: map[string]bool{},
		writers:  map[manifest.Group]*manifest.Writer{},
	}
	if parent := t.current(); parent != nil {
		b.snapshot.Parent = new(parent.ID)
	}
	for _, path := range change.Remove {
		b.toRemove[path] = true
	}
	return b
}

func (b *snapshotBuilder) build(ctx context.Context) (*metadata.Snapshot, error) {
	if err := b.addFiles(ctx); err != nil {
		return nil, err
	}
	kept, err := b.carryOver(ctx)
	if err != nil {
		return nil, err
	}
	var manifests []iceberg.ManifestFile
	for _, writer := range b.writers {
		written, err := writer.Finish(ctx)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, written...)
	}
	list, err := manifest.EncodeList(b.snapshot, append(manifests, kept...))
	if err != nil {
		return nil, err
	}
	b.snapshot.ManifestList, err = b.save(ctx, b.table.version.NewListName(b.snapshot.ID), list)
	if err != nil {
		return nil, err
	}
	b.snapshot.Summary = summarize(b.change, b.table.current(), b.added, b.removed)
	b.snapshot.Time = max(time.Now().UnixMilli(), b.table.version.LastUpdated)
	return b.snapshot, nil
}

func (b *snapshotBuilder) addFiles(ctx context.Context) error {
	for _, file := range b.change.Add {
		group := manifest.Group{Content: iceberg.ManifestContentData, SpecID: file.Partition.Spec}
		if file.Content != Data {
			group.Content = iceberg.ManifestContentDeletes
		}
		if group.SpecID == NewSpec {
			group.SpecID = b.planned.SpecID
		}
		writer, err := b.writer(group)
		if err != nil {
			return err
		}
		entry, err := file.entry(writer.Layout)
		if err != nil {
			return err
		}
		if err := writer.Add(ctx, entry); err != nil {
			return err
		}
		b.added.count(entry)
	}
	return nil
}

// carryOver rewrites the parent's manifests that lose a file or are due to be merged, and returns the others.
func (b *snapshotBuilder) carryOver(ctx context.Context) ([]iceberg.ManifestFile, error) {
	manifests, err := manifest.List(ctx, b.table.store, b.table.current())
	if err != nil {
		return nil, err
	}
	manifests = slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool { return !manifest.HasLiveFiles(m) })
	others, due := manifest.ChooseMerges(manifests)
	if b.change.RemovesAll {
		others, due = nil, manifests
	}
	for _, listed := range due {
		if err := b.rewrite(ctx, listed); err != nil {
			return nil, err
		}
	}
	// The newest come first, and they have the small files that a compaction removes, so the search ends early.
	var kept []iceberg.ManifestFile
	for _, listed := range others {
		losesFile, err := b.losesFile(ctx, listed)
		if err != nil {
			return nil, err
		}
		if !losesFile {
			kept = append(kept, listed)
		} else if err := b.rewrite(ctx, listed); err != nil {
			return nil, err
		}
	}
	if len(b.toRemove) > 0 {
		return nil, fmt.Errorf("it lacks %d of the files that are to be removed", len(b.toRemove))
	}
	return kept, nil
}

func (b *snapshotBuilder) losesFile(ctx context.Context, listed iceberg.ManifestFile) (found bool, err error) {
	if len(b.toRemove) > 0 {
		err = manifest.Paths(ctx, b.table.store, listed, func(path string) { found = found || b.toRemove[path] })
	}
	return found, err
}

func (b *snapshotBuilder) rewrite(ctx context.Context, listed iceberg.ManifestFile) error {
	if len(listed.KeyMetadata()) > 0 {
		return errors.New("it is encrypted")
	}
	writer, err := b.writer(manifest.GroupOf(listed))
	if err != nil {
		return err
	}
	content, err := manifest.Read(ctx, b.table.store, listed)
	if err != nil {
		return err
	}
	return content.Live(func(entry iceberg.ManifestEntry) error {
		path := entry.DataFile().FilePath()
		if !b.change.RemovesAll && !b.toRemove[path] {
			return writer.Keep(ctx, entry)
		}
		delete(b.toRemove, path)
		b.removed.count(entry.DataFile())
		return writer.Delete(ctx, entry)
	})
}

func (b *snapshotBuilder) writer(group manifest.Group) (*manifest.Writer, error) {
	if writer, found := b.writers[group]; found {
		return writer, nil
	}
	layout, err := manifest.NewLayout(b.planned, group.SpecID)
	if err != nil {
		return nil, err
	}
	b.writers[group] = &manifest.Writer{
		Layout:     layout,
		Content:    group.Content,
		SnapshotID: b.snapshot.ID,
		Save: func(ctx context.Context, data []byte) (string, error) {
			return b.save(ctx, b.table.version.NewManifestName(), data)
		},
	}
	return b.writers[group], nil
}

func (b *snapshotBuilder) save(ctx context.Context, name string, data []byte) (string, error) {
	location := b.table.version.MetadataFolder() + "/" + name
	b.saved = append(b.saved, location)
	return location, b.table.store.Write(ctx, location, data)
}
