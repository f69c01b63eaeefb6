package oracle

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/row"
)

// rewrite is how far DDL has made a table's delivered rows stale, and why.
type rewrite struct {
	degree source.Rewrite
	cause  string
}

// alteration finds the rewrite of one statement. The catalog may be several statements ahead of the log, so
// neither is enough alone: the two definitions show changes of type, and the statement shows where values came from.
type alteration struct {
	old   *table
	today *described
	found rewrite
}

func findRewrite(old *table, today *described, statement redo.Alter) rewrite {
	a := alteration{old: old, today: today}
	a.compareKeys(statement)
	a.readStatement(statement)
	a.compareColumns()
	return a.found
}

func (a *alteration) note(degree source.Rewrite, cause string) {
	if degree > a.found.degree {
		a.found = rewrite{degree, cause}
	}
}

// noteColumn passes over a column that records lack today, whose old values cannot mislead.
func (a *alteration) noteColumn(column, what string) {
	switch {
	case slices.Contains(a.today.Key, column):
		a.note(source.RowsRewritten, "the key's column "+column+" "+what)
	case a.today.hasColumn(column):
		a.note(source.ValuesRewritten, "the column "+column+" "+what)
	}
}

func (a *alteration) compareKeys(statement redo.Alter) {
	if a.old.keyForm() != a.today.keyForm() {
		a.note(source.RowsRewritten, "the key has changed")
		return
	}
	// While the key was off, rows may have shared its values, and so have replaced each other in the output.
	namesKey := statement.NamesKey || slices.Contains(statement.Constraints, a.today.keyName)
	if a.today.Key != nil && namesKey {
		a.note(source.RowsRewritten, "the primary key was altered")
	}
	// A wider number is the same value, but formats write a decimal otherwise than an integer.
	if !slices.Equal(a.old.keyKinds(), a.today.keyKinds()) {
		a.note(source.RowsRewritten, "the key has another type")
	}
}

func (t *table) keyKinds() (kinds []change.Kind) {
	layout := row.NewLayout(change.Table{}, t.Columns, t.Key).Table
	for _, i := range layout.Key {
		kinds = append(kinds, layout.Columns[i].Type.Kind)
	}
	return kinds
}

const addedAgain = "was dropped and added again"

func (a *alteration) readStatement(statement redo.Alter) {
	for _, column := range statement.Filled {
		a.noteColumn(column, "was added with a value")
		isKnown := a.today.hasColumn(column) || slices.Contains(a.today.Ignored, column) || a.old.hasColumn(column)
		if !isKnown { // it is gone again, or the statement was misread
			a.note(source.ValuesRewritten, "a column may have been added with a value")
		}
	}
	for _, column := range statement.Dropped {
		a.noteColumn(column, addedAgain)
	}
	a.noteColumn(statement.To, "was called "+statement.From)
	a.noteColumn(statement.From, addedAgain)
	// A type that has come and gone may have left its mark, as CHAR does its padding.
	for _, retyping := range statement.Retyped {
		i := columnNamed(a.today.Columns, retyping.Column)
		if i >= 0 && !strings.HasPrefix(a.today.Columns[i].Type, retyping.Type) {
			a.noteColumn(retyping.Column, "has had another type")
		}
	}
}

func (a *alteration) compareColumns() {
	for _, c := range a.today.Columns {
		if i := columnNamed(a.old.Columns, c.Name); i >= 0 && !c.KeepsValuesOf(a.old.Columns[i]) {
			a.noteColumn(c.Name, "has another type")
		}
		if columnNamed(a.old.Former, c.Name) >= 0 {
			a.noteColumn(c.Name, addedAgain)
		}
	}
}

// followRewrite has a table read again as its policy says, once the log is read up to an SCN.
func (s *surveyor) followRewrite(n name, found rewrite, notBefore int64) {
	if found.degree == source.NoRewrite {
		return
	}
	tables := &s.state.tables
	hasKey := tables.known.Captured[n].Key != nil
	needsTruncate := found.degree == source.RowsRewritten || !hasKey
	// A read that is yet to begin serves all the statements of a backlog.
	before := tables.pending.Get(n)
	if before.isUnbegun() && (!before.Refreshes || !needsTruncate) {
		tables.delay(n, notBefore)
		return
	}
	if degree := s.options.OnRewrite(n.pattern(), found.degree, hasKey, found.cause); degree != source.NoRewrite {
		tables.restartAfter(degree, n, notBefore)
	}
}
