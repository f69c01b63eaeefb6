package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/external/iceberg/manifest"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// RemoveOrphans removes files that this package made for the table before a time, and that no snapshot of
// the table's latest version needs.
func (t *Table) RemoveOrphans(ctx context.Context, before time.Time) error {
	if err := t.removeOrphans(ctx, before); err != nil {
		return fmt.Errorf("cannot remove unused files of the Iceberg table %s: %w", t.Name, err)
	}
	return nil
}

func (t *Table) removeOrphans(ctx context.Context, before time.Time) error {
	// Our names are unique, so they are safer to compare than locations, which have many spellings.
	orphans := map[string]string{}
	for _, folder := range []string{t.version.DataFolder(), t.version.MetadataFolder()} {
		err := t.store.List(ctx, folder, func(name string, modified time.Time) {
			if modified.Before(before) && t.version.Made(name) {
				orphans[name] = folder + "/" + name
			}
		})
		if err != nil {
			return err
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	// The listing comes first, so that a file that is committed meanwhile is seen to be needed.
	latest, err := t.latest(ctx)
	if errors.Is(err, ErrConflict) {
		return nil
	}
	if err != nil || !latest.CollectsGarbage() {
		return err
	}
	err = t.visitNeeded(ctx, latest, func(location string) { delete(orphans, path.Base(location)) })
	if errors.Is(err, fs.ErrNotExist) && t.hasExpiredSince(ctx, latest) {
		return nil
	}
	if err != nil {
		return err
	}
	return t.remove(ctx, slices.Collect(maps.Values(orphans)))
}

// visitNeeded visits the location of every file of every snapshot.
func (t *Table) visitNeeded(ctx context.Context, version *metadata.Table, visit func(string)) error {
	snapshots := make([]*metadata.Snapshot, len(version.Snapshots))
	for i := range snapshots {
		snapshots[i] = &version.Snapshots[i]
		visit(snapshots[i].ManifestList)
	}
	manifests, err := countManifests(ctx, t.store, snapshots)
	if err != nil {
		return err
	}
	for _, listed := range manifests {
		visit(listed.FilePath())
		if err := manifest.Paths(ctx, t.store, listed.ManifestFile, visit); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) hasExpiredSince(ctx context.Context, version *metadata.Table) bool {
	latest, err := t.latest(ctx)
	isGone := func(s metadata.Snapshot) bool { return latest.Snapshot(s.ID) == nil }
	return err == nil && slices.ContainsFunc(version.Snapshots, isGone)
}
