package postgres

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
)

// The log has no DDL, and the catalog keeps only its outcome. So a rewrite is inferred from two shapes of a table,
// with any number of statements between them. Whatever cannot be shown to have kept the values counts as one.
//
// ALTER TYPE with USING may leave the very same type, and nothing in the catalog tells it from one without. What
// it must leave is a new file, a new TOAST table, a new version of the column's row in pg_attribute, and new
// indexes, constraints and default for the column, and new rows. If any of those is as it was, the values are too.

// rewrite is the greatest that was found in a table, and what has caused it.
type rewrite struct {
	degree source.Rewrite
	cause  string
}

// comparison finds the rewrites of one table between two surveys.
type comparison struct {
	before, after           *shape
	typesBefore, typesAfter typeShapes
	// key names the key's columns as before does.
	key []string
	// sightings are what the output has got in between.
	sightings []sighting
	// readsBack says that generated values are read back, which fails while a column is known by another type.
	readsBack bool
	// holdsValues says that the outputs match rows by their values, and not by how records spell those.
	holdsValues bool
	// oldRow is nil unless one was looked for and found.
	oldRow *oldRow

	found rewrite
}

func (c *comparison) run() rewrite {
	c.found = rewrite{}
	for _, now := range c.after.Columns {
		if old := c.before.numbered(now.Number); old != nil {
			c.note(old.Name, c.changeOf(*old, now))
		} else {
			c.note(now.Name, c.valueOfNew(now))
		}
		c.note(now.Name, c.changeOfType(now))
	}
	for _, s := range c.sightings {
		c.explain(s)
	}
	return c.found
}

// note takes what has happened to a column, which is nothing if it is empty.
func (c *comparison) note(column, what string) {
	degree := source.ValuesRewritten
	if slices.Contains(c.key, column) {
		degree = source.RowsRewritten
	}
	if what != "" && degree > c.found.degree {
		c.found = rewrite{degree, "the column " + column + " " + what}
	}
}

// changeOf is for a column that both shapes have.
func (c *comparison) changeOf(old, now column) string {
	sharesDependent := slices.ContainsFunc(old.Dependents, func(oid uint32) bool {
		return slices.Contains(now.Dependents, oid)
	})
	passesForOld := old.Type == now.Type || isText(old.Type) && isText(now.Type)
	switch {
	case old.Name != now.Name:
		return "was renamed to " + now.Name
	case old.Form != now.Form && !c.onlyGainsDigits(old, now), c.readsBack && !passesForOld:
		return "has another type"
	case old.Generated && c.anyHeap(hasOtherExpressions):
		return "may have been generated anew"
	case old.Writer != now.Writer && !sharesDependent && c.oldRow == nil && c.anyHeap(mayBeAltered):
		return "was altered, and the table was written anew"
	}
	return ""
}

// onlyGainsDigits reports whether a timestamp has more digits of fraction, and nothing rests on how it is spelled.
// Records add zeros to it, so a consumer would not find the old row by it: in a key, or in a table with no key.
func (c *comparison) onlyGainsDigits(old, now column) bool {
	const timeOfDay, zonedTime = "1083", "1266" // some destinations hold these as text
	oldBase, oldDigits, _ := strings.Cut(old.Form, " ")
	newBase, newDigits, _ := strings.Cut(now.Form, " ")
	identifiesRows := c.key == nil || slices.Contains(c.key, old.Name)
	gainsDigits := oldBase == newBase && oldBase != timeOfDay && oldBase != zonedTime && oldDigits < newDigits
	return gainsDigits && (c.holdsValues || !identifiesRows)
}

// valueOfNew tells why the rows from before a column may not be NULL in it, or may not be so in the output.
func (c *comparison) valueOfNew(now column) string {
	switch {
	case now.Number <= c.before.Highest:
		return "was not captured before"
	case slices.Contains(c.before.Retired, now.Name), c.before.named(now.Name) != nil:
		return "was dropped and added again"
	case now.Filled:
		return "was added with a default"
	case c.anyHeap(hasOtherFile) && !c.oldRow.isNull(now.Name):
		// Any rewrite moves the value from the catalog into the rows, and the default may be dropped by now.
		return "was added, and the table was written anew"
	}
	return ""
}

// changeOfType looks at the DDL on a column's type, and on those that it is made of.
func (c *comparison) changeOfType(now column) string {
	isNew := c.before.numbered(now.Number) == nil
	if isNew && len(c.sightings) == 0 {
		return "" // the output has no value of it
	}
	for _, oid := range c.typesAfter.within(now.Type) {
		after := c.typesAfter[oid]
		before, known := c.typesBefore[oid]
		if !known && isNew && after.Altered {
			return "has the composite type " + after.Name + ", which may have had other attributes"
		}
		if cause := after.rewriteSince(before); known && cause != "" {
			return "reads differently, since " + cause
		}
	}
	return ""
}

// anyHeap reports whether the storage of the table, or of one of its partitions, has changed in a way.
func (c *comparison) anyHeap(changed func(old, now heap) bool) bool {
	for oid, now := range c.after.Heaps {
		if changed(c.before.heapOf(oid), now) {
			return true
		}
	}
	return false
}

func hasOtherFile(old, now heap) bool { return old.File != now.File }

// mayBeAltered rules out TRUNCATE, VACUUM FULL, CLUSTER and SET TABLESPACE, as far as that can be done.
func mayBeAltered(old, now heap) bool {
	return hasOtherFile(old, now) && (old.Toast == 0 || old.Toast != now.Toast)
}

func hasOtherExpressions(old, now heap) bool {
	return mayBeAltered(old, now) && old.Expressions != now.Expressions
}

// retired returns the Retired of the later shape.
func (c *comparison) retired() []string {
	names := slices.Clone(c.before.Retired)
	for _, old := range c.before.Columns {
		if c.after.numbered(old.Number) == nil {
			names = append(names, old.Name)
		}
	}
	for _, s := range c.sightings {
		for _, sent := range s.Columns {
			names = append(names, sent.Name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return c.after.named(name) != nil })
	slices.Sort(names)
	return slices.Compact(names)
}
