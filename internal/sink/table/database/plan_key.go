package database

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// keepUsersKey changes a design that would hash the key, if a user has given its columns types that an index holds.
func (p *plan) keepUsersKey() {
	if !p.design.HashesKey || p.table == nil || p.table.Identity == ByHash {
		return
	}
	var key []KeyColumn
	for _, i := range p.layout.Key {
		column := KeyColumn{Designed: p.design.Types[i]}
		column.Field = Field{Column: Column{Type: column.Designed}, From: p.layout.Columns[i], System: p.layout.System}
		if have := p.table.Column(p.names[i]); have != nil {
			column.Column, column.IsUsers = *have, p.isUsersColumn(i)
		}
		key = append(key, column)
	}
	if !slices.ContainsFunc(key, func(column KeyColumn) bool { return column.IsUsers }) {
		return
	}
	types := p.conn.KeepKey(key)
	if types == nil {
		return
	}
	p.design.HashesKey = false
	for n, i := range p.layout.Key {
		if types[n] != p.design.Types[i] {
			p.design.Types[i] = types[n]
			p.usersKey = append(p.usersKey, i)
		}
	}
}

// isUsersColumn reports whether a user has made the table's column for one of the layout's.
func (p *plan) isUsersColumn(i int) bool {
	if place := p.predecessors[i]; place >= 0 {
		return p.replica.Columns[place].IsUsers
	}
	return p.isUsers || p.isUsersInShards(p.names[i])
}

// planKey gives the table the layout's key.
func (p *plan) planKey(ctx context.Context, e *extension) error {
	isSame := p.hasSameKey()
	if isSame && !p.hasOutgrownIndex() {
		return nil
	}
	if !isSame {
		if err := p.requireOwnKey(ctx); err != nil {
			return err
		}
	}
	hasRows, err := e.hasRows()
	if err != nil {
		return err
	}
	// The stored rows have no hashes. So their index stays, and only longer keys are hashed.
	if isSame && hasRows && !p.turnsKeyToText() {
		e.keepsKeyTypes = true
		return nil
	}

	e.isLate = true
	e.Rekey = &Rekey{Identity: p.identity(), Key: p.key()}
	if !hasRows {
		return nil
	}
	if suit, err := p.rowsSuitKey(ctx); suit || err != nil {
		return err
	}
	comeAgain := p.step.has(followsRewrites) || p.step.has(isReadAgain)
	if !comeAgain || p.step.has(keepsDeleted) || p.hasShards() {
		return refusal{fmt.Errorf("the key %s has changed, and the rows that %s keeps do not suit it; "+
			"empty that table, or use --route to go on in another", describeKey(p.key()), p.editable())}
	}
	e.emptiesFirst = true
	return nil
}

func describeKey(columns []string) string {
	if len(columns) == 0 {
		return "none"
	}
	return "(" + strings.Join(columns, ", ") + ")"
}

// heldKey is the one by which the stored rows are known.
func (p *plan) heldKey() []string {
	if p.table.Identity == ByKey || p.table.Identity == ByContent || p.table.Identity == Unidentified {
		return p.table.Key
	}
	// A hash rests on the order of the columns too, and only replicas have that.
	for _, r := range slices.Concat([]*replica{p.replica}, activeOnes(p.neighbours), p.neighbours) {
		if r.Key != nil {
			return r.Key
		}
	}
	return nil
}

func (p *plan) hasSameKey() bool {
	key, held := p.key(), p.heldKey()
	switch p.table.Identity {
	case Unidentified:
		return false
	case ByContent:
		return len(key) == 0
	case ByKey:
		return slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(held)))
	}
	return len(key) > 0 && slices.Equal(key, held)
}

// turnsKeyToText reports whether a column of the key was no text, and now is. That is never just a wider type.
func (p *plan) turnsKeyToText() bool {
	return slices.ContainsFunc(p.layout.Key, func(i int) bool {
		old := p.predecessors[i]
		isText := p.layout.Columns[i].Type.Kind == change.Text
		return old >= 0 && isText && p.replica.Columns[old].From.Type.Kind != change.Text
	})
}

func (p *plan) hasOutgrownIndex() bool { return p.design.HashesKey && p.table.Identity != ByHash }

// requireOwnKey fails if others rely on the key that the table has.
func (p *plan) requireOwnKey(ctx context.Context) error {
	for _, shard := range activeOnes(p.neighbours) {
		isMerged := p.replica.isMerged() && shard.isMerged()
		if !isMerged || slices.Equal(shard.Key, p.key()) {
			continue
		}
		// An own shard with no rows is about to be read again, and will bring its key.
		if shard.pipeline == "" {
			hasRows, err := p.conn.HasValues(ctx, p.table, "", shard.shard())
			if err != nil {
				return err
			}
			if !hasRows {
				continue
			}
		}
		return refusal{fmt.Errorf("its key is %s, but that of %s in %s is %s; merged tables need the same key",
			describeKey(p.key()), shard, p.table.Name, describeKey(p.heldKey()))}
	}
	if p.isUsers && p.table.Identity == ByKey {
		return refusal{fmt.Errorf("its key is %s, but that of %s is %s; give that table the same primary key, or none",
			describeKey(p.key()), p.table.Name, describeKey(p.table.Key))}
	}
	return nil
}

// rowsSuitKey reports whether the stored rows can be found by the layout's key.
func (p *plan) rowsSuitKey(ctx context.Context) (bool, error) {
	key := p.key()
	switch {
	case len(key) == 0:
		return !p.step.has(isFromEvents), nil // an event may only have left its key out
	case p.design.HashesKey || len(existing(p.table, key)) < len(key):
		return false, nil
	}
	return p.conn.IsUnique(ctx, p.table, key)
}
