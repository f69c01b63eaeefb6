package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
)

// binding is all that is chosen once for the rows of one layout, in a table as it is.
type binding struct {
	layout  *table.Layout
	replica *replica
	table   *Table

	// These have one for each of the layout's columns.
	fields []Field
	fits   []Fits
	// holdsFlags says that the values are booleans, and that both fit.
	holdsFlags []bool
	// keyFits may be nil.
	keyFits func(*change.Batch, []change.Value) bool
	// hasUsersKey says that the key would be hashed, but for the narrower types that a user has given it.
	hasUsersKey bool
	// replaces says that a whole row may be deleted and inserted in place of an update, which is faster.
	replaces bool
	// shard is the place of change.ShardColumn if the table is merged and its key lacks it, or else -1.
	shard     int
	shardText []byte
}

func newBinding(ctx context.Context, t *transaction, layout *table.Layout, r *replica, into *Table) (*binding, error) {
	b := &binding{layout: layout, replica: r, table: into, shard: -1}
	for i, from := range layout.Columns {
		held := r.columnFrom(from.Name)
		if held == nil {
			return nil, fmt.Errorf("a row has the column %s, which its table was not told of", from.Name)
		}
		column := into.Column(held.Name)
		if column == nil {
			return nil, missing("the column " + held.Name + " of " + into.Name.String())
		}
		field := Field{Column: *column, From: from, System: layout.System}
		fits, err := fitOf(t.conn(), field)
		if err != nil {
			return nil, err
		}
		b.fields = append(b.fields, field)
		b.fits = append(b.fits, fits)
		b.holdsFlags = append(b.holdsFlags, holdsFlags(from.Type, fits))
		if r.isMerged() && from.Name == change.ShardColumn && !slices.Contains(layout.Key, i) {
			b.shard, b.shardText = i, []byte(r.shard())
		}
	}
	if err := b.requireKey(); err != nil {
		return nil, err
	}
	if into.Identity == ByKey || into.Identity == ByKeyOrHash {
		b.keyFits = t.conn().KeyFits(b.keyFields())
	}

	b.hasUsersKey = b.isKeyNarrowedByUser(t.conn())

	var shards []*replica
	if r.isMerged() {
		var err error
		if shards, err = t.registry.neighbours(ctx, t.link.ledger(), r.key()); err != nil {
			return nil, err
		}
	}
	b.replaces = !into.HasDependents && !b.hasOtherValues(shards)
	return b, nil
}

func holdsFlags(from change.Type, fits Fits) bool {
	batch := new(change.Batch)
	return from.Kind == change.Bool && fits(batch, &change.Value{Int: 0}) && fits(batch, &change.Value{Int: 1})
}

// isSureToFit spares the commonest values a call of their Fits.
func (b *binding) isSureToFit(column int, v *change.Value) bool {
	return v.State == change.Null || b.holdsFlags[column] && v.State == change.Present && uint64(v.Int) <= 1
}

func (b *binding) isKeyNarrowedByUser(dialect Dialect) bool {
	isUsers := func(i int) bool { return b.replica.columnFrom(b.layout.Columns[i].Name).IsUsers }
	if b.table.Identity != ByKey || !slices.ContainsFunc(b.layout.Key, isUsers) {
		return false
	}
	design, err := dialect.Design(b.layout.Table)
	return err == nil && design.HashesKey
}

func (b *binding) keyFields() (key []Field) {
	for _, i := range b.layout.Key {
		key = append(key, b.fields[i])
	}
	return key
}

// requireKey is needed because a user may change the table's key, and an insert would then find no row in its way.
func (b *binding) requireKey() error {
	key := b.keyFields()
	isRight := false
	switch b.table.Identity {
	case ByContent:
		isRight = len(key) == 0
	case ByHash:
		isRight = len(key) > 0
	case ByKey, ByKeyOrHash:
		isOther := func(f Field) bool { return !slices.Contains(b.table.Key, f.Name) }
		isRight = len(key) == len(b.table.Key) && !slices.ContainsFunc(key, isOther)
	}
	if !isRight {
		return missing("the key of " + b.table.Name.String())
	}
	return nil
}

// hasOtherValues reports whether a stored row may have values that the layout does not give.
func (b *binding) hasOtherValues(shards []*replica) bool {
	inShards := presentColumns(shards)
	for _, column := range b.table.Columns {
		isGiven := slices.ContainsFunc(b.fields, func(f Field) bool { return f.Name == column.Name })
		isHeld := slices.ContainsFunc(b.replica.Columns, func(c replicaColumn) bool { return c.Name == column.Name })
		isNull := inShards[column.Name] && !isHeld
		if !isGiven && !isNull && !slices.Contains(ownColumns, column.Name) {
			return true
		}
	}
	return false
}
