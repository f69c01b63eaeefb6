package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

// Change is one snapshot, with what changes together with it. It may have no files.
type Change struct {
	Add []File
	// Remove has paths of live files, of any kind.
	Remove     []string
	RemovesAll bool
	// KeepsRows marks a compaction.
	KeepsRows bool

	// Schema, unless nil, becomes the current one, with its own field IDs.
	Schema *iceberg.Schema
	// Spec, unless nil, becomes the present one.
	Spec       *[]PartitionField
	Properties map[string]string
	Summary    map[string]string
}

// Commit makes a change durable, all or nothing, if the table has the same UUID, current snapshot and schema as t.
// If the answer is lost, it finds out what has happened. It also merges small manifests, and removes old metadata
// files. After an error other than ErrConflict the outcome is unknown.
//
// The table that it returns has the new snapshot as its current one, even if another writer has already gone on.
func (t *Table) Commit(ctx context.Context, change Change) (*Table, error) {
	next, err := t.commit(ctx, change)
	if err != nil {
		return nil, fmt.Errorf("cannot commit to the Iceberg table %s: %w", t.Name, err)
	}
	grace.Renew(ctx)
	return t.catalog.newTable(t.Name, next, t.store)
}

func (t *Table) commit(ctx context.Context, change Change) (*metadata.Table, error) {
	update, err := t.newUpdate(change)
	if err != nil {
		return nil, err
	}
	planned := update.Apply(t.version)
	if update.NewSchema != nil || update.NewSpec != nil {
		if err := checkPresentSpec(planned); err != nil {
			return nil, err
		}
	}
	builder := newSnapshotBuilder(t, planned, change)
	if update.Snapshot, err = builder.build(ctx); err != nil {
		t.Discard(ctx, builder.saved)
		if t.isOutOfDate(ctx) {
			return nil, ErrConflict // the other writer may have removed the manifests that we began from
		}
		return nil, err
	}
	next, err := t.send(ctx, update)
	if errors.Is(err, ErrConflict) && !errors.Is(err, errMayArrive) {
		t.Discard(ctx, builder.saved)
	}
	if err != nil {
		return nil, err
	}
	return update.Result(next)
}

func (t *Table) newUpdate(change Change) (*metadata.Update, error) {
	update := metadata.NewUpdate(t.version)
	update.Properties = change.Properties
	if change.Spec == nil {
		return update, update.Reshape(change.Schema, nil)
	}
	fields := specFields(*change.Spec)
	return update, update.Reshape(change.Schema, &fields)
}

func (t *Table) isOutOfDate(ctx context.Context) bool {
	latest, err := t.latest(ctx)
	return errors.Is(err, ErrConflict) || err == nil && !metadata.NewUpdate(t.version).Fits(latest)
}

// latest fails with ErrConflict if the table was dropped, or made anew.
func (t *Table) latest(ctx context.Context) (*metadata.Table, error) {
	latest, _, err := t.catalog.backend.Load(ctx, t.Name.Namespace, t.Name.Table)
	if err != nil {
		return nil, err
	}
	if latest == nil || latest.UUID != t.UUID {
		return nil, ErrConflict
	}
	return latest, nil
}

// errMayArrive is a conflict after a request that got no answer. That request may still be on its way,
// so its files stay.
var errMayArrive = fmt.Errorf("%w", ErrConflict)

// send commits an update, and returns a version that has it. A request without an answer is sent again unchanged:
// the catalog applies only the first that arrives, since that one changes what both require.
func (t *Table) send(ctx context.Context, update *metadata.Update) (next *metadata.Table, err error) {
	isInDoubt := false
	isUnknown := func(err error) bool { return errors.Is(err, metadata.ErrUnknown) }
	err = t.catalog.outages.Do(ctx, isUnknown, func() (failure error) {
		next, failure = t.catalog.backend.Commit(ctx, t.Name.Namespace, t.Name.Table, update)
		isInDoubt = isInDoubt || isUnknown(failure)
		switch {
		case failure != nil && isInDoubt:
			next, failure = t.resolve(ctx, update, failure)
		case errors.Is(failure, ErrConflict):
			next, failure = t.confirmConflict(ctx, update, failure)
		}
		return failure
	})
	if err != nil {
		return nil, err
	}
	// Not every catalog removes them, and not every one lets us.
	if err := t.remove(ctx, next.VersionsDroppedSince(update.Base)); err != nil {
		t.catalog.log.Debug("cannot remove old metadata files", "table", t.Name.String(), "error", err)
	}
	return next, nil
}

// confirmConflict looks for the update all the same. A gateway may have sent it twice, and the second then conflicts
// with the first.
func (t *Table) confirmConflict(ctx context.Context, update *metadata.Update, conflict error) (*metadata.Table, error) {
	latest, err := t.latest(ctx)
	if err != nil {
		return nil, err
	}
	if update.IsIn(latest) {
		return latest, nil
	}
	return nil, conflict
}

// resolve looks at the table after a failure. It fails with metadata.ErrUnknown if the update should be sent again.
func (t *Table) resolve(ctx context.Context, update *metadata.Update, failure error) (*metadata.Table, error) {
	latest, err := t.latest(ctx)
	switch {
	case errors.Is(err, ErrConflict):
		return nil, errMayArrive
	case err != nil:
		return nil, err
	case update.IsIn(latest):
		return latest, t.catalog.backend.Repair(t.Name.Namespace, t.Name.Table)
	case update.Fits(latest) && errors.Is(failure, ErrConflict):
		return nil, metadata.ErrUnknown // the catalog may be at work on the earlier request
	case update.Fits(latest):
		return nil, failure
	case update.WasNeverIn(latest):
		return nil, errMayArrive
	}
	return nil, errors.New("the answer was lost, and another program has since removed the snapshots that could tell")
}
