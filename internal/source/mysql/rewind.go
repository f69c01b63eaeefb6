package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// Rewind implements source.Rewinder. The state holds only the newest definitions, so it does not cross DDL
// on a selected table.
func (s *Source) Rewind(ctx context.Context, saved *source.Saved) (rewound source.Rewound, err error) {
	r, err := s.visit(ctx)
	if err != nil {
		return rewound, err
	}
	defer r.disconnect()
	if err := restoreCheckpoint(saved, r.log, r.tables); err != nil {
		return rewound, err
	}
	if _, err := r.log.filesWithPosition(ctx); err != nil {
		return rewound, err
	}
	stored := r.log.at
	target, err := locate(ctx, r.log, s.options.Start)
	if err != nil {
		return rewound, err
	}
	if !stored.reached(target) {
		return rewound, fmt.Errorf("%s is after the stored position %s, so changes would be lost",
			target, stored.filePosition)
	}

	r.log.startAt(target)
	r.log.at.ReplicaID = stored.ReplicaID
	replay := newReplay(r)
	if err := r.log.scan(ctx, target, stored.filePosition, replay.note); err != nil {
		return rewound, err
	}
	if replay.obstacle != "" {
		return rewound, fmt.Errorf(
			"%s lies between %s and the stored position; the earliest start after it is position:%s",
			replay.obstacle, target, replay.afterObstacle)
	}
	if r.log.at.FileCreated, err = r.log.fileCreated(ctx, target); err != nil {
		return rewound, err
	}

	replay.forgetOthers()
	for _, name := range slices.SortedFunc(maps.Keys(replay.inexact), schema.Name.Compare) {
		r.starter.guard.restartSnapshot(name)
		rewound.ReadAgain = append(rewound.ReadAgain, patternName(name))
	}
	// The index of cascades cannot go back, so the position names none.
	rewound.Saved, err = newCheckpoint(r.log, r.tables).Save()
	return rewound, err
}

// replay looks through the part of the log that would be read a second time.
type replay struct {
	session   *session
	tables    *tables
	selection *selection

	// obstacle is the last thing that cannot be read again, and afterObstacle the end of its transaction.
	obstacle      string
	afterObstacle filePosition
	// inexact holds the captured tables with a change that has no key, or lacks columns.
	inexact map[schema.Name]bool
	// others holds what DDL names beside the selected tables.
	others    map[schema.Name]bool
	databases map[string]bool

	// transaction is the start of the present one, and obstructs says that it has an obstacle.
	transaction filePosition
	obstructs   bool
	mapped      map[uint64]schema.Name
	// prepared holds the XA transactions that are open.
	prepared map[string]bool
}

func newReplay(r *reader) *replay {
	return &replay{
		session: r.session, tables: r.tables, selection: r.selection,
		inexact: map[schema.Name]bool{}, others: map[schema.Name]bool{}, databases: map[string]bool{},
		mapped: map[uint64]schema.Name{}, prepared: map[string]bool{},
	}
}

// note is a visitor.
func (r *replay) note(e *binlog.Event, stream *binlog.Stream, start filePosition) (more bool, err error) {
	isInside := e.Type.IsQuery() || e.Type.IsRows() || e.Type == binlog.TableMapEvent || e.Type == binlog.XID
	switch {
	case e.Type.BeginsTransaction():
		r.transaction, r.obstructs = start, false
		clear(r.mapped)
	case e.Type == binlog.Incident:
		r.obstruct("a report that changes are missing from the log", start)
	case isInside && r.transaction.File == "":
		return false, fmt.Errorf("%s is inside a transaction; give the source_position of a record", start)
	case e.Type.IsQuery():
		err = r.noteQuery(e, start)
	case e.Type == binlog.TableMapEvent:
		err = r.noteTableMap(e)
	case e.Type.IsRows():
		err = r.noteRows(e)
	case e.Type == binlog.XAPrepare:
		err = r.notePrepare(e)
	}
	if r.obstructs {
		r.afterObstacle = streamPosition(stream)
	}
	return true, err
}

func (r *replay) obstruct(what string, at filePosition) {
	r.obstacle, r.obstructs = what+" at "+at.String(), true
}

func (r *replay) noteQuery(e *binlog.Event, at filePosition) error {
	s, err := r.session.parseQuery(e)
	if err != nil {
		return err
	}
	switch s.Kind {
	case schema.CreateDatabase, schema.AlterDatabase, schema.DropDatabase:
		r.databases[s.Name] = true
		if s.Reshapes && r.tables.capturesIn(s.Name) {
			r.obstruct("DDL on the database "+s.Name, at)
		}
	case schema.XACommit:
		// Its rows would be fetched from before the start, where they have not been looked at.
		if !r.prepared[s.Name] {
			r.obstruct("the commit of an XA transaction that was prepared before that start", at)
		}
		delete(r.prepared, s.Name)
	case schema.XARollback:
		delete(r.prepared, s.Name)
	case schema.CreateTable, schema.AlterTable, schema.DropTables, schema.RenameTables:
		for _, name := range s.Tables {
			// CREATE TABLE IF NOT EXISTS does nothing to a table that the state knows.
			isIdle := s.Kind == schema.CreateTable && s.Optional && r.tables.isCaptured(name)
			if !r.selection.selects(name) && !r.tables.isCaptured(name) {
				r.others[name] = true
			} else if !isIdle {
				r.obstruct("DDL on "+name.String(), at)
			}
		}
	default:
	}
	return nil
}

func (r *replay) notePrepare(e *binlog.Event) error {
	id, commits, err := binlog.ParseXAPrepare(e)
	if !commits {
		r.prepared[id] = true
	}
	return err
}

func (r *replay) noteTableMap(e *binlog.Event) error {
	id, content, err := binlog.SplitTableMap(e)
	if err != nil {
		return err
	}
	database, table, err := binlog.TableName(content)
	r.mapped[id] = schema.Name{Database: database, Table: table}
	return err
}

func (r *replay) noteRows(e *binlog.Event) error {
	name := r.mapped[binlog.RowsTableID(e)]
	if !r.tables.delivers(name) || r.inexact[name] {
		return nil
	}
	rows, err := binlog.ParseRows(e.Type, e.Body)
	if err == nil && (!rows.IsWhole() || !r.tables.hasKey(name)) {
		r.inexact[name] = true
	}
	return err
}

// forgetOthers keeps DDL from being applied twice to a definition. The reader asks the server if it needs one.
func (r *replay) forgetOthers() {
	known := &r.tables.known
	for name := range r.others {
		if r.tables.exists(name) || r.session.follows(name.Database) {
			known.Tables[name] = nil
		}
	}
	for database := range r.databases {
		if r.session.follows(database) {
			known.Charsets[database] = ""
		}
	}
	r.tables.changed()
}
