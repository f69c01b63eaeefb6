package postgres

import (
	"context"
	"time"

	"github.com/plainrow/plainrow/internal/external/postgres/wire"
	"github.com/plainrow/plainrow/internal/source"
)

// starter opens the stream: where a new pipeline is to start, at a stored position, or after a lost connection.
type starter struct {
	config    *Config
	options   *source.Options
	server    *server
	tables    *tables
	types     *typeCatalog
	columnIDs *columnIDs
	surveyor  *surveyor
	follower  *follower
	outbox    *outbox
	// saved is nil on a pipeline's first run.
	saved *source.Saved
}

// start settles where the run starts and what it captures, and opens the stream.
// It returns the end of the log, at least if the run is to stop there.
func (s *starter) start(ctx context.Context) (goal wire.LSN, err error) {
	if err := s.server.publication.sweep(); err != nil {
		return 0, err
	}
	if s.saved == nil {
		*s.tables = *newTables()
		err = s.begin(ctx, s.options.Start, 0)
	} else {
		err = s.resume(ctx)
	}
	at := s.server.at
	switch {
	case err != nil:
		return 0, err
	case at.Witness.From == 0:
		at.IdleFrom = at.LSN
		return s.server.history.witnessReads()
	case s.options.UntilCaughtUp:
		return s.server.control.logEnd()
	}
	return 0, nil
}

// begin makes a first position, and the slot and the publication unless they are given.
func (s *starter) begin(ctx context.Context, start source.Start, generation int) error {
	at := s.server.at
	*at = firstPosition(s.config, s.options)
	at.Generation = generation
	conn, system, err := s.server.control.dialReplication(ctx)
	if err != nil {
		return err
	}
	at.System = system.ID
	at.Timeline = system.Timeline
	all, err := s.publish(ctx)
	if err == nil && start.Mode == source.StartDebezium {
		err = s.server.publication.checkOlderThanSlot(s.server.selection.captured(all))
	}
	if err == nil {
		at.LSN, err = s.locate(conn, start)
	}
	if err != nil {
		conn.Close()
		return err
	}
	if err := s.follow(ctx, conn); err != nil {
		return err
	}
	if err := s.surveyor.begin(all, start.ReadsRows()); err != nil {
		return err
	}
	s.restartMatching()
	return nil
}

// publish returns a listing once the selected tables are published. It refuses unfit ones before it makes anything.
func (s *starter) publish(ctx context.Context) ([]*listed, error) {
	selection, publication := s.server.selection, s.server.publication
	all, err := publication.listBeforeStart()
	if err != nil {
		return nil, err
	}
	if err := selection.checkPatterns(all, s.tables, s.saved != nil); err != nil {
		return nil, err
	}
	fixes := selection.assumeFixed(all)
	selected := selection.selected(all)
	if err := selection.refusal(selected); err != nil {
		return nil, err
	}
	const tries = 10
	var members []*listed
	for _, t := range selected {
		for _, fix := range fixes[t] {
			if err := selection.setIdentity(ctx, fix, tries); err != nil {
				return nil, err
			}
		}
		members = append(members, t.members()...)
	}
	if publication.isOwn() {
		if err := publication.create(); err != nil {
			return nil, err
		}
		if err := publication.alter("ADD", members); err != nil {
			return nil, err
		}
	}
	if publication.isOwn() || len(fixes) > 0 {
		if all, err = publication.list(); err != nil {
			return nil, err
		}
	}
	// Made before the slot, this reading precedes all of the stream.
	return all, s.columnIDs.read(selection.captured(all))
}

func (s *starter) locate(conn *wire.Conn, start source.Start) (wire.LSN, error) {
	if s.config.Slot == "" {
		return s.server.slot.create(conn)
	}
	return s.server.slot.locate(start)
}

// follow gives the follower a stream from the position.
func (s *starter) follow(ctx context.Context, conn *wire.Conn) error {
	conn.Timeout = s.server.timeout.current
	stream, err := s.server.slot.read(ctx, conn, s.server.at.LSN)
	if err != nil {
		return err
	}
	s.follower.attach(stream)
	return nil
}

