package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// redefine takes a captured table's definition of today, which may be later than the statement that calls for it.
func (s *surveyor) redefine(ctx context.Context, n name, statement redo.Alter) error {
	server := s.catalog.server
	var found map[name]*described
	var now int64
	err := s.side.Use(func(conn *wire.Conn) (err error) {
		c := &catalog{conn, server}
		if found, err = c.describe(ctx, []name{n}); err != nil {
			return err
		}
		now, err = c.currentSCN(ctx) // rows from before it may not fit the definition
		return err
	})
	if err != nil {
		return passOn(err)
	}
	today := found[n]
	if today == nil || s.isDeparting(n) {
		return nil
	}
	// LogMiner says nothing of a table that it ignores.
	if failures := server.checkDefinition(n, today); failures != nil {
		return passOn(fmt.Errorf("DDL has made a captured table unfit; "+
			"fix it and run with --resnapshot for it, or exclude it:\n%w", refusal(failures)))
	}
	tables := &s.state.tables
	old := tables.known.Captured[n]
	if slices.ContainsFunc(today.virtual, func(column string) bool { return !slices.Contains(old.Ignored, column) }) {
		logWarnings(s.options.Log, []source.Finding{today.virtualWarning(n)})
	}
	today.inherit(old)
	tables.define(n, &today.table)
	s.followRewrite(n, findRewrite(old, today, statement), now)
	if old.keyForm() != today.keyForm() {
		tables.forgetKeys(n, now)
	}
	return nil
}

// inherit gives a new definition what the log ahead may still show of the old one.
func (t *table) inherit(old *table) {
	t.Objects = old.Objects
	t.Ignored = slices.DeleteFunc(sortedUnion(t.Ignored, old.Ignored), t.hasColumn)
	for _, c := range slices.Concat(old.Columns, old.Former) {
		if !t.hasColumn(c.Name) && columnNamed(t.Former, c.Name) < 0 {
			c.NotNull = false // later rows have no value for it
			t.Former = append(t.Former, c)
		}
	}
}

func (t *table) hasColumn(name string) bool { return columnNamed(t.Columns, name) >= 0 }

// learnColumn meets a column that is in the log but not in the definition.
func (s *surveyor) learnColumn(ctx context.Context, n name, column string) error {
	tables := &s.state.tables
	t := tables.known.Captured[n]
	if slices.Contains(t.Ignored, column) {
		return nil
	}
	if i := columnNamed(t.Former, column); i >= 0 {
		wider := *t
		wider.Columns = append(slices.Clip(t.Columns), t.Former[i])
		wider.Former = slices.Delete(slices.Clone(t.Former), i, i+1)
		tables.define(n, &wider)
		return nil
	}
	if err := s.redefine(ctx, n, redo.Alter{}); err != nil {
		return err
	}
	t = tables.known.Captured[n]
	switch {
	case t.hasColumn(column):
		// No statement has told how it came, so older rows may have a value in it.
		s.followRewrite(n, rewrite{source.ValuesRewritten, "the column " + column + " is new"}, s.state.at.SCN)
		return nil
	case slices.Contains(t.Ignored, column):
		return nil
	case strings.HasPrefix(column, "COL "):
		return errMismatch
	}
	return fmt.Errorf("the type of column %s is not known, since the table no longer has it", column)
}
