package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/external/iceberg/manifest"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// Expire removes the snapshots that were replaced before a time, and then the files that only they needed.
// It keeps what tags and branches need. It returns t, and asks no server, if there are none.
//
// It also returns t if another writer has changed the table, which the next Commit finds out.
func (t *Table) Expire(ctx context.Context, before time.Time) (*Table, error) {
	if len(t.version.Expirable(before, time.Now())) == 0 {
		return t, nil
	}
	next, err := t.expire(ctx, before)
	if errors.Is(err, ErrConflict) {
		return t, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot expire snapshots of the Iceberg table %s: %w", t.Name, err)
	}
	return t.catalog.newTable(t.Name, next, t.store)
}

func (t *Table) expire(ctx context.Context, before time.Time) (*metadata.Table, error) {
	// A tag or a setting may be newer than t.
	latest, err := t.latest(ctx)
	if err != nil {
		return nil, err
	}
	if !t.isSameState(latest) {
		return nil, ErrConflict
	}
	expired := latest.Expirable(before, time.Now())
	if len(expired) == 0 {
		return latest, nil
	}
	update := metadata.NewUpdate(latest)
	for _, snapshot := range expired {
		update.Expired = append(update.Expired, snapshot.ID)
	}
	next, err := t.send(ctx, update)
	if err != nil {
		return nil, err
	}
	if next.UUID != t.UUID || !update.IsIn(next) {
		return nil, errors.New("the catalog has accepted their removal, but still has them")
	}
	if next.CollectsGarbage() {
		unneeded, err := unneededFiles(ctx, t.store, expired, snapshotsToCheck(next, expired))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // another program is expiring too
			return nil, err
		}
		t.Discard(ctx, unneeded)
	}
	if !t.isSameState(next) {
		return nil, ErrConflict
	}
	return next, nil
}

func (t *Table) isSameState(version *metadata.Table) bool {
	return metadata.NewUpdate(t.version).Fits(version) && version.SpecID == t.SpecID
}

// snapshotsToCheck returns kept snapshots that together have all that any kept one shares with an expired one.
//
// Each of our own snapshots has only its parent's files and new ones. So if the parent is kept, it can stand in.
// In the usual case that leaves the oldest kept snapshot alone.
func snapshotsToCheck(after *metadata.Table, expired []*metadata.Snapshot) []*metadata.Snapshot {
	isKept := map[int64]bool{}
	for _, s := range after.Snapshots {
		isKept[s.ID] = true
	}
	// That does not hold for an expired snapshot that is younger than a kept one, and so may have its new files.
	var lastExpired int64
	for _, s := range expired {
		lastExpired = max(lastExpired, s.Sequence)
	}
	var chosen []*metadata.Snapshot
	for i := range after.Snapshots {
		s := &after.Snapshots[i]
		followsKept := s.Summary[engineKey] == engineName && s.Parent != nil && isKept[*s.Parent]
		if !followsKept || s.Sequence <= lastExpired {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

// unneededFiles returns the files of expired snapshots that none of the kept ones has.
func unneededFiles(ctx context.Context, store storage.Store, expired, kept []*metadata.Snapshot) ([]string, error) {
	old, err := countManifests(ctx, store, expired)
	if err != nil {
		return nil, err
	}
	needed, err := countManifests(ctx, store, kept)
	if err != nil {
		return nil, err
	}
	files := fileSet{}
	for _, snapshot := range expired {
		files.add(snapshot.ManifestList)
	}
	for path, listed := range old {
		if _, isNeeded := needed[path]; isNeeded {
			continue
		}
		files.add(listed.FilePath())
		if err := manifest.Paths(ctx, store, listed.ManifestFile, files.add); err != nil {
			return nil, err
		}
	}
	for _, snapshot := range kept {
		files.drop(snapshot.ManifestList)
	}
	for path, listed := range needed {
		// A file is in only one manifest of a snapshot. So a manifest that every expired snapshot had shares none
		// with those that go, and the greater part of a big table is never read.
		if old[path].snapshots == len(expired) {
			continue
		}
		if err := manifest.Paths(ctx, store, listed.ManifestFile, files.drop); err != nil {
			return nil, err
		}
	}
	return files.locations(), nil
}

// countedManifest knows how many of some snapshots have it.
type countedManifest struct {
	iceberg.ManifestFile
	snapshots int
}

func countManifests(
	ctx context.Context, store storage.Store, snapshots []*metadata.Snapshot,
) (map[string]countedManifest, error) {
	counted := map[string]countedManifest{}
	for _, snapshot := range snapshots {
		manifests, err := manifest.List(ctx, store, snapshot)
		if err != nil {
			return nil, err
		}
		for _, listed := range manifests {
			path := storage.Canonical(listed.FilePath())
			counted[path] = countedManifest{listed, counted[path].snapshots + 1}
		}
	}
	return counted, nil
}

// fileSet takes all spellings of a location for one.
type fileSet map[string]bool

func (s fileSet) add(location string)  { s[storage.Canonical(location)] = true }
func (s fileSet) drop(location string) { delete(s, storage.Canonical(location)) }
func (s fileSet) locations() []string  { return slices.Collect(maps.Keys(s)) }