// resume goes on from the stored position.
func (s *starter) resume(ctx context.Context) error {
	at, stored, err := restore(s.saved)
	if err != nil {
		return err
	}
	*s.server.at = at
	*s.tables = *stored
	s.types.remembered = stored.known.Types
	for t := range s.tables.all() {
		if !s.server.selection.matches(t.name) {
			s.tables.release(t)
		}
	}
	err = at.checkNames(s.config, s.options)
	if err == nil {
		// If the proof takes too long, there will be no second try with more time.
		err = s.reopen(ctx, s.server.timeout.longest())
	}
	if beginsAgain(s.options, s.tables, err) {
		return s.beginAgain(ctx)
	}
	if err != nil {
		return err
	}
	all, err := s.server.publication.list()
	if err != nil {
		return err
	}
	s.restartMatching()
	if err := s.server.selection.checkPatterns(all, s.tables, true); err != nil {
		return err
	}
	// Even a run that stops once it has caught up passes this reading, and stores it for the next.
	return s.columnIDs.read(s.server.selection.captured(all))
}

// beginsAgain reports whether --resnapshot is the way on from a failure to resume.
func beginsAgain(options *source.Options, stored *tables, failure error) bool {
	if !isUnusable(failure) {
		return false
	}
	for t := range stored.all() {
		if options.Selects(t.Schema, t.Table) && !options.Resnapshot.Match(t.Schema, t.Table) {
			return false
		}
	}
	return len(options.Resnapshot) > 0
}

// beginAgain removes what the pipeline made before only once the new stream is open.
func (s *starter) beginAgain(ctx context.Context) error {
	for t := range s.tables.all() {
		s.tables.release(t)
	}
	s.tables.setNumberings(nil)
	at := s.server.at
	old := *at
	if err := s.begin(ctx, source.Start{Mode: source.StartInitial}, old.Generation+1); err != nil {
		return err
	}
	if old.Slot != at.Slot && !owns(s.options, old.Slot) {
		s.options.Log.Warn(
			"this pipeline no longer reads its earlier slot, which holds the server's log until you drop it",
			"slot", old.Slot)
	}
	removed, err := dropMatching(ctx, s.server.control.dialer, func(name string) bool {
		return owns(s.options, name) && name != at.Slot && name != at.Publication
	})
	for _, what := range removed {
		s.options.Log.Info("removed " + what)
	}
	return err
}

// restartMatching has the tables read again that the user has asked for.
func (s *starter) restartMatching() {
	for t := range s.tables.all() {
		if s.options.Resnapshot.Match(t.Schema, t.Table) {
			s.tables.restartSnapshot(t.OID)
		} else if s.tables.pending.Delivers(t.OID) {
			s.tables.readAgain(t.OID, s.options.OnRefresh(t.forPatterns(), t.Key != nil))
		}
	}
}

// reopen goes on from the position, once the server is shown to hold all before it, and the slot all after.
// proofTimeout is how long the server may be silent while it looks for the witness.
func (s *starter) reopen(ctx context.Context, proofTimeout time.Duration) error {
	at := s.server.at
	conn, system, err := s.server.control.dialReplication(ctx)
	if err != nil {
		return err
	}
	found, err := s.server.history.checkSlot(conn, system, false)
	if err != nil {
		conn.Close()
		return err
	}
	if at.mustResend(found.confirmed) {
		conn.Timeout = proofTimeout
		if err := s.server.history.findWitness(ctx, conn, system); err != nil {
			return err
		}
		if conn, _, err = s.server.control.dialReplication(ctx); err != nil {
			return err
		}
	}
	if err := s.prepare(conn, found); err != nil {
		conn.Close()
		return err
	}
	if at.Timeline != 0 && at.Timeline != system.Timeline {
		s.options.Log.Info("the server is on a new timeline, which holds all that was delivered",
			"timeline", system.Timeline)
	}
	at.LSN = at.resumePoint(found.confirmed)
	at.Timeline = system.Timeline
	s.outbox.noteChange()
	return s.follow(ctx, conn)
}

// prepare readies the slot and the publication of an earlier stream for another.
func (s *starter) prepare(conn *wire.Conn, found slotState) error {
	if !found.failover {
		if err := s.server.slot.askForFailover(conn); err != nil {
			return err
		}
	}
	// Asked last, since an answer on the control connection also shows that the server has not been replaced.
	return s.server.publication.inspect()
}
