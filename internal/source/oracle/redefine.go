package oracle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// redefine takes a captured table's definition of today, which may be later than the commit that calls for it.
func (s *surveyor) redefine(ctx context.Context, n name, commit int64) error {
	server := s.catalog.server
	var found map[name]*described
	err := s.side.Use(func(conn *wire.Conn) (err error) {
		found, err = (&catalog{conn, server}).describe(ctx, []name{n})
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
	today.inherit(old)
	tables.define(n, &today.table)
	if old.keyForm() != today.keyForm() {
		s.options.Log.Warn("the key has changed, so the table is read again", "table", n.String())
		tables.restartSnapshot(n, commit)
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
func (s *surveyor) learnColumn(ctx context.Context, n name, column string, commit int64) error {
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
	if err := s.redefine(ctx, n, commit); err != nil {
		return err
	}
	t = tables.known.Captured[n]
	switch {
	case t.hasColumn(column), slices.Contains(t.Ignored, column):
		return nil
	case strings.HasPrefix(column, "COL "):
		return errMismatch
	}
	return fmt.Errorf("the type of column %s is not known, since the table no longer has it", column)
}
