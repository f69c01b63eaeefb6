package clickhouse

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// viewComment begins that of each view. A digest of the view's definition follows.
const viewComment = "Kept by plainrow "

var hiddenColumns = []string{versionColumn, removedColumn, database.HashColumn, database.SerialColumn}

// viewClauses follow the name in CREATE VIEW. The view has a user's columns too.
func (s *storage) viewClauses() (clauses, comment string) {
	isHidden := func(c column) bool { return slices.Contains(hiddenColumns, c.Name) || c.kind == "EPHEMERAL" }
	shown := slices.DeleteFunc(slices.Clone(s.columns), isHidden)
	declare := func(c column) string { return quote(c.Name) + " " + describe(c.declared, c.Comment) }
	name := func(c column) string { return quote(c.Name) }
	clauses = fmt.Sprintf("(%s) AS (SELECT %s FROM %s FINAL)",
		spellAll(shown, declare), spellAll(shown, name), quote(s.name))
	comment = viewComment + digest(clauses)
	return clauses + " COMMENT " + literal(comment), comment
}

// show makes or replaces the view of a storage.
func (d *definer) show(ctx context.Context, s *storage) error {
	draft := d.transaction.session.newName(draftRole)
	clauses, _ := s.viewClauses()
	if err := d.exec(ctx, "CREATE VIEW "+quote(draft)+" "+clauses); err != nil {
		return err
	}
	return d.install(ctx, draft, s.view)
}

// describe returns what follows a column's name in its declaration.
func describe(typeName, comment string) string {
	if comment == "" {
		return typeName
	}
	return typeName + " COMMENT " + literal(comment)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
