package schema

import (
	"slices"
	"strconv"

	"github.com/plainrow/plainrow/change"
)

// Scope says which stored rows must be written again.
type Scope int

// The scopes. Each includes those before it.
const (
	NoRows Scope = iota
	// ShardRows is those of one replica.
	ShardRows
	AllRows
)

// Migration is a step in a table's history, for one of its replicas.
type Migration struct {
	Before, After *Table
	Shard         string
	Scope         Scope
	// NeedsUniqueKeys says that the change must fail with ErrKeyChanged if two of the replica's rows get the same key.
	NeedsUniqueKeys bool

	// origins has the field that each replaces, where Iceberg cannot change a type in place.
	origins map[int]int
	// fills has the value that all of the replica's rows get in a field, in the type of the source's column.
	fills map[int]change.Value
}

var null = change.Value{State: change.Null}

func newMigration(before *Table, layout *change.Table) *Migration {
	return &Migration{
		Before:  before,
		After:   before.clone(),
		Shard:   layout.Destination().Shard,
		origins: map[int]int{},
		fills:   map[int]change.Value{},
	}
}

// AddingDeleted returns the migration that adds the field which marks deleted rows, with an ID above lastID.
func (t *Table) AddingDeleted(lastID int) *Migration {
	return &Migration{Before: t, After: t.withDeleted(lastID), Scope: AllRows}
}

// Marking returns the migration that marks a replica's rows as deleted. The table must have a field for that.
func (t *Table) Marking(r *Replica) *Migration {
	m := newMigration(t, r.Layout)
	m.fill(t.DeletedID, change.Value{Int: 1})
	return m
}

func (m *Migration) widen(scope Scope) { m.Scope = max(m.Scope, scope) }

func (m *Migration) fill(field int, value change.Value) {
	m.fills[field] = value
	m.widen(ShardRows)
}

// Origin returns the field whose values a field of After takes. It may be one that Before lacks.
func (m *Migration) Origin(field int) int {
	if old, isReplaced := m.origins[field]; isReplaced {
		return old
	}
	return field
}

// Successor is the reverse of Origin.
func (m *Migration) Successor(old int) int {
	for field, origin := range m.origins {
		if origin == old {
			return field
		}
	}
	return old
}

func (m *Migration) successors(old []int) (fields []int) {
	for _, field := range old {
		fields = append(fields, m.Successor(field))
	}
	return fields
}

// Step gives one field of After its value.
type Step struct {
	// From is the place among Before's fields of the value. If it is -1, the value is Fill.
	From int
	Fill change.Value
	// Convert may be nil.
	Convert Converter
}

// Steps has one for each of After's fields, for the rows of any shard.
func (m *Migration) Steps(shard string) (steps []Step) {
	for _, field := range m.After.Fields {
		steps = append(steps, m.step(shard, field))
	}
	return steps
}

func (m *Migration) step(shard string, field Field) Step {
	origin := m.Origin(field.ID)
	column, old := columnIn(m.After, shard, field.ID), columnIn(m.Before, shard, origin)
	if value, isFilled := m.fills[field.ID]; isFilled && shard == m.Shard {
		step := Step{From: -1, Fill: value}
		if column != nil {
			step.Convert = NewConverter(column.From.Type, field.Type)
		}
		return step
	}
	place := slices.IndexFunc(m.Before.Fields, func(f Field) bool { return f.ID == origin })
	switch {
	case place < 0 && field.ID == m.After.DeletedID:
		return Step{From: -1}
	case place < 0:
		return Step{From: -1, Fill: null}
	}
	stored := m.Before.Fields[place].Type
	if column == nil || old == nil {
		return Step{From: place, Convert: NewConverter(stored, field.Type)}
	}
	if isFlagTurnedNumber(old.From.Type, column.From.Type) {
		return Step{From: place, Convert: fromFlag(stored, column.From.Type, field.Type)}
	}
	if origin == field.ID && !isSpelledAnew(field, old.From.Type, column.From.Type) {
		return Step{From: place}
	}
	if stored.Kind == change.Text && areTimes(old.From.Type, column.From.Type) {
		return Step{From: place, Convert: toTimeScale(column.From.Type.Scale)}
	}
	if stored.Kind == change.Text && hasDigits(old.From.Type) && hasDigits(column.From.Type) {
		stored = change.Type{Kind: change.Decimal}
	}
	return Step{From: place, Convert: orRaw(stored, castThrough(stored, column.From.Type, field.Type))}
}

func columnIn(t *Table, shard string, field int) *Column {
	replica := t.ReplicaOf(shard)
	if replica == nil {
		return nil
	}
	return replica.ColumnIn(field)
}

// isSpelledAnew reports whether numbers or times that are held as text get another count of digits after the point.
func isSpelledAnew(field Field, old, now change.Type) bool {
	areFixedNumbers := hasDigits(old) && hasDigits(now) && now.Precision > 0
	return field.Type.Kind == change.Text && (areFixedNumbers || areTimes(old, now)) && old.Scale != now.Scale
}

func areTimes(a, b change.Type) bool { return a.Kind == change.Time && b.Kind == change.Time }

func isFlagTurnedNumber(old, now change.Type) bool { return old.Kind == change.Bool && hasDigits(now) }

// fromFlag also gives back the numbers that a boolean could not hold, since no refresh may follow.
func fromFlag(stored, source, to change.Type) Converter {
	number := change.Type{Kind: change.Int, Precision: 64}
	convertFlag := orRaw(stored, castThrough(stored, source, to))
	convertNumber := orRaw(number, castThrough(number, source, to))
	return func(batch *change.Batch, v *change.Value) {
		if v.State != change.Raw {
			convertFlag(batch, v)
			return
		}
		if n, err := strconv.ParseInt(string(v.Bytes), 10, 64); err == nil {
			*v = change.Value{Int: n}
			convertNumber(batch, v)
		}
	}
}

func hasDigits(t change.Type) bool { return isExactNumber(t.Kind) && t.Kind != change.Bool }

// castThrough gives a stored value the source's type first, where it can. It then has the very digits that the
// source's later changes have, by which its row may be found.
func castThrough(stored, source, to change.Type) cast {
	back, forth, direct := newCast(stored, source), newCast(source, to), newCast(stored, to)
	return func(batch *change.Batch, v *change.Value) bool {
		value := *v
		if back(batch, &value) && forth(batch, &value) {
			*v = value
			return true
		}
		return direct(batch, v)
	}
}
