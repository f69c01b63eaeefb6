package clickhouse

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// record is the entry that makes a transaction committed. A later release may have to read it.
type record struct {
	Format int `json:"format"`
	// Version is the highest in its stages.
	Version uint64        `json:"version"`
	Stages  []stagedTable `json:"stages,omitempty"`
}

type stagedTable struct {
	View string `json:"view"`
	// UUID is the stage's, which it keeps under any name.
	UUID     string `json:"uuid"`
	Replaces bool   `json:"replaces,omitempty"`
}

// recordName is that of the record among the entries.
const recordName = "commit"

// stageLifetime is how long a stage that is not used is kept.
const stageLifetime = time.Minute

func (t *transaction) commit(ctx context.Context) error {
	changed := slices.Collect(maps.Values(t.stages))
	changed = slices.DeleteFunc(changed, func(s *stage) bool { return !s.isChanged() })
	if len(changed) == 0 && t.entries == nil && !t.claimHasRows {
		return t.end(ctx)
	}
	r, err := t.newRecord(ctx, changed)
	if err != nil {
		return err
	}
	t.isInDoubt = true
	if err := t.store(ctx, r, changed); err != nil {
		// Whatever the cause, only a new session can find out how far it got.
		return failure{err, database.ErrLost}
	}
	t.isInDoubt, t.claimHasRows = false, false
	if err := t.clearStages(ctx); err != nil {
		return failure{err, database.ErrLost}
	}
	return nil
}

func (t *transaction) newRecord(ctx context.Context, changed []*stage) (r record, err error) {
	if !t.isClaimed() {
		return r, errNoClaim
	}
	r = record{Format: storageFormat, Version: t.versions.last}
	if len(changed) == 0 {
		return r, nil
	}
	uuids, err := t.session.ownUUIDs(ctx)
	if err != nil {
		return r, err
	}
	for _, s := range changed {
		if uuids[s.name] == "" {
			return r, errNotClaimed
		}
		r.Stages = append(r.Stages, stagedTable{View: s.of.view, UUID: uuids[s.name], Replaces: s.replaces})
	}
	return r, nil
}

func (t *transaction) sendRecord(ctx context.Context, r record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	t.entries = append(t.entries, database.Entry{Name: recordName, Data: data})
	if err := t.sendEntries(ctx); err != nil {
		return err
	}
	return t.session.require(ctx, t.claimName)
}

func (t *transaction) store(ctx context.Context, r record, changed []*stage) error {
	if err := t.sendRecord(ctx, r); err != nil {
		return err
	}
	if err := t.publishAll(ctx, changed); err != nil {
		return err
	}
	return t.session.exec(ctx, attach(t.claimName, ledgerName), truncate(t.claimName))
}

func attach(from, to string) string {
	return "ALTER TABLE " + quote(to) + " ATTACH PARTITION ALL FROM " + quote(from)
}

func truncate(table string) string { return "TRUNCATE TABLE " + quote(table) }

// clearStages follows a commit that is published.
func (t *transaction) clearStages(ctx context.Context) error {
	var statements []string
	for view, s := range t.stages {
		switch {
		// A stage that has replaced its storage now has the old rows.
		case s.replaces, !s.hasRows && time.Since(s.usedAt) > stageLifetime:
			statements = append(statements, dropStatement(s.name))
			delete(t.stages, view)
		case s.hasRows:
			statements = append(statements, truncate(s.name))
			s.hasRows = false
		}
	}
	if err := cmp.Or(t.session.execEach(ctx, statements)...); err != nil {
		return err
	}
	return t.end(ctx)
}
