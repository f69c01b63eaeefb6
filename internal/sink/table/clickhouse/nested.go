package clickhouse

import (
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// The server takes a column x.y for a member of a nested column x. So it refuses to rename it to z, and to add x
// beside it, and it empties x.y when x is dropped. Such a table is rebuilt, and its empty model takes detours.

func isNestedRename(r database.Rename) bool { return strings.Contains(r.From+r.To, ".") }

// names lists those that the table has before or after.
func (m *migration) names() (names []string) {
	for _, c := range m.before.columns {
		names = append(names, c.Name)
	}
	for _, c := range m.Add {
		names = append(names, c.Name)
	}
	for _, r := range m.Rename {
		names = append(names, r.To)
	}
	return names
}

// hasMembers reports whether the server would take a name for that of a nested column.
func (m *migration) hasMembers(name string) bool {
	return slices.ContainsFunc(m.names(), func(other string) bool { return strings.HasPrefix(other, name+".") })
}

func (m *migration) meetsNestedNames() bool {
	return slices.ContainsFunc(m.Rename, isNestedRename) || slices.ContainsFunc(m.names(), m.hasMembers)
}

func (m *migration) renameColumn(r database.Rename) []string {
	if !isNestedRename(r) {
		return []string{"RENAME COLUMN " + quote(r.From) + " TO " + quote(r.To)}
	}
	held := m.before.column(r.From)
	commands := m.addColumn(r.To, describe(held.declared, held.Comment)+" AFTER "+quote(r.From))
	return append(commands, "DROP COLUMN "+quote(r.From))
}

// addColumn takes all that follows the name.
func (m *migration) addColumn(name, description string) []string {
	if !m.hasMembers(name) {
		return []string{"ADD COLUMN " + quote(name) + " " + description}
	}
	nest := name[:strings.Index(name, ".")+1]
	passing := quote(nest + ownPrefix + "passing")
	return []string{"ADD COLUMN " + passing + " " + description, "RENAME COLUMN " + passing + " TO " + quote(name)}
}
