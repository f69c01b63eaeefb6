package mysql

import (
	"fmt"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// outcome is how a transaction of the log ends.
type outcome int

const (
	undecided outcome = iota
	committed
	rolledBack
	// xaPrepared waits for a later transaction, which has no rows and one of the two outcomes below.
	xaPrepared
	xaCommitted
	xaRolledBack
)

// transaction is what the log holds between a GTID event and the end that follows it.
type transaction struct {
	origin  origin
	outcome outcome
	xaID    string

	rows spool
	// tables are numbered in rows by their place here.
	tables []*loggedTable
	// shared lists the tables with rows here that other tables show too.
	shared []schema.Name
	// changesOldRows says that it deletes or updates rows of any table, wanted or not.
	changesOldRows bool
	ddl            []loggedStatement
	writes         statementWrites
	// temporary is the temporary tables after it.
	temporary temporaryTables
}

// origin is what records say about their transaction.
type origin struct {
	binlog.Begin
	start filePosition
	xid   uint64
	// isOwn marks the origin of what no transaction has caused. isPartial is change.Origin.Partial.
	isOwn, isPartial bool
}

// place names the n-th DDL statement of the transaction, for the ids of the columns that it makes.
// A GTID is the same on every server. The time tells a log that was reset from the one before.
func (o *origin) place(n int) string {
	if o.ID.Number != 0 {
		return fmt.Sprintf("%s at %d, %d", o.ID, o.Millis, n)
	}
	return fmt.Sprintf("%s at %d, %d", o.start, o.Millis, n)
}
