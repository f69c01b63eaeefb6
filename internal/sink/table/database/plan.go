package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// plan compares a layout with its table and its replica. It reads from the server, and changes nothing.
type plan struct {
	conn   Conn
	step   step
	layout *change.Table
	design Design

	// table is nil if there is none.
	table *Table
	// replica has no columns if the table is new to the pipeline.
	replica    *replica
	neighbours []*replica
	// isNew says that the replica holds no rows of a present source table, so nothing that it lacks is a loss.
	isNew bool
	// isUsers says that no pipeline has made the table.
	isUsers bool
	// usersKey has those of the layout's columns whose types in the design are a user's.
	usersKey []int

	// For each of the layout's columns, these have its place in the replica or -1, and its name in the table.
	predecessors []int
	names        []string
}

func newPlan(ctx context.Context, t *transaction, s step, layout *change.Table) (_ *plan, err error) {
	key := keyOf(t.conn(), layout)
	p := &plan{conn: t.conn(), step: s, layout: layout, replica: t.registry.get(key)}
	if p.design, err = p.conn.Design(layout); err != nil {
		return nil, refusal{err}
	}
	if p.table, err = t.open(ctx, key.name); err != nil {
		return nil, err
	}
	// Others have no say in a table that is gone, unless they are to share it.
	if p.table != nil || key.shard != "" {
		if p.neighbours, err = t.registry.neighbours(ctx, t.link.ledger(), key); err != nil {
			return nil, err
		}
	}
	p.isNew = p.replica == nil || p.replica.IsRetired
	if err := p.claim(ctx, key.name); err != nil {
		return nil, err
	}
	if (p.table == nil || p.replica.isOutlived(p.neighbours)) && !p.mayRebuild() {
		return nil, refusal{missing("the table " + key.name.String())}
	}
	p.match()
	p.chooseNames()
	p.keepUsersKey()
	return p, nil
}

func (p *plan) editable() Name { return editable(p.conn, p.table.Name) }

func (p *plan) mayRebuild() bool { return p.isNew || p.step.has(isReadAgain) }

func missing(what string) error {
	return fmt.Errorf("%s is gone from the destination; use --resnapshot to read the source's table again", what)
}

// claim fails if the table is not this replica's to write.
func (p *plan) claim(ctx context.Context, name Name) error {
	isKnown := p.replica != nil
	if !isKnown {
		p.replica = &replica{Name: name, Layout: p.layout}
	}
	if other := p.replica.conflictWith(p.neighbours); other != nil && p.table != nil {
		return refusal{fmt.Errorf("%s holds the rows of %s; "+
			"use --route to give one of them another name, or --merge for both", name, other)}
	}
	if isKnown || p.table == nil {
		return nil
	}
	p.isUsers = len(p.neighbours) == 0
	if p.replica.isMerged() && slices.ContainsFunc(p.neighbours, (*replica).isMerged) {
		return nil
	}

	// A table may take the place of one that is gone, with its columns and its marked rows.
	last := slices.IndexFunc(p.neighbours, func(r *replica) bool { return r.pipeline == "" })
	if last >= 0 {
		p.replica.Columns, p.replica.Key = p.neighbours[last].Columns, p.neighbours[last].Key
	}
	if last >= 0 && p.step.has(keepsDeleted) {
		return nil
	}
	hasRows, err := p.conn.HasValues(ctx, p.table, "", "")
	if hasRows {
		return refusal{fmt.Errorf("%s holds rows that this pipeline has not written; "+
			"empty or drop that table, or use --route to write to another", editable(p.conn, name))}
	}
	return err
}

// conflictWith returns a replica that cannot share a table with this one, or nil.
func (r *replica) conflictWith(neighbours []*replica) *replica {
	for _, other := range activeOnes(neighbours) {
		isSuccessor := other.pipeline == "" && other.source() == r.source()
		if !isSuccessor && (!r.isMerged() || !other.isMerged()) {
			return other
		}
	}
	return nil
}

// match goes by ID, and then by name. One shard cannot rename a column for all, so there only names count.
func (p *plan) match() {
	held := p.replica.Columns
	p.predecessors = slices.Repeat([]int{-1}, len(p.layout.Columns))
	trustsIDs := !p.replica.isMerged() && !p.step.has(isReadAgain)
	for i, column := range p.layout.Columns {
		if trustsIDs && column.ID != 0 {
			p.predecessors[i] = slices.IndexFunc(held, func(c replicaColumn) bool { return c.From.ID == column.ID })
		}
	}
	for i, column := range p.layout.Columns {
		if p.predecessors[i] >= 0 {
			continue
		}
		for place, old := range held {
			mayReturn := !old.IsKept || old.IsUsers || p.replica.isMerged() || p.step.has(isFromEvents)
			if mayReturn && old.From.Name == column.Name && !slices.Contains(p.predecessors, place) {
				p.predecessors[i] = place
			}
		}
	}
}

// hasShards reports whether other tables are merged into this one.
func (p *plan) hasShards() bool { return p.replica.isMerged() && len(p.neighbours) > 0 }

func (p *plan) key() (names []string) {
	for _, i := range p.layout.Key {
		names = append(names, p.names[i])
	}
	return names
}

func (p *plan) identity() Identity {
	switch {
	case len(p.layout.Key) == 0:
		return ByContent
	case p.design.HashesKey:
		return ByHash
	}
	return ByKey
}

// creation returns a table that is not there, and its replica.
func (p *plan) creation() (*Table, *replica) {
	table := &Table{Name: p.replica.Name, Identity: p.identity(), Key: p.key()}
	made := &replica{Name: table.Name, Layout: p.layout, Key: table.Key}
	if made.isMerged() {
		made.Generation = max(p.replica.Generation, latestGeneration(p.neighbours)) + 1
	}
	for i, column := range p.layout.Columns {
		name := p.names[i]
		table.Columns = append(table.Columns, Column{Name: name, Type: p.design.Types[i], Comment: column.Comment})
		made.Columns = append(made.Columns, replicaColumn{Name: name, From: column})
	}
	if p.step.has(keepsDeleted) {
		table.Columns = append(table.Columns, Column{Name: DeletedColumn})
	}
	return table, made
}
