package schema

import (
	"errors"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// planKey has the rows written again if they are found in another way from now on.
func (p *plan) planKey() error {
	key := p.replica.Key()
	heldKey := p.successors(p.held.Key())
	isOtherKey := !slices.Equal(key, heldKey)
	if isOtherKey && p.situation.HasRows && !p.isNew && !p.rowsSuitKey() {
		return errors.New("its key has changed, and the rows that it keeps do not suit the new one; " +
			"use --resnapshot for that table, or --route to go on in another")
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

// rowsSuitKey reports whether the stored rows can be found by the layout's key, or else will come again.
func (p *plan) rowsSuitKey() bool {
	if p.situation.IsFromEvents {
		return false // an event may only have left its key out
	}
	if p.situation.FollowsRewrites || p.situation.IsReadAgain {
		return true
	}
	hasNoValues := func(field int) bool { return p.held.ColumnIn(p.Origin(field)) == nil }
	return !slices.ContainsFunc(p.replica.Key(), hasNoValues)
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
	if !p.situation.HasRows || slices.Equal(p.successors(p.Before.Identifier), key) {
		p.After.Identifier = key
	}
}
