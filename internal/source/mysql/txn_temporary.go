package mysql

import (
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// temporaryTable is one that a session has made while it logged statements.
// In that session it hides the table of the same name.
type temporaryTable struct {
	Server  uint32      `json:"server"`
	Session uint32      `json:"session"`
	Name    schema.Name `json:"name"`
}

// temporaryTables is never changed in place, since checkpoints share it.
type temporaryTables []temporaryTable

// loggedStatement is a statement with what its event says about it.
type loggedStatement struct {
	*schema.Statement
	server, session uint32
	// sessionBound is set if the statement, or an earlier one in the same routine, used a temporary table.
	sessionBound bool
	// databases are those that MySQL opened for it, through triggers and functions too.
	databases []string
}

func (s loggedStatement) temporary(name schema.Name) temporaryTable {
	return temporaryTable{s.server, s.session, name}
}

func (all temporaryTables) hide(s loggedStatement, name schema.Name) bool {
	return slices.Contains(all, s.temporary(name))
}

func (all temporaryTables) without(table temporaryTable) temporaryTables {
	return slices.DeleteFunc(slices.Clone(all), func(other temporaryTable) bool { return other == table })
}

func (all temporaryTables) with(table temporaryTable) temporaryTables {
	return append(all.without(table), table)
}

// follow advances over DDL, and reports whether the statement still concerns a lasting table.
func (all *temporaryTables) follow(s loggedStatement, mariaDB bool) (lasting bool) {
	switch s.Kind {
	case schema.CreateTemporary:
		*all = all.with(s.temporary(s.Tables[0]))
		return false
	case schema.DropTemporary:
		for _, name := range s.Tables {
			*all = all.without(s.temporary(name))
		}
		return false
	case schema.Truncate, schema.AlterTable:
		if !s.sessionBound || !all.hide(s, s.Tables[0]) {
			return true
		}
		if len(s.Tables) > 1 {
			*all = all.without(s.temporary(s.Tables[0])).with(s.temporary(s.Tables[1]))
		}
		return false
	case schema.RenameTables:
		if mariaDB { // MySQL renames no temporary table in this way
			all.followRename(s)
		}
		return len(s.Tables) > 0
	case schema.CreateTable:
		if s.Like != nil && s.sessionBound && all.hide(s, *s.Like) {
			s.Like = &schema.Name{} // its definition is not kept
		}
	default:
	}
	return true
}

// followRename leaves only the pairs of lasting tables in the statement.
func (all *temporaryTables) followRename(s loggedStatement) {
	var lasting []schema.Name
	for pair := range slices.Chunk(s.Tables, 2) {
		if all.hide(s, pair[0]) {
			*all = all.without(s.temporary(pair[0])).with(s.temporary(pair[1]))
		} else {
			lasting = append(lasting, pair...)
		}
	}
	s.Tables = lasting
}
