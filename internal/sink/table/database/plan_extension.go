package database

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// extension makes a table hold a layout, and loses no value that it has.
type extension struct {
	Alteration
	// isLate says that the alteration rests on the present rows, or does not suit older ones.
	isLate bool
	// emptiesFirst says that the rows do not suit the new key, and will come again.
	emptiesFirst bool
	fills        []fill
	// changesValues says that the hashes of a table with no key may no longer hold.
	changesValues bool

	// replica is the one afterwards, and places has the place in it of each of the layout's columns.
	replica *replica
	places  []int

	// hasRows asks the server once.
	hasRows func() (bool, error)
	// keepsKeyTypes is for a key that has outgrown its index.
	keepsKeyTypes bool
}

func (e *extension) isEmpty() bool { return e.Add == nil && e.Change == nil && e.Rekey == nil }

func (p *plan) extension(ctx context.Context) (*extension, error) {
	e := &extension{replica: p.replica.clone(), places: slices.Clone(p.predecessors)}
	e.replica.Layout, e.replica.Key = p.layout, p.key()
	e.replica.IsRetired, e.replica.IsUnsettled = false, false
	e.replica.Generation = max(p.replica.Generation, latestGeneration(p.neighbours))
	e.hasRows = sync.OnceValues(func() (bool, error) { return p.conn.HasValues(ctx, p.table, "", "") })

	if err := p.planKey(ctx, e); err != nil {
		return nil, err
	}
	for i := range p.layout.Columns {
		if err := p.planColumn(ctx, e, i); err != nil {
			return nil, err
		}
	}
	if p.step.has(keepsDeleted) && p.table.Column(DeletedColumn) == nil {
		e.Add = append(e.Add, Column{Name: DeletedColumn})
	}
	e.changesValues = e.changesValues || e.Change != nil || e.Rekey != nil || e.fills != nil
	return e, nil
}

func (p *plan) planColumn(ctx context.Context, e *extension, i int) error {
	from := p.layout.Columns[i]
	have := p.table.Column(p.names[i])
	isAdded := e.places[i] < 0
	if isAdded {
		e.places[i] = len(e.replica.Columns)
		// One that early DDL has left has the type of the design, unless other shards have widened it.
		isOfOtherType := have != nil && have.Type != p.design.Types[i] || slices.Contains(p.usersKey, i)
		isUsers := isOfOtherType && (p.isUsers || !p.replica.isMerged()) || p.isUsersInShards(p.names[i])
		e.replica.Columns = append(e.replica.Columns, replicaColumn{Name: p.names[i], IsUsers: isUsers})
	}
	column := &e.replica.Columns[e.places[i]]
	old := *column
	column.From, column.IsKept = from, false

	switch {
	case (isAdded || old.IsKept) && from.Initial != nil && !p.isNew:
		e.fills = append(e.fills, fill{*column, *from.Initial})
	case old.IsKept && !p.step.has(isFromEvents):
		e.fills = append(e.fills, fill{*column, null})
	case old.IsKept, !isAdded && !reflect.DeepEqual(old.From.Type, from.Type):
		e.changesValues = true
	}

	if have == nil {
		isLost := !isAdded && !old.IsKept && !p.isNew
		if isLost && !p.mayRebuild() {
			return refusal{missing("the column " + column.Name + " of " + p.table.Name.String())}
		}
		e.isLate = e.isLate || isLost
		e.Add = append(e.Add, Column{Name: column.Name, Type: p.design.Types[i], Comment: from.Comment})
		return nil
	}
	if isAdded {
		if err := p.requireUnused(ctx, column.Name); err != nil {
			return err
		}
	}
	return p.planChange(ctx, e, i, *have, old)
}

func (p *plan) isUsersInShards(name string) bool {
	for _, neighbour := range p.neighbours {
		if slices.ContainsFunc(neighbour.Columns, func(c replicaColumn) bool { return c.IsUsers && c.Name == name }) {
			return true
		}
	}
	return false
}

// requireUnused is for a column that the table has already. It is a user's, a shard's, or left from early DDL.
func (p *plan) requireUnused(ctx context.Context, name string) error {
	for _, neighbour := range p.neighbours {
		isSame := func(c replicaColumn) bool { return c.Name == name }
		if p.replica.isMerged() && slices.ContainsFunc(neighbour.Columns, isSame) {
			return nil
		}
	}
	hasValues, err := p.conn.HasValues(ctx, p.table, name, "")
	if hasValues {
		return refusal{fmt.Errorf("the column %s is new, and %s has such a column with other values; "+
			"rename or drop that one", name, p.editable())}
	}
	return err
}

// planChange gives a column a type that holds both its values and the layout's.
func (p *plan) planChange(ctx context.Context, e *extension, i int, have Column, old replicaColumn) error {
	column := e.replica.Columns[e.places[i]]
	want := p.design.Types[i]
	isInKey := slices.Contains(p.layout.Key, i)
	next := have

	isFixed := column.IsUsers && !isInKey || isInKey && e.keepsKeyTypes
	if have.Type != want && !isFixed {
		next.Type = p.conn.Union(have.Type, want)
	}
	if isInKey || len(p.layout.Key) == 0 {
		if err := p.requireRowsStayFound(ctx, retyping{old, column, have.Type, next.Type}); err != nil {
			return err
		}
	}
	mayNarrow := !column.IsUsers && !p.replica.isMerged()
	if next.Type != want && mayNarrow {
		hasRows, err := e.hasRows()
		if err != nil {
			return err
		}
		e.replica.IsUnsettled = e.replica.IsUnsettled || hasRows
		if !hasRows {
			next.Type = want
		}
		e.isLate = e.isLate || next.Type != have.Type
	}
	if _, err := fitOf(p.conn, Field{Column: next, From: column.From, System: p.layout.System}); err != nil {
		return err
	}

	// A comment that a user has written stays until the source's changes.
	comment := column.From.Comment
	if comment != old.From.Comment && (have.Comment == "" || !p.isUsers && !p.hasShards()) {
		next.Comment = comment
	}
	if next != have {
		e.Change = append(e.Change, next)
	}
	return nil
}

// narrowing returns the columns that can take their layout's type now, and whether that is all of them.
func (p *plan) narrowing(ctx context.Context) (narrowed []Column, isSettled bool, err error) {
	isSettled = true
	for i, want := range p.design.Types {
		have := p.table.Column(p.names[i])
		if have == nil || have.Type == want || p.replica.Columns[p.predecessors[i]].IsUsers {
			continue
		}
		converts := false
		if !slices.Contains(p.layout.Key, i) || !p.hasOutgrownIndex() {
			if converts, err = p.conn.Converts(ctx, p.table, have.Name, want); err != nil {
				return nil, false, err
			}
		}
		if converts {
			narrowed = append(narrowed, Column{Name: have.Name, Type: want, Comment: have.Comment})
		}
		isSettled = isSettled && converts
	}
	return narrowed, isSettled, nil
}
