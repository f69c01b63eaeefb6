package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// begin stores what settle gives.
func (r *reader) begin(ctx context.Context, saved *source.Saved) error {
	if err := r.settle(ctx, saved); err != nil {
		return err
	}
	r.options.Log.Info("started", "server", r.server.variables["version"], "position", r.at.filePosition,
		"tables", len(r.tables.known.Captured), "to_snapshot", len(r.tables.pending))
	return r.barrier()
}

// settle decides where the run starts and what it captures, and opens the log.
func (r *reader) settle(ctx context.Context, saved *source.Saved) (err error) {
	if saved == nil {
		err = r.beginAnew(ctx, r.options.Start, false)
	} else {
		err = r.resume(ctx, saved)
	}
	if err == nil {
		err = r.checkColumns(saved != nil)
	}
	if err != nil {
		return err
	}
	return r.learnParents(ctx)
}

func (r *reader) beginAnew(ctx context.Context, start source.Start, resumed bool) error {
	at, err := r.locate(ctx, start)
	if err != nil {
		return err
	}
	r.temporary = nil
	r.at, r.gtids, r.tables = position{filePosition: at, Server: r.server.identity}, nil, newTables()
	if err := r.openLog(ctx); err != nil {
		return err
	}
	present, err := r.listTables()
	if err != nil {
		return err
	}
	if err := r.loadCatalog(ctx, present); err != nil {
		return err
	}
	// Tables that the log ahead creates count as matches too.
	if err := r.applySelection(start.ReadsRows(), slices.AppendSeq(present, maps.Keys(r.ahead.touched)), resumed); err != nil {
		return err
	}
	return r.refuseUnfit(slices.Collect(maps.Keys(r.tables.known.Captured)))
}

func (r *reader) resume(ctx context.Context, saved *source.Saved) error {
	if err := r.restore(saved); err != nil {
		return err
	}
	if err := r.mendEncryptedPosition(); err != nil {
		return err
	}
	r.tables.known.Identify(r.at.place())
	r.tables.dropUnselected(r.selects)
	left := r.tables.known.Left
	delivered := slices.AppendSeq(slices.Collect(maps.Keys(r.tables.known.Captured)), maps.Keys(left))
	delivered = slices.DeleteFunc(delivered, func(n schema.Name) bool { return !r.selects(n) })
	// A pattern that takes any name at all leaves nothing in the log that is still wanted.
	if !r.options.Resnapshot.MatchesAll() {
		err := r.openLog(ctx)
		_, unusable := errors.AsType[source.UnusableError](err)
		if err == nil {
			return r.resumeSelection(ctx)
		} else if !unusable || len(r.options.Resnapshot) == 0 || slices.ContainsFunc(delivered, func(n schema.Name) bool { return !r.resnapshots(n) }) {
			return err
		}
	}
	if err := r.beginAnew(ctx, source.Start{Mode: source.StartInitial}, true); err != nil {
		return err
	}
	r.tables.known.Left = left
	for _, name := range delivered {
		r.restartSnapshot(name) // one that is gone meanwhile gets only its t
	}
	return nil
}

func (r *reader) resumeSelection(ctx context.Context) error {
	present, err := r.listTables()
	if err != nil {
		return err
	}
	if err := r.applySelection(true, slices.Clone(present), true); err != nil {
		return err
	}
	if err := r.learnSpecialTables(ctx); err != nil {
		return err
	}
	r.noteUnlisted(present)
	r.beginRound()
	return r.refuseUnfit(r.tables.delivering())
}

func (r *reader) noteUnlisted(present []schema.Name) {
	for _, name := range present {
		if !r.tables.has(name) && r.selects(name) {
			r.unlisted = append(r.unlisted, name)
		}
	}
}

// adoptUnlisted takes up the tables that the log has not made by now, such as one that the user was just granted.
func (r *reader) adoptUnlisted(ctx context.Context) error {
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	for _, name := range r.unlisted {
		if !r.tables.has(name) {
			r.tables.define(name, nil)
			r.tables.capture(name)
			r.tables.setProgress(name, &progress{})
		}
	}
	r.unlisted = nil
	return nil
}

// checkColumns finds a pattern for flags that matches nothing, if all definitions are known.
func (r *reader) checkColumns(resumed bool) error {
	var columns []pattern.Name
	for name := range r.tables.known.Captured {
		definition := r.tables.known.Tables[name]
		if definition == nil {
			return nil
		}
		for _, c := range definition.Columns {
			if c.Type.IsInteger() {
				columns = append(columns, pattern.Name{Owner: name.Table, Name: c.Name}, pattern.Name{Owner: name.String(), Name: c.Name})
			}
		}
	}
	return r.options.CheckColumns(columns, resumed)
}

