package schema

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A column's id is a hash of its table's name, its own name and the place where it was first known: the logged
// statement that made it, or the position at which its table was read from the server. So a replay of the log gives
// the same ids, and none comes back for another column, although nothing is kept of tables that are gone.
//
// Logged DDL that is understood carries ids through renames and moves. Whatever else makes a definition gives all
// its columns new ids, since any of them may have taken another's name. Thus equal ids prove that two layouts
// share a column, and different ids prove nothing.

// Detail is what no value depends on. It stands apart from Column, by which definitions are compared.
type Detail struct {
	ID int `json:"id,omitempty"`
	// Native is the type as the information schema spells it. See Table.Native.
	Native string `json:"native,omitempty"`
}

// ID returns a column's id, or 0 if it has none.
func (t *Table) ID(c *Column) int { return t.Details[c.Name].ID }

// newID gives no id if the place is unknown.
func newID(place string, table Name, column string) int {
	if place == "" {
		return 0
	}
	const highest = min(math.MaxInt, 1<<53-1) // every reader of JSON keeps so many bits
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", place, table.Database, table.Table, column))
	return int(binary.BigEndian.Uint64(sum[:]) & highest)
}

// withNewIDs returns a copy whose columns are first known at place.
func (t *Table) withNewIDs(name Name, place string) *Table {
	return t.withIDs(func(i int) int { return newID(place, name, t.Columns[i].Name) })
}

func (t *Table) withIDs(idOf func(column int) int) *Table {
	renewed := *t
	renewed.Details = maps.Clone(t.Details)
	for i, c := range t.Columns {
		setDetail(&renewed, c.Name, Detail{ID: idOf(i), Native: t.Details[c.Name].Native})
	}
	return &renewed
}

// setDetail is for a table that is being built, whose map is its own.
func setDetail(t *Table, column string, detail Detail) {
	if t.Details == nil {
		t.Details = make(map[string]Detail, len(t.Columns))
	}
	t.Details[column] = detail
}

func (t *Table) lacksIDs() bool {
	return slices.ContainsFunc(t.Columns, func(c *Column) bool { return t.ID(c) == 0 })
}

// lendIDs returns a description from the server with t's ids, if nothing shows that a column was renamed,
// moved, added or dropped. Otherwise the result has none.
func (t *Table) lendIDs(described *Table) *Table {
	sameColumns := slices.EqualFunc(t.Columns, described.Columns, func(a, b *Column) bool {
		return strings.EqualFold(a.Name, b.Name) && a.readsLike(b)
	})
	return described.withIDs(func(i int) int {
		if !sameColumns {
			return 0
		}
		return t.ID(t.Columns[i])
	})
}

// Redefine takes a definition from the server in place of one that was unknown or wrong. The place names the
// catalog's point of the log. It returns the last definition that was known, if any, and whether anything changed.
func (c Catalog) Redefine(name Name, described *Table, place string) (before *Table, changed bool) {
	stored, doubt := c.Tables[name], c.Unknown[name]
	before = cmp.Or(stored, doubt.Before)
	after := described
	if before != nil {
		after = before.UpdatedTo(described)
	}
	// When the server is asked depends on the pace of a run, so the place is only the last resort.
	switch {
	case after == stored:
		return before, false
	case stored == nil:
		after = after.withNewIDs(name, cmp.Or(doubt.Since, place))
	case stored.lacksIDs():
		after = after.withNewIDs(name, place)
	case after.lacksIDs():
		after = after.withNewIDs(name, fmt.Sprint("after ", stored.Details))
	}
	c.Define(name, after)
	return before, true
}

// Identify gives ids to the definitions of a state that was stored without them.
func (c Catalog) Identify(place string) {
	for name, table := range c.Tables {
		if table != nil && table.lacksIDs() {
			c.Tables[name] = table.withNewIDs(name, place)
		}
	}
}

// dateDoubts notes a statement on the tables that it leaves unknown.
func (c Catalog) dateDoubts(s *Statement, effects []Effect) {
	for _, effect := range effects {
		table, exists := c.Tables[effect.Table]
		doubt := c.Unknown[effect.Table]
		if exists && table == nil && s.Place != "" && (s.Reshapes || doubt.Since == "") {
			doubt.Since = s.Place
			c.Unknown[effect.Table] = doubt
		}
	}
}

// followDetails gives each column of the result the id that it had under its old name, and its native type.
func (a *alteration) followDetails(place string) {
	t := a.table
	t.Details = nil
	for _, c := range t.Columns {
		edit := a.editOf(c)
		var detail Detail
		if i := a.old.Column(edit.replaces); i >= 0 {
			old := a.old.Columns[i]
			detail = a.old.Details[old.Name]
			detail.Native = convertedNative(detail.Native, old.Charset, c.Charset)
		} else {
			detail.ID = newID(place, a.name, c.Name)
		}
		switch {
		case edit.declared.spelling == "":
		case c.Type == Text && edit.replaces != "" && a.convert != "" && a.isMySQL8():
			detail.Native = "" // the server sizes it by the column that it replaces
		default:
			detail.Native = nativeType(a.parser, c, edit.declared)
		}
		setDetail(t, c.Name, detail)
	}
}
