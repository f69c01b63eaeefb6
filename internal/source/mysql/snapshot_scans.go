package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// scan is how one pending table is read in this run.
type scan struct {
	layout *row.Layout
	// order is nil for a table that is read in one piece.
	order  keyOrder
	filter snapshot.Filter
	// unexplained counts the queries in a row that failed with no cause in the log.
	unexplained int
	// stale says that the server must be asked for the definition again.
	stale bool
}

// scans prepares the pending tables for reading, and judges the rounds that give nothing.
type scans struct {
	options    *source.Options
	dictionary *dictionary
	tables     *tables
	window     *window
	guard      *guard
	catalog    *catalog
	layouts    *layoutCache
	caches     *caches
	output     *output
	follower   *follower

	byName map[schema.Name]*scan
}

func (s *scans) isReady(name schema.Name) bool {
	scan := s.byName[name]
	return scan != nil && !scan.stale && scan.layout.Definition == s.tables.definition(name)
}

// forgetEnded lets go of the tables whose snapshot the log has ended, as by a TRUNCATE or a DROP.
func (s *scans) forgetEnded() {
	maps.DeleteFunc(s.byName, func(name schema.Name, _ *scan) bool { return !s.tables.pending.Has(name) })
}

// prepare takes definitions from the server, since a read must be sure of its key.
// A table with DDL in the window around that stays unready.
func (s *scans) prepare(ctx context.Context, names []schema.Name) error {
	if err := s.follower.catchUp(ctx); err != nil {
		return err
	}
	s.window.open(names, watching)
	definitions := make([]*schema.Table, len(names))
	orders := make([]keyOrder, len(names))
	for i, name := range names {
		var err error
		definitions[i], orders[i], err = s.describe(name)
		if layoutMayHaveChanged(err) {
			s.window.spoil(name)
		} else if err != nil {
			return err
		}
	}
	if err := s.follower.catchUp(ctx); err != nil {
		return err
	}
	for i, name := range names {
		if !s.tables.pending.Has(name) || s.window.isSpoiled(name) {
			continue
		}
		if err := s.adopt(name, definitions[i], orders[i]); err != nil {
			return err
		}
	}
	if s.output.owesLayouts() {
		if err := s.output.flush(); err != nil {
			return err
		}
	}
	return s.catalog.learnParents(ctx)
}

func (s *scans) describe(name schema.Name) (*schema.Table, keyOrder, error) {
	definition, err := s.dictionary.describe(name)
	if definition == nil || err != nil {
		return nil, nil, err
	}
	order, err := s.dictionary.orderOf(name, definition)
	return definition, order, err
}

// adopt takes nil for a table that is gone.
func (s *scans) adopt(name schema.Name, today *schema.Table, order keyOrder) error {
	if today == nil {
		if s.tables.hasOutput(name) {
			s.output.addTruncate(name, s.output.now())
		}
		s.caches.forgetTable(name)
		s.output.addDropped(name)
		return s.output.flush()
	}
	if err := s.catalog.reconcile(name, today); err != nil {
		return err
	}
	if s.tables.delivers(name) && !slices.Equal(s.tables.pending.Get(name).Order, order) {
		s.guard.refresh(name) // the stored keys are of no use in another order
	}
	layout, err := s.layouts.layout(name, s.tables.definition(name))
	if err != nil {
		return err
	}
	ready := &scan{layout: layout, order: order, filter: newFilter(s.options, layout)}
	if earlier := s.byName[name]; earlier != nil {
		ready.unexplained = earlier.unexplained
	}
	s.byName[name] = ready
	return nil
}

// fail notes a round that gave nothing for a table, and pauses. DDL in the window explains any error but a lost
// connection. With none, only a few are forgiven, and only those that a new definition may cure.
func (s *scans) fail(ctx context.Context, name schema.Name, cause error) error {
	const forgiven = 3
	if cause != nil && (wire.IsLost(cause) || !s.window.isSpoiled(name)) {
		if isDenied(cause) {
			return s.dictionary.mayNotRead(name)
		}
		scan := s.byName[name]
		scan.unexplained++
		if !layoutMayHaveChanged(cause) || scan.unexplained > forgiven {
			return fmt.Errorf("cannot read %s: %w", name, cause)
		}
		scan.stale = true
	}
	attempts := s.tables.pending.Scan(name)
	if warn := attempts.Fail(); warn {
		s.options.Log.Warn("the snapshot waits: the table changes too much at once, "+
			"or through rows that the log has only in part", "table", name)
	}
	return attempts.Wait(ctx, 100*time.Millisecond)
}

// layoutError says that an answer does not have the expected columns.
type layoutError struct{ error }

func layoutMayHaveChanged(err error) bool {
	_, mismatch := errors.AsType[layoutError](err)
	return mismatch || wire.HasCode(err,
		wire.NoSuchTable, wire.UnknownDatabase, wire.UnknownColumn, wire.DefinitionChanged, wire.NeedsNewPrepare)
}

func isDenied(err error) bool { return wire.HasCode(err, wire.TableDenied, wire.ColumnDenied) }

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