func (r *reader) resnapshots(name schema.Name) bool {
	return r.options.Resnapshot.Match(name.Database, name.Table)
}

// applySelection brings the captured tables in line with the flags. Patterns may also match present tables.
func (r *reader) applySelection(snapshotNew bool, present []schema.Name, resumed bool) error {
	var candidates, selected []pattern.Name
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(slices.AppendSeq(present, maps.Keys(r.tables.known.Tables))), schema.Name.Compare)) {
		if r.follows(name.Database) {
			candidates = append(candidates, pattern.Name{Owner: name.Database, Name: name.Table})
		}
		if r.selects(name) {
			selected = append(selected, pattern.Name{Owner: name.Database, Name: name.Table})
		}
	}
	if err := r.options.CheckPatterns(candidates, selected, resumed); err != nil {
		return err
	}
	for name := range r.tables.known.Left {
		if r.selects(name) {
			r.restartSnapshot(name)
		}
	}
	for name, definition := range r.tables.known.Tables {
		switch {
		case !r.selects(name), definition.IsSequence():
		case r.resnapshots(name):
			r.restartSnapshot(name)
		case !r.tables.known.Captured[name]:
			if r.tables.capture(name); snapshotNew {
				r.tables.setProgress(name, &progress{})
			}
		}
	}
	return nil
}

func (r *reader) locate(ctx context.Context, start source.Start) (filePosition, error) {
	if start.ReadsRows() || start.Mode == source.StartLatest {
		return r.logEnd()
	}
	files, err := r.logFiles()
	if err != nil {
		return filePosition{}, err
	}
	switch start.Mode {
	case source.StartPosition:
		at, err := parseFilePosition(start.Position)
		if err == nil && !slices.ContainsFunc(files, func(f filePosition) bool { return f.File == at.File && f.Offset >= at.Offset }) {
			err = fmt.Errorf("the position %s is purged or not of this server, whose log runs from %s:4 to %s", at, files[0].File, files[len(files)-1])
		}
		return at, err
	case source.StartTimestamp:
		return r.locateTime(ctx, files, start.Time)
	default:
		return filePosition{files[0].File, binlog.FirstOffset}, nil
	}
}

// locateTime finds the first transaction that was committed at or after t.
func (r *reader) locateTime(ctx context.Context, files []filePosition, t time.Time) (filePosition, error) {
	if t.After(time.Now()) {
		return filePosition{}, fmt.Errorf("--start timestamp: %s is in the future", t.Format(time.RFC3339))
	}
	end := files[len(files)-1]
	var from filePosition
	var created time.Time
	for _, file := range slices.Backward(files) {
		from = filePosition{file.File, binlog.FirstOffset}
		err := r.scanLog(ctx, from, file, func(_ *binlog.Event, stream *binlog.Stream, _ filePosition) (bool, error) {
			created = time.Unix(int64(stream.FileCreated), 0)
			return stream.FileCreated == 0, nil
		})
		if err != nil {
			return from, err
		}
		if created.Before(t.Truncate(time.Second)) {
			break
		}
	}
	if created.After(t) && !strings.HasSuffix(from.File, ".000001") {
		return from, fmt.Errorf("the log before %s is purged; use --start earliest or --start initial", created.UTC().Format(time.RFC3339))
	}
	err := r.scanLog(ctx, from, end, func(e *binlog.Event, _ *binlog.Stream, at filePosition) (bool, error) {
		if !e.Type.BeginsTransaction() {
			return true, nil
		}
		begin, err := binlog.ParseBegin(e)
		// Servers that log whole seconds must not skip the rest of t's second.
		if begin.Millis >= t.UnixMilli() || begin.Millis == t.Truncate(time.Second).UnixMilli() {
			end = at
		}
		return end != at, err
	})
	return end, err
}

func (r *reader) replicaID() uint32 {
	if r.visiting {
		return 0 // any other could take over from a run
	}
	const lowest = 1 << 24 // far from the small numbers that people give to replicas
	r.at.ReplicaID = cmp.Or(r.config.ServerID, r.at.ReplicaID, lowest+rand.Uint32N(1<<31-lowest))
	return r.at.ReplicaID
}
