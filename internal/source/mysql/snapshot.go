package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// scan is what this run knows about reading one pending table.
type scan struct {
	layout *row.Layout
	// order is nil for a table that is read in one piece.
	order keyOrder
	// step is the rows in a key range.
	step int
	// setbacks counts the rounds in a row that gave nothing, and errors those with no cause in the log.
	setbacks, errors int
	stale            bool
}

// snapshotRound reads a little of the pending tables, and leaves them as they stood at the reader's position.
func (r *reader) snapshotRound(ctx context.Context) error {
	defer func() { r.window = nil }()
	names := slices.SortedFunc(maps.Keys(r.tables.pending), schema.Name.Compare)
	names = names[:min(len(names), r.options.Parallelism)]
	unready := slices.DeleteFunc(slices.Clone(names), func(n schema.Name) bool {
		s := r.scans[n]
		return s != nil && !s.stale && s.layout.Definition == r.tables.known.Tables[n]
	})
	if len(unready) > 0 {
		return r.prepareScans(ctx, unready)
	}
	if r.scans[names[0]].order == nil {
		return r.readWhole(ctx, names[0])
	}
	return r.readRanges(ctx, slices.DeleteFunc(names, func(n schema.Name) bool { return r.scans[n].order == nil }))
}

// prepareScans takes definitions from the server, since a read must be sure of its key.
func (r *reader) prepareScans(ctx context.Context, names []schema.Name) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	r.window = newWindow(names, false)
	definitions, orders := map[schema.Name]*schema.Table{}, map[schema.Name]keyOrder{}
	for _, name := range names {
		definition, err := r.describe(name)
		if definition != nil && err == nil {
			orders[name], err = r.orderOf(name, definition)
		}
		if definitions[name] = definition; layoutMayHaveChanged(err) {
			r.window.spoil(name)
		} else if err != nil {
			return err
		}
	}
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	for _, name := range names {
		if r.tables.pending[name] != nil && !r.window.tables[name].spoiled {
			if err := r.prepareScan(name, definitions[name], orders[name]); err != nil {
				return err
			}
		}
	}
	return r.learnParents(ctx)
}

func (r *reader) prepareScan(name schema.Name, definition *schema.Table, order keyOrder) error {
	if definition == nil {
		if r.tables.hasOutput(name) {
			r.addTruncate(name, r.now())
		}
		return r.forgetNow(name)
	}
	if err := r.reconcile(name, definition); err != nil {
		return err
	}
	definition = r.tables.known.Tables[name]
	if p := r.tables.pending[name]; p.delivers() && !slices.Equal(p.Order, order) {
		r.restartSnapshot(name)
	}
	layout, err := r.layout(name, definition)
	if err != nil {
		return err
	}
	if r.scans[name] == nil {
		r.scans[name] = &scan{step: source.FirstStep}
	}
	r.scans[name].layout, r.scans[name].order, r.scans[name].stale = layout, order, false
	return nil
}

func (r *reader) now() *origin {
	o := &origin{start: r.at.filePosition}
	o.Millis = time.Now().UnixMilli()
	return o
}

// layoutError says that an answer does not have the expected columns.
type layoutError struct{ error }

func layoutMayHaveChanged(err error) bool {
	_, mismatch := err.(layoutError) //nolint:errorlint // it is never wrapped
	return mismatch || wire.HasCode(err, wire.NoSuchTable, wire.UnknownDatabase, wire.UnknownColumn, wire.DefinitionChanged, wire.NeedsNewPrepare)
}

// setBack notes a round that gave nothing for a table. DDL explains any error; with none, few are forgiven.
func (r *reader) setBack(ctx context.Context, name schema.Name, cause error) error {
	const forgiven = 3
	s := r.scans[name]
	if cause != nil && (wire.IsLost(cause) || !r.window.tables[name].spoiled) {
		if wire.HasCode(cause, wire.TableDenied, wire.ColumnDenied) {
			return r.mayNotRead(name)
		}
		if s.errors++; !layoutMayHaveChanged(cause) || s.errors > forgiven {
			return fmt.Errorf("cannot read %s: %w", name, cause)
		}
		s.stale = true
	}
	if s.setbacks++; s.setbacks%100 == 0 {
		r.options.Log.Warn("the snapshot waits: the table changes too much at once, or through rows that the log has only in part", "table", name)
	}
	return source.Sleep(ctx, time.Duration(min(s.setbacks-1, 100))*time.Millisecond)
}

