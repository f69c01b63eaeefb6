package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// begin settles where the run starts and what it captures, opens the stream, and stores the result.
func (r *reader) begin(ctx context.Context, saved *source.Saved) (err error) {
	if err := r.sweep(); err != nil {
		return err
	}
	if r.resumed = saved != nil; !r.resumed {
		r.tables = newTables()
		err = r.beginAnew(ctx, r.options.Start)
	} else {
		err = r.resume(ctx, saved)
	}
	if err == nil {
		err = r.markStart()
	}
	if err != nil {
		return err
	}
	// A survey now would only repeat the listing of a first run.
	if saved == nil {
		r.nextSurvey = time.Now().Add(surveyEvery)
	}
	r.options.Log.Info("started", "server", r.control.Parameters["server_version"], "slot", r.at.Slot, "position", r.at.LSN,
		"tables", len(r.tables.known.Captured), "to_snapshot", len(r.tables.pending))
	return r.send(true)
}

// markStart gives a position its first witness, and --until caught-up its goal.
func (r *reader) markStart() (err error) {
	switch {
	case r.at.Witness.From == 0:
		r.at.IdleFrom = r.at.LSN
		r.goal, err = r.witnessReads()
	case r.options.UntilCaughtUp:
		r.goal, err = r.logEnd()
	}
	return err
}

// reconnect goes on after a lost connection.
func (r *reader) reconnect(ctx context.Context) error {
	if err := r.reopen(ctx); err != nil || !r.options.UntilCaughtUp {
		return err
	}
	// The goal may have been in a part of the log that this server never had.
	end, err := r.logEnd()
	if err == nil {
		r.goal = min(r.goal, end)
	}
	return err
}

func (r *reader) chooseNames() {
	r.at = position{Slot: cmp.Or(r.config.Slot, r.objectName()), Publication: cmp.Or(r.config.Publication, r.objectName())}
	r.at.Temporary = r.options.Stateless && r.config.Slot == ""
}

func (r *reader) beginAnew(ctx context.Context, start source.Start) error {
	r.chooseNames()
	conn, server, err := r.dialReplication(ctx)
	if err != nil {
		return err
	}
	r.at.System, r.at.Timeline = server.ID, server.Timeline
	all, err := r.publishSelection()
	if err == nil {
		r.at.LSN, err = r.locate(conn, start)
	}
	if err != nil {
		conn.Close()
		return err
	}
	if err := r.startStream(ctx, conn); err != nil {
		return err
	}
	types, err := r.typesOf(all)
	if err != nil {
		return err
	}
	r.rememberTypes(types)
	for _, t := range all {
		if r.captures(t) {
			r.capture(t, start.ReadsRows())
		}
	}
	r.restartMatching()
	return nil
}

// listForPublication lists the tables before the stream is open.
func (r *reader) listForPublication() ([]*listed, error) {
	if r.publication = (publication{generated: r.version >= sendsGeneratedFrom}); !r.owns(r.at.Publication) {
		if err := r.inspectPublication(); err != nil {
			return nil, err
		}
	}
	return r.list()
}

// publishSelection refuses unfit tables before it makes anything.
func (r *reader) publishSelection() ([]*listed, error) {
	all, err := r.listForPublication()
	if err == nil {
		err = r.checkPatterns(all)
	}
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(t *listed) bool { return !r.selects(t) })
	var problems []error
	for _, t := range all {
		if flaw := r.flaw(t); flaw != "" {
			problems = append(problems, fmt.Errorf("%s %s", t.name, flaw))
		}
	}
	if problems != nil || !r.owns(r.at.Publication) {
		return all, errors.Join(problems...)
	}
	if err := r.makePublication(); err != nil {
		return nil, err
	}
	if err := r.alterPublication("ADD", all); err != nil {
		return nil, err
	}
	return r.list()
}

func (r *reader) checkPatterns(all []*listed) error {
	var candidates, selected []pattern.Name
	for _, t := range all {
		if candidates = append(candidates, pattern.Name{Owner: t.Schema, Name: t.Table}); r.selects(t) {
			selected = append(selected, candidates[len(candidates)-1])
		}
	}
	// A table that was dropped while plainrow was stopped still has its t to come.
	for _, t := range r.tables.known.Captured {
		candidates = append(candidates, pattern.Name{Owner: t.Schema, Name: t.Table})
	}
	if err := r.options.CheckPatterns(candidates, selected, r.resumed); err != nil || len(r.options.Boolean)+len(r.options.NotBoolean) == 0 {
		return err
	}
	rows, err := r.control.Query(`SELECT nspname, relname, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_type t ON t.oid = atttypid
		WHERE relkind IN ('r', 'p') AND nspname NOT IN ('pg_catalog', 'information_schema') AND ARRAY[t.oid, typbasetype] && '{20,21,23}'`)
	var columns []pattern.Name
	for _, row := range rows {
		if n := (name{row[0], row[1]}); r.matches(n) {
			columns = append(columns, pattern.Name{Owner: n.Table, Name: row[2]}, pattern.Name{Owner: n.String(), Name: row[2]})
		}
	}
	if err != nil {
		return err
	}
	return r.options.CheckColumns(columns, r.resumed)
}

