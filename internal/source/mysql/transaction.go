package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

type outcome int

const (
	undecided outcome = iota
	committed
	rolledBack
	xaPrepared
	xaCommitted
	xaRolledBack
)

// transaction is what the log holds between a GTID event and the end that follows it.
type transaction struct {
	origin
	outcome outcome
	xaID    string

	rows spool
	// tables are numbered in rows by their place here.
	tables []*loggedTable
	// shared lists the tables with rows here that other tables show too.
	shared []schema.Name
	ddl    []loggedStatement
	writes statementWrites
	// temporary is the temporary tables after it.
	temporary temporaryTables
}

// origin is what records say about their transaction.
type origin struct {
	binlog.Begin
	start filePosition
	xid   uint64
}

// place names the n-th DDL statement of the transaction, for the ids of the columns that it makes.
// A GTID is the same on every server. The time tells a log that was reset from the one before.
func (o *origin) place(n int) string {
	if o.ID.Number != 0 {
		return fmt.Sprintf("%s at %d, %d", o.ID, o.Millis, n)
	}
	return fmt.Sprintf("%s at %d, %d", o.start, o.Millis, n)
}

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

// assembler gathers events into transactions.
type assembler struct {
	reader *reader
	// onlyXA skips the rows of all other transactions.
	onlyXA bool

	active     bool
	current    transaction
	ids        []tableID
	savepoints []savepoint
}

func (a *assembler) discard() {
	t := &a.current
	t.rows.reset()
	*t = transaction{rows: t.rows, tables: t.tables[:0]}
	a.active, a.ids, a.savepoints = false, a.ids[:0], a.savepoints[:0]
}

// take returns the current transaction for keeping.
func (a *assembler) take() *transaction {
	kept := a.current
	kept.rows.memory = slices.Clone(kept.rows.memory)
	a.current = transaction{rows: spool{memory: a.current.rows.memory}}
	return &kept
}

// add reads an event that starts at at, and reports whether it ends the current transaction.
func (a *assembler) add(e *binlog.Event, at filePosition) (ended bool, err error) {
	t := &a.current
	switch {
	case e.Type.BeginsTransaction():
		a.discard()
		a.active, t.start, t.rows.file.Dir = true, at, a.reader.options.SpillDir
		t.temporary = a.reader.temporary
		t.Begin, err = binlog.ParseBegin(e)
	case e.Type == binlog.Rotate:
		a.discard() // a file ends inside a transaction only if the server crashed before the commit
	case !e.Type.IsRows() && !e.Type.IsQuery() && e.Type != binlog.TableMapEvent && e.Type != binlog.XID && e.Type != binlog.XAPrepare:
	case !a.active:
		return false, fmt.Errorf("%s is inside a transaction; start at the source_position of a record", at)
	default:
		err = a.addContent(e)
	}
	if err != nil {
		return false, fmt.Errorf("in the transaction at %s: %w", t.start, err)
	}
	ended = a.active && t.outcome != undecided
	a.active = a.active && !ended
	return ended, nil
}

func (a *assembler) addContent(e *binlog.Event) (err error) {
	switch t := &a.current; {
	case e.Type.IsQuery():
		return a.addQuery(e)
	case e.Type == binlog.XID:
		t.outcome, t.xid = committed, cursor.Little(e.Body[:min(8, len(e.Body))])
	case e.Type == binlog.XAPrepare:
		var onePhase bool
		if t.xaID, onePhase, err = binlog.ParseXAPrepare(e); onePhase {
			t.outcome = committed
		} else {
			t.outcome = xaPrepared
		}
	case a.onlyXA && !t.XA:
	case e.Type == binlog.TableMapEvent:
		return a.addTableMap(e)
	default:
		return a.addRows(e)
	}
	return err
}

func (a *assembler) addTableMap(e *binlog.Event) error {
	id, content, err := binlog.SplitTableMap(e)
	if err != nil {
		return err
	}
	table, err := a.reader.loggedTable(content)
	if err != nil {
		return err
	}
	t, entry := &a.current, tableID{id, -1, table}
	table.id = id
	if table.matches || a.reader.watches(table.name) != nil {
		if entry.number = slices.Index(t.tables, table); entry.number < 0 {
			entry.number, t.tables = len(t.tables), append(t.tables, table)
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
	id := binlog.RowsTableID(e)
	for _, entry := range a.ids {
		if entry.id != id {
			continue
		}
		if name := entry.table.name; a.reader.tables.sharers(name) != nil {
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
	s, err := a.reader.parseQuery(e)
	if err != nil {
		return err
	}
	switch s.Kind {
	case schema.Begin, schema.XAStart:
		t.Open, t.XA = true, t.XA || s.Kind == schema.XAStart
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
	if !t.Open && t.outcome == undecided {
		t.outcome = committed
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
	if t.NoEffect {
		return
	}
	if s.Fills {
		t.writes.add(s, t.temporary)
	}
	if t.temporary.follow(s, a.reader.server.MariaDB) {
		t.ddl = append(t.ddl, s)
	}
}

var beginStatement = &schema.Statement{Kind: schema.Begin}

func (r *reader) parseQuery(e *binlog.Event) (s loggedStatement, err error) {
	if binlog.IsBegin(e) {
		return loggedStatement{Statement: beginStatement}, nil
	}
	query, err := binlog.ParseQuery(e)
	if err != nil {
		return s, err
	}
	text := query.Text
	isASCII := !slices.ContainsFunc(text, func(c byte) bool { return c >= 0x80 })
	if name := r.server.charsets[query.ClientCollation]; name != "" && !isASCII {
		client, err := r.Charset(name)
		if err != nil {
			return s, err
		}
		text = client.DecodeLossy(text)
	}
	return loggedStatement{
		Statement: schema.Parse(string(text), r.server.dialectOf(query)),
		server:    e.ServerID, session: query.Session, sessionBound: query.SessionBound, databases: query.Databases,
	}, nil
}
