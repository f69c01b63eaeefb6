package postgres

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// selection judges listed tables. A table matches if the patterns take its name. It is selected if it
// also is of a kind that is meant, and captured if it also is published and has no flaw.
type selection struct {
	options     *source.Options
	control     *control
	publication *publication
}

func (s *selection) matches(n name) bool { return s.options.Selects(n.Schema, n.Table) }

func (s *selection) selects(t *listed) bool {
	byDefault := t.Logged && !t.OfExtension && !t.isWorkTable() && (t.Published || s.publication.isOwn())
	return s.matches(t.name) && (byDefault || len(s.options.Tables) > 0)
}

func (s *selection) captures(t *listed) bool { return s.selects(t) && t.Published && s.flaw(t) == "" }

func (s *selection) selected(all []*listed) []*listed {
	return slices.DeleteFunc(slices.Clone(all), func(t *listed) bool { return !s.selects(t) })
}

func (s *selection) captured(all []*listed) []*listed {
	return slices.DeleteFunc(slices.Clone(all), func(t *listed) bool { return !s.captures(t) })
}

// The tables that pg_repack and pg-osc fill while they rebuild another.
var (
	repackTable = regexp.MustCompile(`^(log|table)_[0-9]+$`)
	pgoscTable  = regexp.MustCompile(`^pgosc_(at|st|op_table)_`)
)

func (n name) isWorkTable() bool {
	return n.Schema == "repack" && repackTable.MatchString(n.Table) || pgoscTable.MatchString(n.Table)
}

func withFix(problem, sql string) string {
	return problem + "; run: " + sql + "; or leave it out with --exclude-tables"
}

// flaw completes a sentence on why a table cannot be captured, or returns nothing.
func (s *selection) flaw(t *listed) string {
	user := wire.Identifier(s.control.dialer.config.User)
	own := s.publication.isOwn()
	switch {
	case !t.Readable:
		return withFix("may not be read by this role", fmt.Sprintf(
			"GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %[2]s", wire.Identifier(t.Schema), user, t.quoted()))
	case t.RowSecurity:
		return withFix("has row-level security, which would hide rows from the snapshot",
			"ALTER ROLE "+user+" BYPASSRLS")
	case own && !t.Owned:
		return "is not owned by this role, which therefore cannot publish it; have its owner make a publication " +
			"and give that with --publication, or leave it out with --exclude-tables"
	case !own && !t.Published:
		return withFix("is not in the publication",
			"ALTER PUBLICATION "+wire.Identifier(s.publication.name())+" ADD TABLE "+t.quoted())
	case t.Filtered || slices.ContainsFunc(t.parts, func(p *listed) bool { return p.Filtered }):
		return "is published with a row filter or a column list, so its changes would not match its snapshot; " +
			"publish it whole"
	case t.KeyDeferrable:
		return "has a deferrable primary key, which cannot identify rows in the log; " +
			"give it a unique index over NOT NULL columns and ALTER TABLE ... REPLICA IDENTITY USING INDEX, " +
			"or leave it out with --exclude-tables"
	case own && t.partitioned() && t.Key == nil:
		return "is partitioned and has no primary key, so publishing it would make UPDATE and DELETE fail on each " +
			"new partition, which starts with no REPLICA IDENTITY; " +
			"add a primary key, or leave it out with --exclude-tables"
	}
	for _, leaf := range t.leaves() {
		problem, sql := s.leafFlaw(t, leaf)
		if problem == "" {
			continue
		}
		if leaf != t {
			problem = "has a partition, " + leaf.String() + ", that " + problem
		}
		return withFix(problem, sql)
	}
	return ""
}

// The values of listed.Identity that use no key.
const (
	identityFull    = "f"
	identityNothing = "n"
)

func (s *selection) leafFlaw(root, leaf *listed) (problem, sql string) {
	const foreignTable = "f"
	alter := "ALTER TABLE " + leaf.quoted()
	makeFull := alter + " REPLICA IDENTITY FULL"
	full := leaf.Identity == identityFull
	unsent := s.unsentColumns(leaf)
	isUnsent := func(column string) bool { return slices.Contains(unsent, column) }
	switch {
	case leaf.Kind == foreignTable:
		return "is a foreign table, whose changes are not in the log",
			"ALTER TABLE " + root.quoted() + " DETACH PARTITION " + leaf.quoted()
	case !leaf.Logged:
		return "is unlogged", alter + " SET LOGGED"
	case leaf != root && !full && leaf.Identity != identityNothing && !slices.Equal(leaf.Key, root.Key):
		return "identifies rows by another key than its root", makeFull
	case !full && slices.ContainsFunc(leaf.Key, isUnsent):
		return "has a generated column in its key, which the server does not send", makeFull
	case !s.publication.isOwn():
		return "", "" // whatever publishing does to it is done already
	case leaf.Identity == identityNothing, !full && leaf.Key == nil:
		return "has no key that identifies rows in the log, so publishing it would make its UPDATEs and DELETEs fail",
			makeFull
	case full && s.control.version >= sendsGeneratedFrom && unsent != nil:
		problem = "has REPLICA IDENTITY FULL and the virtual generated column " + strings.Join(unsent, ", ") +
			", so publishing it would make its UPDATEs fail (it needs a primary key instead)"
		return problem, alter + " REPLICA IDENTITY DEFAULT"
	}
	return "", ""
}

// unsentColumns are the generated columns that the stream lacks, and that the snapshot therefore leaves out too.
func (s *selection) unsentColumns(t *listed) []string {
	if s.publication.generated {
		return t.Virtual
	}
	return slices.Concat(t.Stored, t.Virtual)
}

// checkPatterns fails on a pattern that matches nothing. A table that is known but not listed
// counts too: it was dropped while plainrow was stopped, and its truncate record is still to come.
func (s *selection) checkPatterns(all []*listed, known *tables, resumed bool) error {
	var candidates, selected []pattern.Name
	for _, t := range all {
		candidates = append(candidates, t.forPatterns())
		if s.selects(t) {
			selected = append(selected, t.forPatterns())
		}
	}
	for t := range known.all() {
		candidates = append(candidates, t.forPatterns())
	}
	if err := s.options.CheckPatterns(candidates, selected, resumed); err != nil {
		return err
	}
	if len(s.options.Boolean) == 0 && len(s.options.NotBoolean) == 0 {
		return nil
	}
	columns, err := s.integerColumns()
	if err != nil {
		return err
	}
	return s.options.CheckColumns(columns, resumed)
}

// integerColumns names each one of the matching tables twice: with the table's schema, and without.
func (s *selection) integerColumns() (columns []pattern.Name, err error) {
	rows, err := s.control.query(`SELECT nspname, relname, attname
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_type t ON t.oid = atttypid
		WHERE relkind IN ('r', 'p') AND nspname NOT IN ('pg_catalog', 'information_schema')
		AND ARRAY[t.oid, typbasetype] && '{20,21,23}'`)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if n := (name{row[0], row[1]}); s.matches(n) {
			columns = append(columns, pattern.Name{Owner: n.Table, Name: row[2]})
			columns = append(columns, pattern.Name{Owner: n.String(), Name: row[2]})
		}
	}
	return columns, nil
}
