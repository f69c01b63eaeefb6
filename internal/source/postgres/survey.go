package postgres

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

const surveyEvery = 2 * time.Second

// surveyor looks in the catalog for what the stream does not report: tables that are
// new, dropped, renamed or unfit, and partitions that came or went.
type surveyor struct {
	options   *source.Options
	server    *server
	tables    *tables
	adopter   *adopter
	relations *relations
	columnIDs *columnIDs
	follower  *follower
	outbox    *outbox

	next time.Time
	// owed says that the last survey met a lock, so the run has not caught up.
	owed bool
	// heldBack holds why each selected table that is not captured is not.
	heldBack map[name]string
}

func (s *surveyor) isDue() bool { return time.Now().After(s.next) }

func (s *surveyor) postpone(pause time.Duration) { s.next = time.Now().Add(pause) }

func (s *surveyor) survey(ctx context.Context) error {
	began := time.Now()
	earlier := maps.Clone(s.tables.known.Captured)
	all, err := s.server.publication.list()
	// A large catalog is surveyed less often.
	pause := max(surveyEvery, 50*time.Since(began))
	if err == nil {
		err = s.act(ctx, all, earlier)
	}
	s.owed = wire.HasCode(err, wire.Locked)
	if s.owed {
		s.options.Log.Warn("the survey of the tables met a lock, and will be made again", "cause", err)
	} else if err != nil {
		return err
	}
	s.postpone(pause)
	return nil
}

// act does all that follows from a listing, before which the tables in earlier were known.
func (s *surveyor) act(ctx context.Context, all []*listed, earlier map[uint32]*table) (err error) {
	var locked map[uint32]bool
	if s.server.publication.isOwn() {
		if all, locked, err = s.maintainPublication(all); err != nil {
			return err
		}
	}
	if err := s.columnIDs.read(s.server.selection.captured(all)); err != nil {
		return err
	}
	if s.adopter.differs(all) {
		if err := s.follow(ctx, all, earlier); err != nil {
			return err
		}
	}
	s.holdBack(all, locked)
	return s.relations.forgetDropped(s.server.control, all, s.server.at.LSN)
}

// maintainPublication makes it hold exactly the selected tables that are fit, and lists them all again.
// One that is locked waits for the next survey.
func (s *surveyor) maintainPublication(all []*listed) (_ []*listed, locked map[uint32]bool, err error) {
	selection, publication := s.server.selection, s.server.publication
	locked = map[uint32]bool{}
	changed := false
	for _, t := range all {
		wanted := selection.selects(t) && selection.flaw(t) == ""
		if wanted == t.Published {
			continue
		}
		verb := "DROP"
		if wanted {
			verb = "ADD"
		}
		changed = true
		err := publication.alter(verb, []*listed{t})
		if wire.HasCode(err, wire.Locked, wire.NoSuchTable, wire.NoSuchSchema) {
			locked[t.OID] = wanted && wire.HasCode(err, wire.Locked)
			s.options.Log.Warn("the publication will be changed later", "cause", err)
		} else if err != nil {
			return nil, nil, err
		}
	}
	if changed {
		all, err = publication.list()
	}
	return all, locked, err
}

// follow reads all that happened before a listing under what was known then, and adopts the listing.
func (s *surveyor) follow(ctx context.Context, all []*listed, earlier map[uint32]*table) error {
	publication := s.server.publication
	if err := publication.inspect(); err != nil {
		return err
	}
	// What the listing shows goes into the output too, as truncate records.
	listedBy, err := s.server.history.witnessReads()
	if err != nil {
		return err
	}
	if err := s.follower.advanceTo(ctx, listedBy); err != nil {
		return err
	}
	stale := s.streamMissesAttach(all)
	if stale && publication.isOwn() {
		if err := publication.refresh(); err != nil {
			return err
		}
		stale = false
	}
	if err := s.adopter.adopt(all, earlier); err != nil {
		return err
	}
	if stale {
		return socket.Lost(errors.New("PostgreSQL 14 needs a new connection to notice an attached partition"))
	}
	return s.outbox.flush()
}

// streamMissesAttach is for version 14, which goes on taking an attached
// table for unpublished until any publication changes or the stream is opened anew.
func (s *surveyor) streamMissesAttach(all []*listed) bool {
	const noticesAttachFrom = 150000
	if s.server.control.version >= noticesAttachFrom {
		return false
	}
	for _, t := range all {
		known := s.tables.get(t.OID)
		isNew := func(p *listed) bool { return known.Parts[p.OID].Link != p.Link }
		if known != nil && slices.ContainsFunc(t.parts, isNew) {
			return true
		}
	}
	return false
}

// holdBack notes which selected tables cannot be captured as things stand, and logs each problem once.
func (s *surveyor) holdBack(all []*listed, locked map[uint32]bool) {
	heldBack := map[name]string{}
	for _, t := range s.server.selection.selected(all) {
		problem := s.server.selection.flaw(t)
		if problem == "" && locked[t.OID] {
			problem = "is locked, so it cannot be added to the publication yet; it will be once the lock is gone"
		}
		if problem == "" {
			continue
		}
		heldBack[t.name] = problem
		if problem != s.heldBack[t.name] {
			s.options.Log.Error("a table is held back until it is fixed", "table", t.String(), "problem", problem)
		}
	}
	s.heldBack = heldBack
	s.options.Board.HeldBack.Store(int64(len(heldBack)))
}

// checkHeldBack fails if a selected table is not being kept up to date.
func (s *surveyor) checkHeldBack() error {
	if len(s.heldBack) == 0 {
		return nil
	}
	var problems []string
	for n, problem := range s.heldBack {
		problems = append(problems, n.String()+" "+problem)
	}
	slices.Sort(problems)
	return errors.New("all other tables are caught up, but " + strings.Join(problems, "\n"))
}
