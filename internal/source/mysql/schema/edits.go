package schema

import (
	"slices"
	"strings"
)

// Edits is what statements did to a table that its definitions before and after may not show.
// It never changes once it is made. Names of columns are in lower case.
type Edits struct {
	Added   []string `json:"added,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
	// Filled are the added columns that got a value, whatever has become of their default since.
	Filled []string `json:"filled,omitempty"`
	// Renamed holds both the old names and the new ones.
	Renamed []string `json:"renamed,omitempty"`
	// Retypes counts the statements that may have changed the types of columns.
	Retypes int `json:"retypes,omitempty"`
	// Restricts says that a check or a scheme of partitions was added, which some rows may not fit.
	Restricts bool `json:"restricts,omitempty"`
	// SkipsRows says that rows which do not fit were left out, as by an online schema change or ALTER IGNORE.
	SkipsRows bool `json:"skips_rows,omitempty"`
	// Pads says that the session read CHAR columns with their padding.
	Pads bool `json:"pads,omitempty"`
	// Lenient says that the session replaced values that it could not convert, and did not fail.
	Lenient bool `json:"lenient,omitempty"`
}

// Then returns what e and later edits do together.
func (e Edits) Then(later Edits) Edits {
	return Edits{
		Added:     union(e.Added, later.Added),
		Dropped:   union(e.Dropped, later.Dropped),
		Filled:    union(e.Filled, later.Filled),
		Renamed:   union(e.Renamed, later.Renamed),
		Retypes:   e.Retypes + later.Retypes,
		Restricts: e.Restricts || later.Restricts,
		SkipsRows: e.SkipsRows || later.SkipsRows,
		Pads:      e.Pads || later.Pads,
		Lenient:   e.Lenient || later.Lenient,
	}
}

// union returns a new list in lower case, with each name once.
func union(a, b []string) []string {
	names := slices.Concat(a, b)
	for i, name := range names {
		names[i] = strings.Clone(strings.ToLower(name))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// summary needs no definition, and is as complete as the clauses that were understood.
func (a *alteration) summary(ignore bool) Edits {
	e := Edits{
		Dropped:   a.dropped,
		Restricts: a.added.checks || a.limitsPartitions,
		SkipsRows: ignore,
		Pads:      a.SQLMode&modePadChar != 0,
		Lenient:   a.SQLMode&modeStrict == 0,
	}
	if a.retypes || a.err != nil {
		e.Retypes = 1
	}
	for _, edit := range a.edits {
		if edit.replaces != "" {
			continue
		}
		e.Added = append(e.Added, edit.Name)
		if startsWithValue(edit.Column, edit.traits) || a.defaults[strings.ToLower(edit.Name)] {
			e.Filled = append(e.Filled, edit.Name)
		}
	}
	isUnknown := len(a.old.Columns) == 0
	for from, to := range a.renames {
		if !strings.EqualFold(from, to) && (isUnknown || a.old.Column(from) >= 0) {
			e.Renamed = append(e.Renamed, from, to)
		}
	}
	return Edits{}.Then(e)
}

// startsWithValue reports whether existing rows get anything but NULL when the column is added.
func startsWithValue(c *Column, traits Traits) bool {
	return c.NotNull || traits.HasDefault || traits.AutoIncrement || traits.Expression != ""
}

// limitsRows reports whether the rest of a statement defines partitions among which a row may find none.
func limitsRows(p parser) bool {
	byValues, open := false, false
	for ; !p.done(); p.advance() {
		byValues = byValues || p.at("values")
		open = open || p.at("maxvalue")
	}
	return byValues && !open
}
