package schema

import (
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// Situation is what a schema change must heed besides the layouts.
type Situation struct {
	KeepsDeleted bool
	// IsFromEvents says that the source is no database, so that a column which seems gone may only be left out.
	IsFromEvents bool
	// IsReadAgain says that the run begins by reading the table again, so that the IDs of its columns prove nothing.
	IsReadAgain bool
	// FollowsRewrites says that the rows come again if the change has rewritten them.
	FollowsRewrites bool
	// HasRows counts those of all replicas, and marked ones too.
	HasRows bool
	// HasPresentRows reports whether a replica has rows that are not marked as deleted.
	// It is costly, and is called only if HasRows is set.
	HasPresentRows func(*Replica) (bool, error)
	// UsersColumns has the names of the fields that others have added.
	UsersColumns []string
	// LastID is the highest that a new field must not have.
	LastID int
}

// plan gives a table a layout. It changes only after and replica.
type plan struct {
	*Migration
	situation Situation
	layout    *change.Table
	// held is the replica before. It has no columns if the table is new to the source's.
	held *Replica
	// isNew says that the table holds no present rows of the source's.
	isNew   bool
	replica *Replica
}

// Alter returns how the table comes to hold a layout.
func (t *Table) Alter(layout *change.Table, situation Situation) (*Migration, error) {
	p := &plan{Migration: newMigration(t, layout), situation: situation, layout: layout}
	p.After.LastID = max(t.LastID, situation.LastID)
	if err := p.findReplica(); err != nil {
		return nil, err
	}
	places := p.match()
	p.replica = &Replica{Layout: layout}
	for i, from := range layout.Columns {
		p.planColumn(from, places[i])
	}
	for place, column := range p.held.Columns {
		if !slices.Contains(places, place) {
			p.planLostColumn(column)
		}
	}
	p.After.put(p.replica)
	p.dropUnusedFields()
	p.sortFields()
	if err := p.nameFields(); err != nil {
		return nil, err
	}
	if err := p.planKey(); err != nil {
		return nil, err
	}
	if situation.KeepsDeleted && p.After.DeletedID == 0 {
		p.After = p.After.withDeleted(0)
		p.widen(AllRows)
	}
	return p.Migration, nil
}

func (p *plan) isMerged() bool { return p.Shard != "" }

// CheckRoom fails if a table has another source, with which a layout's cannot share it.
func (t *Table) CheckRoom(layout *change.Table) error {
	isMerged := layout.Destination().Shard != ""
	for _, other := range t.Active() {
		if other.Source() != layout.String() && (!isMerged || other.Shard() == "") {
			return fmt.Errorf("it holds the rows of %s; "+
				"use --route to give one of them another name, or --merge for both", other.Source())
		}
	}
	return nil
}

func (p *plan) findReplica() error {
	if err := p.Before.CheckRoom(p.layout); err != nil {
		return err
	}
	if p.held = p.Before.Replica(p.layout); p.held != nil {
		p.isNew = p.held.IsRetired
		return nil
	}
	p.isNew = true
	isShard := func(r *Replica) bool { return r.Shard() != "" }
	joinsShards := p.isMerged() && slices.ContainsFunc(p.Before.Replicas, isShard)
	if p.situation.HasRows && !joinsShards {
		if err := p.requireOnlyMarkedRows(); err != nil {
			return err
		}
	}
	// A table may take the place of one that is gone, with its columns and its marked rows.
	if p.held = p.Before.ReplicaOf(p.Shard); p.held == nil {
		p.held = &Replica{Layout: p.layout}
	}
	if !p.situation.HasRows && !joinsShards {
		p.After.Replicas = nil
	}
	return nil
}

// requireOnlyMarkedRows is for a table that passes to another source. Any other row would seem to be that one's.
func (p *plan) requireOnlyMarkedRows() error {
	refusal := fmt.Errorf("it holds rows that are not those of %s; "+
		"drop that table, or use --route to write to another", p.layout)
	if !p.situation.KeepsDeleted {
		return refusal
	}
	for _, other := range p.Before.Replicas {
		hasRows, err := p.situation.HasPresentRows(other)
		if err != nil {
			return err
		}
		if hasRows {
			return refusal
		}
	}
	return nil
}

// match gives each of the layout's columns its place in the held replica, or -1. It goes by ID, and then by name.
// One shard cannot rename a column for all, so there only names count.
func (p *plan) match() []int {
	held := p.held.Columns
	places := slices.Repeat([]int{-1}, len(p.layout.Columns))
	trustsIDs := !p.isMerged() && !p.situation.IsReadAgain
	for i, column := range p.layout.Columns {
		if trustsIDs && column.ID != 0 {
			places[i] = slices.IndexFunc(held, func(c Column) bool { return c.From.ID == column.ID })
		}
	}
	keptMayReturn := p.isMerged() || p.situation.IsFromEvents
	for i, column := range p.layout.Columns {
		place := slices.IndexFunc(held, func(c Column) bool {
			return c.From.Name == column.Name && (!c.IsKept || keptMayReturn)
		})
		if places[i] < 0 && !slices.Contains(places, place) {
			places[i] = place
		}
	}
	return places
}

func (p *plan) planColumn(from change.Column, place int) {
	old := Column{Field: p.fieldFor(from.Name)}
	if place >= 0 {
		old = p.held.Columns[place]
	}
	id := p.planField(old.Field, from)
	p.replica.Columns = append(p.replica.Columns, Column{Field: id, From: from})

	isAdded := place < 0 || old.IsKept
	switch {
	case isAdded && from.Initial != nil && from.Initial.State != change.Null && !p.isNew:
		p.fill(id, *from.Initial)
	case old.IsKept && !p.situation.IsFromEvents:
		p.fill(id, null)
	case !isAdded && isSpelledAnew(*p.After.Field(id), old.From.Type, from.Type):
		p.widen(ShardRows)
	case !isAdded && p.Before.RawID != 0 && isFlagTurnedNumber(old.From.Type, from.Type):
		p.widen(ShardRows)
	}
}

// fieldFor finds the field of a column that is new to the replica: that of other shards, or one that a table had
// when it was taken on. It returns 0 if there is none.
func (p *plan) fieldFor(name string) int {
	for _, other := range p.After.Replicas {
		column := find(other.Columns, func(c Column) bool { return c.From.Name == name })
		if column != nil && other.Shard() != p.Shard && p.replica.ColumnIn(column.Field) == nil {
			return column.Field
		}
	}
	for _, field := range p.Before.Fields {
		isFree := !p.Before.isUsed(field.ID) && p.replica.ColumnIn(field.ID) == nil && p.After.Field(field.ID) != nil
		if isFree && fold(field.Name) == fold(name) {
			return field.ID
		}
	}
	return 0
}

func (t *Table) isUsed(field int) bool {
	uses := func(r *Replica) bool { return r.ColumnIn(field) != nil }
	return field == t.DeletedID || slices.ContainsFunc(t.Replicas, uses)
}

// isShared reports whether a shard other than the replica has a field.
func (p *plan) isShared(field int) bool {
	return slices.ContainsFunc(p.After.Replicas, func(r *Replica) bool {
		mayHaveRows := !r.IsRetired || p.situation.KeepsDeleted
		return r.Shard() != p.Shard && mayHaveRows && r.ColumnIn(field) != nil
	})
}

// planField makes a field, which may be 0, hold a column. It returns the field's ID afterwards.
func (p *plan) planField(id int, from change.Column) int {
	want := StoredType(from.Type)
	field := p.After.Field(id)
	if field == nil {
		p.After.Fields = append(p.After.Fields, p.newField(Field{Comment: from.Comment}, want))
		return p.After.Fields[len(p.After.Fields)-1].ID
	}
	if !p.isShared(id) || field.Comment == "" {
		field.Comment = from.Comment
	}
	// No refresh replaces the values of events, nor those that a shard got while the field was shared.
	keepsValues := p.situation.HasRows && (p.situation.IsFromEvents || p.isMerged())
	if keepsValues || p.isShared(id) {
		want = union(field.Type, want)
	}
	if promotes(field.Type, want) {
		field.Type = want
		return id
	}
	*field = p.newField(*field, want)
	p.origins[field.ID] = id
	p.replaceField(id, field.ID)
	p.widen(AllRows)
	return field.ID
}

func (p *plan) newField(like Field, t change.Type) Field {
	field := Field{ID: p.After.newID(), Name: like.Name, Type: t, Comment: like.Comment}
	if t.Kind == change.Array {
		field.ElementID = p.After.newID()
	}
	return field
}

// replaceField changes the other replicas. A next of 0 removes their columns.
func (p *plan) replaceField(old, next int) {
	for i, other := range p.After.Replicas {
		if other.ColumnIn(old) == nil {
			continue
		}
		changed := other.clone()
		changed.ColumnIn(old).Field = next
		changed.Columns = slices.DeleteFunc(changed.Columns, func(c Column) bool { return c.Field == 0 })
		p.After.Replicas[i] = changed
	}
}

// planLostColumn is for one that the layout lacks.
func (p *plan) planLostColumn(column Column) {
	switch {
	case p.situation.KeepsDeleted, p.situation.IsFromEvents:
		column.IsKept, column.From.ID = true, 0
		p.replica.Columns = append(p.replica.Columns, column)
	case p.isShared(column.Field):
		p.fill(column.Field, null)
	default:
		p.replaceField(column.Field, 0)
	}
}

func (p *plan) dropUnusedFields() {
	count := len(p.After.Fields)
	p.After.Fields = slices.DeleteFunc(p.After.Fields, func(f Field) bool { return !p.After.isUsed(f.ID) })
	if len(p.After.Fields) < count && p.Before.RawID != 0 {
		p.widen(AllRows) // the raw values of a dropped column go with it
	}
}

// sortFields gives them the source's order. Those of a merged table stay in the order in which they came.
func (p *plan) sortFields() {
	rank := map[int]int{p.After.DeletedID: 1}
	for i, column := range p.replica.Columns {
		if !p.isMerged() {
			rank[column.Field] = i - len(p.replica.Columns)
		}
	}
	slices.SortStableFunc(p.After.Fields, func(a, b Field) int { return rank[a.ID] - rank[b.ID] })
}