func (r *reader) mayNotRead(name schema.Name) error {
	return r.server.lacks("SELECT", row.Quote(name), fmt.Errorf("the user may not read %s", name))
}

// beginRead hands on all that must precede a read, and returns what its blocks share.
func (r *reader) beginRead(name schema.Name, o overlay) (*snapshotRead, error) {
	if p := *r.tables.pending[name]; p.OwesTruncate {
		r.addTruncate(name, r.now())
		p.OwesTruncate = false
		r.tables.setProgress(name, &p)
	}
	read := &snapshotRead{source: r.Source, origin: *r.now(), overlay: o}
	if r.block == nil {
		return read, nil
	}
	// No checkpoint comes with these rows: the one before them, or the one after the read, is what counts.
	block := r.block
	r.block = nil
	return read, r.emit(source.Unit{Rows: block})
}

func (r *reader) emitRead(read *snapshotRead, result *row.Result, rows *source.RowBlock) error {
	return r.emit(source.Unit{Rows: &snapshotBlock{RowBlock: rows, snapshotRead: read, result: result}})
}

// rowsFromLog returns the rows of an overlay within a range, or false if the log has one of them only in part.
func (r *reader) rowsFromLog(o overlay, order keyOrder, low, high string) (rows []*folded, complete bool, err error) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(key string) bool { return o[key].cells == nil || o[key].patches })
	delivered, err := order.atMost(r.lookups, keys, low)
	if err != nil {
		return nil, false, err
	}
	inReach, err := order.atMost(r.lookups, keys, high)
	if err != nil {
		return nil, false, err
	}
	for i, key := range keys {
		if inReach[i] && !delivered[i] {
			rows = append(rows, o[key])
		}
	}
	return rows, !slices.ContainsFunc(rows, (*folded).incomplete), nil
}

// endRead emits the rows that came from the log, and moves the table's progress; nil ends its snapshot.
func (r *reader) endRead(name schema.Name, read *snapshotRead, fromLog []*folded, next *progress) error {
	const rowsPerBlock = 256
	for some := range slices.Chunk(fromLog, rowsPerBlock) {
		if err := r.emit(source.Unit{Rows: &snapshotBlock{RowBlock: source.NewRowBlock(), snapshotRead: read, fromLog: some}}); err != nil {
			return err
		}
	}
	r.scans[name].setbacks, r.scans[name].errors = 0, 0
	if r.tables.setProgress(name, next); next == nil {
		delete(r.scans, name)
	}
	if len(r.tables.pending) == 0 {
		r.options.Log.Info("snapshot complete", "position", r.at.filePosition)
	}
	r.torn, r.moved = false, true
	return nil
}

// rowReader returns the i-th connection for reading rows. Each i belongs to one goroutine at a time.
func (r *reader) rowReader(ctx context.Context, i int) (conn *wire.Conn, err error) {
	if r.readers[i] == nil {
		if r.readers[i], err = r.dialSame(ctx); err != nil {
			return nil, err
		}
		r.readers[i].Timeout = r.options.QueryTimeout()
	}
	return r.readers[i], nil
}

func (r *reader) dropRowReader(i int) {
	r.readers[i].Close()
	r.readers[i] = nil
}

// selectRows starts a query for a layout's columns.
func selectRows(conn *wire.Conn, layout *row.Layout, rest string) (*wire.Result, *row.Result, error) {
	rows, err := conn.Select(layout.Query() + rest)
	if err != nil {
		return nil, nil, err
	}
	result, err := layout.Result(rows.Types)
	if err != nil {
		return nil, nil, layoutError{err}
	}
	return rows, result, nil
}
