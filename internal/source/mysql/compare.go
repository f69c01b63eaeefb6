package mysql

import (
	"context"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// Stored definitions are compared with the server's, which catches DDL that was not logged or was misread.
// The server's definition is only adopted if the log has no DDL on the table from our position to its end.
// If it has some, the server's definition must be what that DDL makes of the stored one: see forecast.go.
//
// A table is compared before its first row, and again when its id in the log changes, as it does at any DDL.
// Rounds go through all captured tables, for those that have no rows in the log.

const (
	// The comparisons before rows take one part in comparisonShare of the time, after a burst.
	comparisonShare = 10
	comparisonBurst = 2 * time.Second
	// A round works for batchTime in each batchEvery.
	batchTime  = 50 * time.Millisecond
	batchEvery = time.Second
	roundEvery = 10 * time.Minute
)

// comparisons is the plan of what is compared when.
type comparisons struct {
	// overdue tables come first, and are all compared before a run ends as caught up.
	overdue map[schema.Name]bool
	// round holds the tables that the present round has not reached.
	round                []schema.Name
	nextBatch, nextRound time.Time
	// paidAt is when the time that comparisons before rows have taken is within their share again.
	paidAt time.Time
	// concluded says that the comparisons before the end of the run are done.
	concluded bool
}

func (c *comparisons) mayDelayRows() bool {
	return time.Until(c.paidAt) < comparisonShare*comparisonBurst
}

func (c *comparisons) charge(began time.Time) {
	if c.paidAt.Before(began) {
		c.paidAt = began
	}
	c.paidAt = c.paidAt.Add(comparisonShare * time.Since(began))
}

// next takes the table whose turn it is.
func (c *comparisons) next() (name schema.Name, found bool) {
	for name := range c.overdue {
		delete(c.overdue, name)
		return name, true
	}
	if len(c.round) == 0 {
		return name, false
	}
	name, c.round = c.round[0], c.round[1:]
	return name, true
}

// compared is the last comparison that was made for a table map.
type compared struct {
	definition *schema.Table
	id         uint64
	// until is where the log ended when the server was asked.
	until filePosition
}

// compareBeforeRows compares the definition by which a transaction's rows are about to be read.
func (r *reader) compareBeforeRows(ctx context.Context, table *loggedTable) error {
	stored, last := table.madeFor, &table.compared
	if last.definition == stored && (last.id == table.id || !r.at.reached(last.until)) || table.describesItself {
		last.id = table.id
		return nil
	}
	if r.torn || !r.comparisons.mayDelayRows() {
		r.comparisons.overdue[table.name] = true
		return nil
	}
	began := time.Now()
	end, err := r.logEnd()
	if err != nil {
		return err
	}
	today, answered, err := r.describeForComparison(table.name)
	if err != nil {
		return err
	}
	r.comparisons.charge(began)
	if !answered {
		r.comparisons.overdue[table.name] = true
	} else if err := r.reconcileBeforeRows(ctx, table, today); err != nil {
		return err
	}
	*last = compared{table.madeFor, table.id, end}
	return nil
}

// reconcileBeforeRows takes nil for a table that is gone.
func (r *reader) reconcileBeforeRows(ctx context.Context, table *loggedTable, today *schema.Table) error {
	stored, name := table.madeFor, table.name
	if today != nil {
		today = stored.UpdatedTo(today)
		if slices.Equal(stored.Columns, today.Columns) && slices.Equal(stored.KeyColumns(), today.KeyColumns()) {
			return nil
		}
	}
	m, err := binlog.ParseTableMap([]byte(table.content), r.server.MariaDB)
	if err != nil {
		return err
	}
	_, mismatch := r.imageFor(name, m, today)
	fitsToday := mismatch == nil
	if !fitsToday && today != nil && today.Extends(stored) {
		return nil // these rows are from before columns were added
	}
	if err := r.lookAhead(ctx); err != nil {
		return err
	}
	at := r.at.filePosition
	switch {
	case r.ahead.reshapes(name, at):
		return r.checkForecast(ctx, name, m.Named)
	case today == nil, !fitsToday && m.Named:
		return nil
	case !fitsToday:
		// These rows are from before the last change, but columns may have moved in an earlier one.
		return r.doubtColumns(name, stored.Conflict(stored.InOrderOf(today)))
	case r.ahead.touches(name, at) && stored.Conflict(today) == "":
		return nil
	}
	if err := r.reconcile(name, today); err != nil {
		return err
	}
	return r.readLayout(ctx, table)
}

// describeForComparison gives no answer for a table that is locked or out of reach, which is no reason to stop.
func (r *reader) describeForComparison(name schema.Name) (today *schema.Table, answered bool, err error) {
	today, err = r.showDefinition(name)
	if wire.IsLost(err) && !wire.HasCode(err, wire.LockWaitTimeout) {
		return nil, false, err
	}
	return today, err == nil, nil
}

// reconcile takes the server's definition, which is known to hold at the reader's position or at some point after it.
func (r *reader) reconcile(name schema.Name, today *schema.Table) error {
	if stored := r.tables.known.Tables[name]; stored != nil {
		// The log does not show since when rows have been read wrongly.
		if conflict := stored.Conflict(today); conflict != "" {
			cause := "DDL (" + conflict + ") that was not logged but was found"
			if err := r.unlogged(name, cause, r.at.filePosition); err != nil {
				return err
			}
		}
	}
	r.window.spoil(name)
	r.redefine(name, today)
	return r.refuseUnfit([]schema.Name{name})
}

// batchIsDue seldom looks at the clock while there is a backlog.
func (r *reader) batchIsDue() bool {
	const lookEvery = 1024
	looks := !r.stream.Buffered() || r.transactions%lookEvery == 0
	return looks && !r.torn && time.Now().After(r.comparisons.nextBatch)
}

// compareBatch goes on with the round for a while.
func (r *reader) compareBatch(ctx context.Context, limit time.Duration) error {
	c := &r.comparisons
	if len(c.round) == 0 && time.Now().After(c.nextRound) {
		present, err := r.listTables()
		if err != nil {
			return err
		}
		r.noteUnlisted(present)
		r.beginRound()
	}
	err := r.compareTables(ctx, func(elapsed time.Duration) bool { return elapsed < limit })
	c.nextBatch = time.Now().Add(batchEvery)
	return err
}

// beginRound takes the tables in no fixed order, so that short runs reach them all in time.
func (r *reader) beginRound() {
	c := &r.comparisons
	for name := range r.tables.known.Captured {
		c.round = append(c.round, name)
	}
	c.nextRound = time.Now().Add(roundEvery)
}

// conclude compares what must be compared before the run may say that it has caught up.
func (r *reader) conclude(ctx context.Context) error {
	c := &r.comparisons
	err := r.compareTables(ctx, func(elapsed time.Duration) bool { return len(c.overdue) > 0 || elapsed < batchEvery })
	c.concluded = err == nil
	return err
}

// difference is a stored definition and the server's, which is nil if the table is gone.
type difference struct {
	name          schema.Name
	stored, today *schema.Table
}

func (r *reader) compareTables(ctx context.Context, goesOn func(elapsed time.Duration) bool) error {
	if len(r.comparisons.overdue)+len(r.comparisons.round) == 0 {
		return nil
	}
	if err := r.flush(); err != nil {
		return err
	}
	var differences []difference
	for began := time.Now(); goesOn(time.Since(began)); {
		name, found := r.comparisons.next()
		if !found {
			break
		}
		if !r.tables.has(name) || r.tables.pending[name] != nil {
			continue // a snapshot asks for itself
		}
		today, answered, err := r.describeForComparison(name)
		if err != nil {
			r.comparisons.overdue[name] = true
			return err
		}
		stored := r.tables.known.Tables[name]
		if answered && (stored == nil || today == nil || stored.UpdatedTo(today) != stored) {
			differences = append(differences, difference{name, stored, today})
		}
	}
	return r.settleDifferences(ctx, differences)
}

// settleDifferences reads the log to its end, and acts on the differences that no DDL in it explains.
func (r *reader) settleDifferences(ctx context.Context, differences []difference) error {
	if len(differences) == 0 {
		return nil
	}
	var names []schema.Name
	for _, d := range differences {
		names = append(names, d.name)
	}
	r.window = newWindow(names, false)
	defer func() { r.window = nil }()
	if err := r.catchUp(ctx); err != nil {
		r.comparisons.round = append(r.comparisons.round, names...)
		return err
	}
	for _, d := range differences {
		var err error
		switch {
		case r.window.tables[d.name].spoiled, r.tables.known.Tables[d.name] != d.stored:
			if r.tables.has(d.name) {
				r.comparisons.overdue[d.name] = true // the DDL may explain only a part of the difference
			}
		case d.today == nil:
			err = r.vanished(d.name)
		default:
			err = r.reconcile(d.name, d.today)
		}
		if err != nil {
			return err
		}
	}
	r.moved = true
	return r.learnParents(ctx)
}

// vanished acts on a table that is gone with no DDL in the log.
func (r *reader) vanished(name schema.Name) error {
	if err := r.unlogged(name, "a DROP or RENAME that was not logged but was found", r.at.filePosition); err != nil {
		return err
	}
	if r.options.Unlogged == source.UnloggedIgnore {
		return r.forgetNow(name)
	}
	return nil // the snapshot finds it gone, and writes its t
}
