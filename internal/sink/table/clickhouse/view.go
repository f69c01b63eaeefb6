package clickhouse

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// viewComment begins that of each view. A digest of the view's definition follows.
const viewComment = "Kept by plainrow "

var hiddenColumns = []string{versionColumn, removedColumn, database.HashColumn, database.SerialColumn}

// viewStatement makes or replaces the view, which has a user's columns too.
func (s *storage) viewStatement() (statement, comment string) {
	isHidden := func(c column) bool { return slices.Contains(hiddenColumns, c.Name) || c.kind == "EPHEMERAL" }
	shown := slices.DeleteFunc(slices.Clone(s.columns), isHidden)
	declare := func(c column) string { return quote(c.Name) + " " + describe(c.declared, c.Comment) }
	name := func(c column) string { return quote(c.Name) }
	statement = fmt.Sprintf("CREATE OR REPLACE VIEW %s (%s) AS (SELECT %s FROM %s FINAL)",
		quote(s.view), spellAll(shown, declare), spellAll(shown, name), quote(s.name))
	comment = viewComment + digest(statement)
	return statement + " COMMENT " + literal(comment), comment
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
