package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// assembler gathers events into transactions. It changes nothing outside itself but the cache of table maps,
// so a transaction that is cut off is simply discarded.
type assembler struct {
	spillDir string
	session  *session
	log      *logReader
	tables   *tables
	cascades *cascades
	layouts  *layoutCache
	// onlyXA skips the rows of all other transactions.
	onlyXA bool

	// inside says that current has begun and not ended. Once it has ended, it stays until the next begins.
	inside     bool
	current    transaction
	ids        []tableID
	savepoints []savepoint
}

// tableID is what an id stands for in the present statement.
type tableID struct {
	id uint64
	// number is -1 for a table whose rows are not wanted.
	number int
	table  *loggedTable
}

type savepoint struct {
	name string
	size int64
}

func (a *assembler) discard() {
	t := &a.current
	t.rows.reset()
	*t = transaction{rows: t.rows, tables: t.tables[:0]}
	a.inside = false
	a.ids = a.ids[:0]
	a.savepoints = a.savepoints[:0]
}

// take returns the current transaction for keeping.
func (a *assembler) take() *transaction {
	kept := a.current
	kept.rows.memory = slices.Clone(kept.rows.memory)
	a.current = transaction{rows: spool{memory: a.current.rows.memory}}
	return &kept
}

func (a *assembler) isInLargeTransaction() bool {
	return a.inside && a.current.rows.size() > source.BlockSize
}

// add reads an event that starts at at, and reports whether it ends the current transaction.
func (a *assembler) add(e *binlog.Event, at filePosition) (ended bool, err error) {
	switch {
	case e.Type.BeginsTransaction():
		err = a.begin(e, at)
	case e.Type == binlog.Rotate:
		a.discard() // a file ends inside a transaction only if the server crashed before the commit
	case !isContent(e.Type):
	case !a.inside:
		return false, fmt.Errorf("%s is inside a transaction; start at the source_position of a record", at)
	default:
		err = a.addContent(e)
	}
	if err != nil {
		return false, fmt.Errorf("in the transaction at %s: %w", a.current.origin.start, err)
	}
	if a.inside && a.current.outcome != undecided {
		a.inside = false
		return true, nil
	}
	return false, nil
}

func isContent(t binlog.Type) bool {
	return t.IsRows() || t.IsQuery() || t == binlog.TableMapEvent || t == binlog.XID || t == binlog.XAPrepare
}

func (a *assembler) begin(e *binlog.Event, at filePosition) (err error) {
	a.discard()
	a.inside = true
	t := &a.current
	t.rows.file.Dir = a.spillDir
	t.temporary = a.log.temporary
	t.origin.start = at
	t.origin.Begin, err = binlog.ParseBegin(e)
	return err
}

func (a *assembler) addContent(e *binlog.Event) error {
	t := &a.current
	switch {
	case e.Type.IsQuery():
		return a.addQuery(e)
	case e.Type == binlog.XID:
		t.outcome = committed
		t.origin.xid = cursor.Little(e.Body[:min(8, len(e.Body))])
		return nil
	case e.Type == binlog.XAPrepare:
		id, onePhase, err := binlog.ParseXAPrepare(e)
		t.outcome, t.xaID = xaPrepared, id
		if onePhase {
			t.outcome = committed
		}
		return err
	case a.onlyXA && !t.origin.XA:
		return nil
	case e.Type == binlog.TableMapEvent:
		return a.addTableMap(e)
	}
	return a.addRows(e)
}

func (a *assembler) addTableMap(e *binlog.Event) error {
	id, content, err := binlog.SplitTableMap(e)
	if err != nil {
		return err
	}
	table, err := a.layouts.loggedTable(content)
	if err != nil {
		return err
	}
	table.id = id
	entry := tableID{id: id, number: -1, table: table}
	if table.matches || a.cascades.graph().byName[table.name] != nil {
		t := &a.current
		entry.number = slices.Index(t.tables, table)
		if entry.number < 0 {
			entry.number = len(t.tables)
			t.tables = append(t.tables, table)
		}
	}
	// The server may give the id to another table in the next statement.
	if i := slices.IndexFunc(a.ids, func(other tableID) bool { return other.id == id }); i >= 0 {
		a.ids[i] = entry
	} else {
		a.ids = append(a.ids, entry)
	}
	return nil
}

func (a *assembler) addRows(e *binlog.Event) error {
	const endOfStatement = 0xffffff
	if e.Type.Action() != binlog.Insert {
		a.current.changesOldRows = true
	}
	id := binlog.RowsTableID(e)
	for _, entry := range a.ids {
		if entry.id != id {
			continue
		}
		if name := entry.table.name; a.tables.sharers(name) != nil {
			a.current.shared = addNames(a.current.shared, []schema.Name{name})
		}
		if entry.number < 0 {
			return nil
		}
		return a.current.rows.add(e.Type, entry.number, e.Body)
	}
	if id&endOfStatement == endOfStatement {
		return nil // an event with no table and no rows
	}
	return fmt.Errorf("a row event names the unknown table id %d", id)
}

func (a *assembler) addQuery(e *binlog.Event) error {
	t := &a.current
	s, err := a.session.parseQuery(e)
	if err != nil {
		return err
	}
	switch s.Kind {
	case schema.Begin:
		t.origin.Open = true
	case schema.XAStart:
		t.origin.Open, t.origin.XA = true, true
	case schema.Commit:
		t.outcome = committed
	case schema.Rollback:
		t.outcome = rolledBack
	case schema.XACommit:
		t.outcome, t.xaID = xaCommitted, s.Name
	case schema.XARollback:
		t.outcome, t.xaID = xaRolledBack, s.Name
	case schema.Savepoint:
		a.savepoints = append(slices.DeleteFunc(a.savepoints, named(s.Name)), savepoint{s.Name, t.rows.size()})
	case schema.RollbackToSavepoint:
		return a.rollBackTo(s.Name)
	case schema.Write:
		t.writes.add(s, t.temporary)
	case schema.Other:
	default:
		a.addDDL(s)
	}
	if !t.origin.Open && t.outcome == undecided {
		t.outcome = committed // a lone statement
	}
	return nil
}

func named(name string) func(savepoint) bool {
	return func(s savepoint) bool { return strings.EqualFold(s.name, name) }
}

func (a *assembler) rollBackTo(name string) error {
	i := slices.IndexFunc(a.savepoints, named(name))
	if i < 0 && a.current.rows.size() > 0 {
		return fmt.Errorf("it rolls back to the unknown savepoint %q", name)
	}
	if i >= 0 {
		a.current.rows.truncate(a.savepoints[i].size)
		a.savepoints = a.savepoints[:i+1]
	}
	return nil
}

func (a *assembler) addDDL(s loggedStatement) {
	t := &a.current
	if t.origin.NoEffect {
		return
	}
	if s.Fills {
		t.writes.add(s, t.temporary)
	}
	if t.temporary.follow(s, a.session.server.MariaDB) {
		s.Place = t.origin.place(len(t.ddl))
		t.ddl = append(t.ddl, s)
	}
}