func (r *reader) givenSlotPosition() (wire.LSN, error) {
	slot, err := r.findSlot()
	if _, gone := errors.AsType[source.UnusableError](err); gone {
		return 0, fmt.Errorf("there is no usable slot %s; leave out --slot, or run: SELECT pg_create_logical_replication_slot(%s, 'pgoutput'); after making the publication",
			r.at.Slot, wire.Text(r.at.Slot))
	}
	return slot.confirmed, err
}

func (r *reader) locate(conn *wire.Conn, start source.Start) (wire.LSN, error) {
	if r.config.Slot == "" {
		return r.makeSlot(conn)
	}
	confirmed, err := r.givenSlotPosition()
	if err != nil {
		return 0, err
	}
	end, err := r.logEnd()
	switch {
	case err != nil:
		return 0, err
	case confirmed > end:
		return 0, fmt.Errorf("the slot %s is at %s, past the end of the log, so it would skip changes; "+
			"drop it and make it again", r.at.Slot, confirmed)
	case start.Mode == source.StartEarliest:
		return confirmed, nil
	case start.Mode != source.StartPosition:
		return end, nil
	}
	at, err := wire.ParseLSN(start.Position)
	if err == nil && (at < confirmed || at > end) {
		err = fmt.Errorf("the slot %s holds the log from %s to %s, which lacks the position %s", r.at.Slot, confirmed, end, at)
	}
	return at, err
}

func (r *reader) resume(ctx context.Context, saved *source.Saved) error {
	if err := r.restore(saved); err != nil {
		return err
	}
	r.types.remembered = r.tables.known.Types
	for _, t := range r.tables.known.Captured {
		if !r.matches(t.name) {
			r.release(t)
		}
	}
	err := r.checkNames()
	if err == nil {
		err = r.reopen(ctx)
	}
	if r.beginsAgain(err) {
		for _, t := range r.tables.known.Captured {
			r.release(t)
		}
		return r.beginAgain(ctx)
	} else if err != nil {
		return err
	}
	all, err := r.list()
	if err != nil {
		return err
	}
	r.restartMatching()
	return r.checkPatterns(all)
}

// beginAgain removes what the pipeline made before only once the new stream is open.
func (r *reader) beginAgain(ctx context.Context) error {
	old := r.at
	if err := r.beginAnew(ctx, source.Start{Mode: source.StartInitial}); err != nil {
		return err
	}
	if old.Slot != r.at.Slot && !r.owns(old.Slot) {
		r.options.Log.Warn("this pipeline no longer reads its earlier slot, which holds the server's log until you drop it", "slot", old.Slot)
	}
	removed, err := r.drop(ctx, func(name string) bool { return r.owns(name) && name != r.at.Slot && name != r.at.Publication })
	for _, what := range removed {
		r.options.Log.Info("removed " + what)
	}
	return err
}

// checkNames keeps a state from being carried over to another slot or publication.
func (r *reader) checkNames() error {
	for _, each := range [][3]string{{"--slot", r.at.Slot, r.config.Slot}, {"--publication", r.at.Publication, r.config.Publication}} {
		switch flag, stored, given := each[0], each[1], each[2]; {
		case given == stored, given == "" && r.owns(stored):
		case r.owns(stored):
			return source.Unusable("the state was made without %s, so leave that out to go on; or else, to change over", flag)
		default:
			return source.Unusable("the state was made with %s %s, so give that again to go on; or else, to change over", flag, stored)
		}
	}
	return nil
}

// beginsAgain reports whether --resnapshot is the way on from a failure to resume.
func (r *reader) beginsAgain(failure error) bool {
	if _, unusable := errors.AsType[source.UnusableError](failure); !unusable {
		return false
	}
	for _, t := range r.tables.known.Captured {
		if r.matches(t.name) && !r.options.Resnapshot.Match(t.Schema, t.Table) {
			return false
		}
	}
	return len(r.options.Resnapshot) > 0
}

func (r *reader) restartMatching() {
	for _, t := range r.tables.known.Captured {
		if r.options.Resnapshot.Match(t.Schema, t.Table) {
			r.restartSnapshot(t.OID)
		}
	}
}
