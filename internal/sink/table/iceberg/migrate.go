package iceberg

import (
	"context"
	"reflect"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

func (t *liveTable) alter(ctx context.Context, layout *change.Table, situation schema.Situation) error {
	if err := t.begin(ctx); err != nil {
		return err
	}
	if err := t.syncFiles(ctx); err != nil {
		return err
	}
	situation.KeepsDeleted = t.options.KeepsDeleted
	situation.HasRows = t.files.hasRows()
	situation.HasPresentRows = func(r *schema.Replica) (bool, error) {
		count, err := t.countKeys(ctx, r.Shard())
		return count > 0, err
	}
	situation.LastID = t.lastUsersID()
	for _, field := range t.users {
		situation.UsersColumns = append(situation.UsersColumns, field.Name)
	}
	migration, err := t.schema.Alter(layout, situation)
	if err != nil {
		return err
	}
	if migration.NeedsUniqueKeys {
		return t.changeKey(ctx, migration)
	}
	return t.migrate(ctx, migration)
}

// changeKey fails if two rows get the same key, since the index would know only one of them.
func (t *liveTable) changeKey(ctx context.Context, m *schema.Migration) error {
	before, err := t.countKeys(ctx, m.Shard)
	if err != nil {
		return err
	}
	if err := t.migrate(ctx, m); err != nil {
		return err
	}
	after, err := t.countKeys(ctx, m.Shard)
	if err != nil {
		return err
	}
	if after < before {
		return schema.ErrKeyChanged
	}
	return nil
}

// countKeys counts those of a shard's rows that are not marked as deleted.
func (t *liveTable) countKeys(ctx context.Context, shard string) (count int64, _ error) {
	if err := t.syncIndex(ctx); err != nil {
		return 0, err
	}
	err := t.files.eachLiveRow(append(shardPrefix(shard), unmarkedRow), func(*dataFile, uint32) { count++ })
	return count, err
}

// requireDeletedField adds it to a table from before --deletes keep was set.
func (t *liveTable) requireDeletedField(ctx context.Context) error {
	if !t.options.KeepsDeleted || t.schema.DeletedID != 0 {
		return nil
	}
	return t.migrate(ctx, t.schema.AddingDeleted(t.lastUsersID()))
}

// empty is a Truncate.
func (t *liveTable) empty(ctx context.Context, layout *change.Table) error {
	replica := t.schema.Replica(layout)
	if replica == nil {
		return nil
	}
	if err := t.begin(ctx); err != nil {
		return err
	}
	var err error
	switch {
	case t.options.KeepsDeleted:
		err = t.markAll(ctx, replica)
	case len(t.schema.Replicas) > 1:
		_, err = t.removeShard(ctx, replica.Shard())
	default:
		var old []*dataFile
		old, err = t.replaceAll(ctx)
		t.discardStaged(ctx, old)
	}
	if err != nil {
		return err
	}
	t.schema = t.schema.Emptied(replica)
	return nil
}

func (t *liveTable) markAll(ctx context.Context, replica *schema.Replica) error {
	if err := t.requireDeletedField(ctx); err != nil {
		return err
	}
	return t.migrate(ctx, t.schema.Marking(replica))
}

// retire is for a source table that is dropped, or goes elsewhere from now on.
func (t *liveTable) retire(ctx context.Context, source string) error {
	for _, replica := range t.schema.Active() {
		if replica.Source() != source {
			continue
		}
		if err := t.begin(ctx); err != nil {
			return err
		}
		t.schema = t.schema.Retired(replica)
	}
	return nil
}

// removeShard deletes the rows of one replica, marked ones too, and returns them.
func (t *liveTable) removeShard(ctx context.Context, shard string) (selection, error) {
	if err := t.syncIndex(ctx); err != nil {
		return nil, err
	}
	prefix := shardPrefix(shard)
	removed := selection{}
	err := t.files.eachLiveRow(prefix, func(file *dataFile, row uint32) {
		t.markRemoved(file, row)
		removed.add(file, row)
	})
	if err != nil {
		return nil, err
	}
	if err := t.batch.keys.add(t.remote, prefix, allRows); err != nil {
		return nil, err
	}
	return removed, t.index().Clear(prefix)
}

// migrate gives the table another schema, and writes the rows again that need it.
func (t *liveTable) migrate(ctx context.Context, m *schema.Migration) (err error) {
	if err := t.syncFiles(ctx); err != nil {
		return err
	}
	spec, rewritesAll := t.specAfter(m)
	isOnlyShard := m.Scope == schema.ShardRows && len(m.Before.Replicas) == 1
	rewritesAll = rewritesAll || isOnlyShard || m.Scope == schema.AllRows
	// Shards come by the hundred, and most leave the files' fields as they are.
	keepsFiles := !rewritesAll && m.Scope == schema.NoRows && reflect.DeepEqual(m.Before.Fields, m.After.Fields)
	if keepsFiles {
		t.schema = m.After
		t.batch.output.rebind()
		return nil
	}
	if err := t.batch.output.finish(ctx); err != nil {
		return err
	}

	var rows selection
	var old []*dataFile
	if rewritesAll {
		old, err = t.replaceAll(ctx)
		rows = liveRowsOf(old)
	} else if m.Scope == schema.ShardRows {
		rows, err = t.removeShard(ctx, m.Shard)
	}
	if err != nil {
		return err
	}
	before := t.wholeForm()
	t.schema, t.batch.spec = m.After, spec
	if len(rows) > 0 {
		t.log.Info("writing the rows of a table again, for a change that Iceberg cannot make in place",
			"table", t.stored.Name.String())
	}
	mover := newRowMover(m, before, t.wholeForm())
	move := func(_ index.Location, batch *change.Batch, row []change.Value) error {
		return t.batch.output.write(ctx, batch, mover.move(batch, row))
	}
	if err := readRows(ctx, t.remote, rows, before, move); err != nil {
		return err
	}
	t.discardStaged(ctx, old)
	return nil
}

// rowMover turns the rows before a migration into those after it.
type rowMover struct {
	migration *schema.Migration
	before    *rowForm
	byShard   map[string][]schema.Step
	row       []change.Value
}

func newRowMover(m *schema.Migration, before, after *rowForm) *rowMover {
	row := make([]change.Value, len(after.fields))
	return &rowMover{migration: m, before: before, byShard: map[string][]schema.Step{}, row: row}
}

func (r *rowMover) move(batch *change.Batch, old []change.Value) []change.Value {
	shard := r.before.shardOf(old)
	steps := r.byShard[string(shard)]
	if steps == nil {
		steps = r.migration.Steps(string(shard))
		r.byShard[string(shard)] = steps
	}
	for i := range steps {
		r.row[i] = steps[i].Fill
		if steps[i].From >= 0 {
			r.row[i] = old[steps[i].From]
		}
		if steps[i].Convert != nil {
			steps[i].Convert(batch, &r.row[i])
		}
	}
	copy(r.row[len(steps):], old[len(r.migration.Before.Fields):]) // the fields that others have added
	return r.row
}
