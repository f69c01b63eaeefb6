package schema

import (
	"errors"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// ErrKeyChanged says that stored rows could not be found by a new key.
var ErrKeyChanged = errors.New("its key has changed, and the rows that it keeps do not suit the new one; " +
	"use --resnapshot for that table, or with events convert them again into a new lake")

// planKey has the rows written again if they are found in another way from now on.
func (p *plan) planKey() error {
	key := p.replica.Key()
	heldKey := p.successors(p.held.Key())
	isOtherKey := !slices.Equal(key, heldKey)
	if isOtherKey && p.situation.HasRows && len(p.held.Columns) > 0 {
		if err := p.checkNewKey(); err != nil {
			return err
		}
	}
	// A new column is NULL in the stored rows, and a NULL is no part of a row's identity.
	identity := p.replica.Identity()
	isLost := func(field int) bool { return !slices.Contains(identity, field) }
	isBack := func(c Column) bool { return c.IsKept && !isLost(c.Field) }
	hasOtherColumns := slices.ContainsFunc(p.held.Identity(), isLost) || slices.ContainsFunc(p.held.Columns, isBack)
	if len(p.held.Columns) > 0 && (isOtherKey || len(key) == 0 && hasOtherColumns) {
		p.widen(ShardRows)
	}
	p.planIdentifier(key)
	return nil
}

// checkNewKey fails if the replica's rows cannot be found by the layout's key, unless they will come again.
// Only the rows themselves can tell whether two of them share it.
func (p *plan) checkNewKey() error {
	hasRows, err := p.situation.HasPresentRows(p.held)
	if !hasRows {
		return err
	}
	comeAgain := p.situation.FollowsRewrites || p.situation.IsReadAgain
	hasNoValues := func(field int) bool { return p.held.ColumnIn(p.Origin(field)) == nil }
	switch {
	case p.situation.IsFromEvents && len(p.layout.Key) == 0:
		return ErrKeyChanged // an event may only have left its key out
	case !comeAgain && slices.ContainsFunc(p.replica.Key(), hasNoValues):
		return ErrKeyChanged
	}
	// A Truncate finds a shard's rows by their keys, and so would miss one that another hides.
	p.NeedsUniqueKeys = !comeAgain || len(p.After.Replicas) > 1 || p.isMerged()
	return nil
}

// planIdentifier declares the key to readers, if Iceberg allows it and no stored row can be against it.
func (p *plan) planIdentifier(key []int) {
	isIllegal := func(id int) bool {
		kind := p.After.Field(id).Type.Kind
		return kind == change.Float32 || kind == change.Float64 || kind == change.Array
	}
	differs := func(r *Replica) bool { return !slices.Equal(r.Key(), key) }

	p.After.Identifier = nil
	if slices.ContainsFunc(key, isIllegal) || slices.ContainsFunc(p.After.Active(), differs) {
		return
	}
	// A key that moves to another shard leaves a marked row in the first.
	isShard := func(id int) bool { return p.replica.ColumnIn(id).From.Name == change.ShardColumn }
	if p.isMerged() && p.situation.KeepsDeleted && !slices.ContainsFunc(key, isShard) {
		return
	}
	if !p.situation.HasRows || slices.Equal(p.successors(p.Before.Identifier), key) {
		p.After.Identifier = key
	}
}
