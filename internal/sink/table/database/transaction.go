package database

import (
	"context"
	"errors"
)

// errLateDDL says that a batch must be stored as pending before it can be applied.
var errLateDDL = errors.New("the batch has DDL that cannot be taken back")

// transaction is what is known of the open one.
type transaction struct {
	link     *link
	registry *registry

	// isDirty says that rows were changed, which DDL must not commit.
	isDirty bool
	// place is that of the step being applied, if the batch is pending.
	place *place

	tables      map[Name]*Table
	locksLayout bool
	// generations caches the latest one of each merged table.
	generations map[Name]int
	// rehashed has the tables whose ContentColumn it has set anew.
	rehashed map[Name]bool
	// arranged lasts for the run. It has the tables that arrange has seen, and whether it has warned of each.
	arranged map[Name]bool
}

func (t *transaction) conn() Conn { return t.link.conn }

func (t *transaction) forget() {
	t.isDirty, t.locksLayout = false, false
	t.tables = map[Name]*Table{}
	t.generations = map[Name]int{}
	t.rehashed = map[Name]bool{}
}

// rolledBack must follow the end of a transaction that was not committed.
func (t *transaction) rolledBack() {
	t.registry.rolledBack()
	t.forget()
}

// commit takes the new mark, and what else is to be written to the ledger, which may be nil.
func (t *transaction) commit(ctx context.Context, next mark, send func(context.Context, ledger) error) error {
	err := t.link.watch(ctx, func(ctx context.Context) error {
		if err := t.registry.send(ctx, t.link.ledger()); err != nil || send == nil {
			return err
		}
		return send(ctx, t.link.ledger())
	})
	if err != nil {
		return err
	}
	if err := t.link.commit(ctx, next); err != nil {
		return err
	}
	t.registry.committed()
	t.forget()
	return nil
}

// open returns nil for a table that is not there.
func (t *transaction) open(ctx context.Context, name Name) (*Table, error) {
	if known := t.tables[name]; known != nil {
		return known, nil
	}
	table, err := t.conn().Open(ctx, name)
	t.tables[name] = table
	return table, err
}

// isOutlived is replica.isOutlived for a table that is open.
func (t *transaction) isOutlived(ctx context.Context, r *replica) (bool, error) {
	if !r.isMerged() {
		return false, nil
	}
	latest, isKnown := t.generations[r.Name]
	if !isKnown {
		shards, err := t.registry.neighbours(ctx, t.link.ledger(), r.key())
		if err != nil {
			return false, err
		}
		latest = max(r.Generation, latestGeneration(shards))
		t.generations[r.Name] = latest
	}
	return r.Generation < latest, nil
}

// lockLayouts keeps other pipelines from changing tables, and their replicas, for the rest of the transaction.
func (t *transaction) lockLayouts(ctx context.Context) error {
	if t.locksLayout {
		return nil
	}
	t.locksLayout = true
	t.registry.forgetOthers()
	clear(t.generations)
	return t.conn().LockLayouts(ctx)
}

// ddl follows a statement that defines a table.
func (t *transaction) ddl(name Name, err error) error {
	delete(t.tables, name)
	clear(t.generations)
	if t.conn().CommitsDDL() {
		clear(t.tables) // their locks are gone
	}
	return err
}

func (t *transaction) alter(ctx context.Context, table *Table, alteration Alteration) error {
	return t.ddl(table.Name, t.conn().Alter(ctx, table, alteration))
}

// allowsEarlyDDL reports whether DDL would commit nothing that must wait for its position.
func (t *transaction) allowsEarlyDDL() bool { return !t.conn().CommitsDDL() || !t.isDirty }

// allowLateDDL makes sure that all before the present step is stored for good, so that a crash repeats no more than
// this step. Then the step is begun again, since other sessions may have changed its table.
func (t *transaction) allowLateDDL(ctx context.Context) error {
	if !t.conn().CommitsDDL() {
		return nil
	}
	if t.place == nil {
		return errLateDDL
	}
	next := t.link.mark.mark
	if *next.Pending == *t.place && !t.isDirty && len(t.registry.undo) == 0 {
		return nil
	}
	here := *t.place
	next.Pending = &here
	if err := t.commit(ctx, next, nil); err != nil {
		return err
	}
	return errAgain
}

// errAgain asks for the present step to be begun again, in the same transaction.
var errAgain = errors.New("the step is begun again")

// afterLateDDL stores what the DDL has done before any more can follow.
func (t *transaction) afterLateDDL(ctx context.Context) error {
	if err := t.allowLateDDL(ctx); err != nil {
		return err
	}
	return errAgain
}

// change returns the connection, for a call that changes rows.
func (t *transaction) change() Loader {
	t.isDirty = true
	return t.conn()
}

// rehash does nothing to a table that has a key. It takes the replica as it is to be stored.
func (t *transaction) rehash(ctx context.Context, r *replica) error {
	table, err := t.open(ctx, r.Name)
	if err != nil || table.Identity != ByContent {
		return err
	}
	neighbours, err := t.registry.neighbours(ctx, t.link.ledger(), r.key())
	if err != nil {
		return err
	}
	isHashed := presentColumns(append(activeOnes(neighbours), r))
	isHashed[RawColumn] = true
	var columns []string
	for _, column := range table.Columns {
		if isHashed[column.Name] {
			columns = append(columns, column.Name)
		}
	}
	t.rehashed[r.Name] = true
	return t.change().Rehash(ctx, table, columns)
}
