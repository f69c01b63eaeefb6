package mysql

import (
	"context"
	"slices"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// lookahead is the DDL between the reader and the log's end. Each map holds the start of the last such statement.
type lookahead struct {
	until             filePosition
	touched, reshaped map[schema.Name]filePosition
	// databases are those that any statement names, and emptied those that lose their tables.
	databases, emptied map[string]filePosition
	// absent says whether the first statement on a table, or with no table name on a database, creates it.
	absent          map[schema.Name]bool
	lastDropTrigger filePosition

	// statements are those that change lasting tables and views, in order.
	statements []statementAhead
	// temporary is the temporary tables at until, and begin the start of the last transaction before it.
	temporary temporaryTables
	begin     binlog.Begin
	// foreseen says of a table up to where the DDL on it was found to lead to the server's definition.
	foreseen map[schema.Name]filePosition
}

type statementAhead struct {
	*schema.Statement
	at filePosition
}

func (r *reader) lookAhead(ctx context.Context) error {
	end, err := r.logEnd()
	if err != nil {
		return err
	}
	a := &r.ahead
	if a.touched == nil || r.at.reached(a.until) {
		*a = lookahead{
			until: r.at.filePosition, touched: map[schema.Name]filePosition{}, reshaped: map[schema.Name]filePosition{},
			databases: map[string]filePosition{}, emptied: map[string]filePosition{}, absent: map[schema.Name]bool{},
			temporary: r.temporary, foreseen: map[schema.Name]filePosition{},
		}
	}
	for len(a.statements) > 0 && !a.statements[0].at.reached(r.at.filePosition) {
		a.statements = a.statements[1:]
	}
	return r.scanLog(ctx, a.until, end, func(e *binlog.Event, stream *binlog.Stream, at filePosition) (bool, error) {
		if err := r.noteAhead(e, at); err != nil {
			return false, err
		}
		a.until = streamPosition(stream)
		return true, nil
	})
}

func (r *reader) noteAhead(e *binlog.Event, at filePosition) (err error) {
	a := &r.ahead
	switch {
	case e.MarksServerStart():
		a.temporary = nil
	case e.Type.BeginsTransaction():
		a.begin, err = binlog.ParseBegin(e)
	case e.Type.IsQuery():
		s, err := r.parseQuery(e)
		if err != nil {
			return err
		}
		a.note(s.Statement, at)
		if !slices.Contains(definingKinds, s.Kind) || a.begin.NoEffect {
			return nil
		}
		if r.at.ByGTID && r.gtids != nil && r.gtids.Has(a.begin.ID) {
			return nil // it was read from another server before a failover
		}
		if a.temporary.follow(s, r.server.MariaDB) {
			a.statements = append(a.statements, statementAhead{s.Statement, at})
		}
	}
	return err
}

var definingKinds = []schema.Kind{
	schema.CreateTable, schema.AlterTable, schema.DropTables, schema.RenameTables,
	schema.CreateDatabase, schema.AlterDatabase, schema.DropDatabase,
	schema.CreateTemporary, schema.DropTemporary, schema.CreateView, schema.DropView,
}

func (a *lookahead) note(s *schema.Statement, at filePosition) {
	switch s.Kind {
	case schema.DropTrigger:
		a.lastDropTrigger = at
	case schema.CreateDatabase, schema.AlterDatabase, schema.DropDatabase:
		if s.Kind != schema.CreateDatabase || !s.Optional {
			a.databases[s.Name] = at
			a.noteFirst(schema.Name{Database: s.Name}, s.Creates())
		}
		if s.Reshapes {
			a.emptied[s.Name] = at
		}
	case schema.CreateTable, schema.AlterTable, schema.DropTables, schema.RenameTables, schema.Truncate:
		for i, name := range s.Tables {
			a.noteFirst(name, s.Creates() || s.Kind == schema.RenameTables && i%2 == 1)
			// CREATE TABLE IF NOT EXISTS cannot change a table that has rows before it.
			if a.touched[name] = at; s.Reshapes && !s.Optional {
				a.reshaped[name] = at
			}
		}
	default:
	}
}

func (a *lookahead) noteFirst(name schema.Name, creates bool) {
	if _, seen := a.absent[name]; !seen {
		a.absent[name] = creates
	}
}

// wasAbsent reports whether the table surely did not exist where the look began.
func (a *lookahead) wasAbsent(name schema.Name) bool {
	return a.absent[name] || a.absent[schema.Name{Database: name.Database}]
}

func (a *lookahead) reshapes(name schema.Name, after filePosition) bool {
	return a.reshaped[name].reached(after) || a.emptied[name.Database].reached(after)
}

func (a *lookahead) touches(name schema.Name, after filePosition) bool {
	return a.touched[name].reached(after) || a.emptied[name.Database].reached(after)
}
