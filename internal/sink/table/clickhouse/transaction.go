package clickhouse

import (
	"context"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

var errRedefined = fmt.Errorf("%w: another session has changed the table's definition", database.ErrBusy)

// stage has the uncommitted versions of one table's rows. It is kept for the next transaction.
type stage struct {
	name string
	// of is the storage that it was made like.
	of *storage
	// hasRows is set before a statement that may add some.
	hasRows bool
	// replaces says that the table was emptied, so that the stage has all its rows.
	replaces bool
	usedAt   time.Time
}

func (s *stage) isChanged() bool { return s != nil && (s.hasRows || s.replaces) }

// transaction is the open one of a session, and outlasts it.
type transaction struct {
	session  *session
	catalog  *catalog
	versions *versions
	lock     *layoutsLock

	// claimName is that of the ledger's stage. It is empty until a pipeline is claimed.
	claimName    string
	claimHasRows bool
	// entries have been put, and are not sent yet.
	entries []database.Entry
	// isInDoubt says that the claim may hold a commit, which the next session must find.
	isInDoubt bool

	// These go by the name of the view. tables has those that this transaction has opened.
	tables map[string]opened
	stages map[string]*stage
	// exceeded has the tables whose versions this session's are known to exceed.
	exceeded map[string]bool
}

func newTransaction(s *session, c *catalog, v *versions) *transaction {
	return &transaction{
		session:  s,
		catalog:  c,
		versions: v,
		lock:     &layoutsLock{session: s},
		tables:   map[string]opened{},
		stages:   map[string]*stage{},
		exceeded: map[string]bool{},
	}
}

func (t *transaction) isClaimed() bool { return t.claimName != "" }

func (t *transaction) hasStaged(view string) bool { return t.stages[view].isChanged() }

// requireRights fails if the session has lost its claim or its lock.
func (t *transaction) requireRights(ctx context.Context) error {
	if err := t.session.require(ctx, t.claimName); err != nil {
		return err
	}
	return t.session.require(ctx, t.lock.name)
}

// open asks the server. It gives no storage for a table that is not there.
func (t *transaction) open(ctx context.Context, view string) (opened, error) {
	found, err := t.catalog.read(ctx, view)
	if err != nil {
		return found, err
	}
	if t.hasStaged(view) && found.storage != t.stages[view].of {
		return found, errRedefined
	}
	t.tables[view] = found
	return found, nil
}

// reopen is for a table that was there.
func (t *transaction) reopen(ctx context.Context, view string) (opened, error) {
	found, err := t.open(ctx, view)
	if err == nil && found.storage == nil {
		return found, errRedefined
	}
	return found, err
}

// opened is reopen, unless the transaction knows the table.
func (t *transaction) opened(ctx context.Context, view string) (opened, error) {
	if known := t.tables[view]; known.storage != nil {
		return known, nil
	}
	return t.reopen(ctx, view)
}

// stageFor returns the one into which a table's changes go.
func (t *transaction) stageFor(ctx context.Context, table *database.Table) (*stage, error) {
	view := table.Name.Table
	found, err := t.opened(ctx, view)
	if err != nil {
		return nil, err
	}
	s := t.stages[view]
	if s == nil || s.of != found.storage {
		if s, err = t.newStage(ctx, found.storage); err != nil {
			return nil, err
		}
	}
	s.usedAt = time.Now()
	return s, nil
}

func (t *transaction) newStage(ctx context.Context, of *storage) (*stage, error) {
	if !t.isClaimed() {
		return nil, errNoClaim
	}
	if err := t.dropStage(ctx, of.view); err != nil {
		return nil, err
	}
	if !t.exceeded[of.view] {
		if err := t.exceedVersions(ctx, of.name); err != nil {
			return nil, err
		}
		t.exceeded[of.view] = true
	}
	s := &stage{name: t.session.newName(stageRole), of: of}
	if err := t.session.exec(ctx, "CREATE TABLE "+quote(s.name)+" AS "+quote(of.name)); err != nil {
		return nil, err
	}
	t.stages[of.view] = s
	// The stage has the form that the storage had at that moment.
	found, err := t.reopen(ctx, of.view)
	if err == nil && found.storage != of {
		return nil, errRedefined
	}
	return s, err
}

func (t *transaction) highestVersion(ctx context.Context, table string) (uint64, error) {
	row, err := t.session.row(ctx, "SELECT toString(max("+versionColumn+")) FROM "+quote(table))
	if err != nil {
		return 0, err
	}
	return number(row[0]), nil
}

func (t *transaction) exceedVersions(ctx context.Context, table string) error {
	highest, err := t.highestVersion(ctx, table)
	t.versions.exceed(highest)
	return err
}

func (t *transaction) dropStage(ctx context.Context, view string) error {
	s := t.stages[view]
	if s == nil {
		return nil
	}
	delete(t.stages, view)
	return t.session.dropLater(ctx, s.name)
}

// rollBack drops the stages that were written to, since a statement that has failed may still add rows.
func (t *transaction) rollBack(ctx context.Context) error {
	if t.isInDoubt || t.claimHasRows {
		return fmt.Errorf("%w: only a new session can tell what is committed", database.ErrLost)
	}
	for view, s := range t.stages {
		if !s.isChanged() {
			continue
		}
		if err := t.dropStage(ctx, view); err != nil {
			return err
		}
	}
	return t.end(ctx)
}

func (t *transaction) end(ctx context.Context) error {
	t.entries = nil
	clear(t.tables)
	return t.lock.release(ctx)
}

// closeTimeout is short, since the next session removes whatever is left.
const closeTimeout = 3 * time.Second

// close leaves no table of the session behind, unless it may hold a commit.
func (t *transaction) close() {
	if !t.isClaimed() {
		return
	}
	t.claimName = ""
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if t.lock.release(ctx) != nil || t.isInDoubt {
		return
	}
	// The successor of a session that was fenced has renamed all that it needs.
	tables, _ := t.session.list(ctx, t.session.prefix)
	var drops []string
	for _, table := range tables {
		drops = append(drops, dropStatement(table.name))
	}
	t.session.execEach(ctx, drops)
}
