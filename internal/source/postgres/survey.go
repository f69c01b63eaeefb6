package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

const surveyEvery = 2 * time.Second

// survey looks for what the stream does not report: tables that are new,
// dropped, renamed or unfit, and partitions that came or went.
func (r *reader) survey(ctx context.Context) error {
	began, earlier := time.Now(), maps.Clone(r.tables.known.Captured)
	all, err := r.list()
	// A large catalog is surveyed less often.
	pause := max(surveyEvery, 50*time.Since(began))
	var locked map[uint32]bool
	if err == nil && r.owns(r.at.Publication) {
		all, locked, err = r.maintainPublication(all)
	}
	if err == nil && r.differs(all) {
		err = r.follow(ctx, all, earlier)
	}
	if err == nil {
		r.holdBack(all, locked)
		err = r.forgetDropped(all)
	}
	r.surveyOwed = wire.HasCode(err, wire.Locked)
	if r.surveyOwed {
		r.options.Log.Warn("the survey of the tables met a lock, and will be made again", "cause", err)
	} else if err != nil {
		return err
	}
	r.nextSurvey = time.Now().Add(pause)
	return nil
}

// follow reads all that happened before a listing under what was known then, and adopts the listing.
func (r *reader) follow(ctx context.Context, all []*listed, earlier map[uint32]*table) error {
	if err := r.inspectPublication(); err != nil {
		return err
	}
	// What the listing shows goes into the output too, as t records.
	listedBy, err := r.witnessReads()
	if err != nil {
		return err
	}
	if err := r.advanceTo(ctx, listedBy); err != nil {
		return err
	}
	// Version 14 goes on taking an attached table for unpublished, until any publication changes or the stream is opened anew.
	const noticesAttachFrom = 150000
	stale := r.version < noticesAttachFrom && slices.ContainsFunc(all, func(t *listed) bool {
		known := r.tables.known.Captured[t.OID]
		return known != nil && slices.ContainsFunc(t.parts, func(p *listed) bool { return known.Parts[p.OID].Link != p.Link })
	})
	if stale && r.owns(r.at.Publication) {
		passing := wire.Identifier(temporaryMark + shortID(r.options.Pipeline) + "_refresh")
		if _, err := r.control.Query("CREATE PUBLICATION " + passing + "; DROP PUBLICATION " + passing); err != nil {
			return err
		}
		stale = false
	}
	if err := r.adopt(all, earlier); err != nil {
		return err
	}
	if !stale {
		return r.flush()
	}
	return socket.Lost(errors.New("PostgreSQL 14 needs a new connection to notice an attached partition"))
}

// holdBack notes which selected tables cannot be captured as things stand, and logs each problem once.
func (r *reader) holdBack(all []*listed, locked map[uint32]bool) {
	heldBack := map[name]string{}
	for _, t := range all {
		if !r.selects(t) {
			continue
		}
		problem := r.flaw(t)
		if problem == "" && locked[t.OID] {
			problem = "is locked, so it cannot be added to the publication yet; it will be once the lock is gone"
		}
		if problem == "" {
			continue
		}
		heldBack[t.name] = problem
		if problem != r.heldBack[t.name] {
			r.options.Log.Error("a table is held back until it is fixed", "table", t.String(), "problem", problem)
		}
	}
	r.heldBack = heldBack
	r.options.Board.HeldBack.Store(int64(len(heldBack)))
}

// checkHeldBack fails if a selected table is not being kept up to date.
func (r *reader) checkHeldBack() error {
	if len(r.heldBack) == 0 {
		return nil
	}
	var problems []string
	for n, problem := range r.heldBack {
		problems = append(problems, n.String()+" "+problem)
	}
	slices.Sort(problems)
	return errors.New("all other tables are caught up, but " + strings.Join(problems, "\n"))
}

// maintainPublication makes it hold exactly the selected tables that are fit, and lists them all again.
// One that is locked waits for the next survey.
func (r *reader) maintainPublication(all []*listed) (_ []*listed, locked map[uint32]bool, err error) {
	locked = map[uint32]bool{}
	changed := false
	for _, t := range all {
		wanted := r.selects(t) && r.flaw(t) == ""
		if wanted == t.Published {
			continue
		}
		verb := "DROP"
		if wanted {
			verb = "ADD"
		}
		changed = true
		err := r.alterPublication(verb, []*listed{t})
		if wire.HasCode(err, wire.Locked, wire.NoSuchTable, wire.NoSuchSchema) {
			locked[t.OID] = wanted && wire.HasCode(err, wire.Locked)
			r.options.Log.Warn("the publication will be changed later", "cause", err)
		} else if err != nil {
			return nil, nil, err
		}
	}
	if changed {
		all, err = r.list()
	}
	return all, locked, err
}

func (r *reader) tableOf(t *listed) *table {
	found := &table{OID: t.OID, name: t.name, Key: t.Key, KeyForms: t.KeyForms, Membership: [2]uint32{t.Membership, t.Settings}, Columns: t.Columns}
	found.Types = t.Types
	for _, p := range t.parts {
		if found.Parts == nil {
			found.Parts = map[uint32]part{}
		}
		described := part{Leaf: !p.partitioned(), Link: p.Link}
		if r.publication.viaRoot {
			described.File = p.File
		}
		found.Parts[p.OID] = described
	}
	return found
}

func (r *reader) differs(all []*listed) bool {
	captured := 0
	for _, t := range all {
		if r.captures(t) {
			if captured++; !reflect.DeepEqual(r.tables.known.Captured[t.OID], r.tableOf(t)) {
				return true
			}
		}
	}
	return captured != len(r.tables.known.Captured) || len(r.vanished(all)) > 0
}

// vanished lists the selected names whose old rows are in the output, but which no table has any more.
func (r *reader) vanished(all []*listed) []name {
	if len(r.tables.known.Left) == 0 {
		return nil
	}
	exists := namesOf(all)
	return slices.DeleteFunc(slices.Clone(r.tables.known.Left), func(n name) bool { return !r.matches(n) || exists[n] })
}

func namesOf(all []*listed) map[name]bool {
	names := make(map[name]bool, len(all))
	for _, t := range all {
		names[t.name] = true
	}
	return names
}

// adopt brings what is known in line with a listing, before which earlier was known.
// It asks all its questions before it changes anything.
func (r *reader) adopt(all []*listed, earlier map[uint32]*table) error {
	types, err := r.typesOf(all)
	if err != nil {
		return err
	}
	restarts, err := r.findRestarts(all, earlier)
	if err != nil {
		return err
	}
	r.rememberTypes(types)
	for _, oid := range restarts {
		r.restartSnapshot(oid)
	}
	r.releaseAbsent(all)
	for _, t := range all {
		if known := r.tables.known.Captured[t.OID]; known != nil {
			r.update(earlier[t.OID], known, r.tableOf(t))
		} else if r.captures(t) {
			r.capture(t, true)
		}
	}
	r.moved = true
	return nil
}

// findRestarts returns the tables that must be read again, or stops the run at an unlogged change.
func (r *reader) findRestarts(all []*listed, earlier map[uint32]*table) (restarts []uint32, err error) {
	for _, t := range all {
		known := r.tables.known.Captured[t.OID]
		if known == nil || known.name != t.name || !r.captures(t) || !r.tables.pending[t.OID].delivers() {
			continue
		}
		if !slices.Equal(known.Key, t.Key) || !slices.Equal(known.KeyForms, t.KeyForms) {
			r.options.Log.Warn("the key has changed, so the table is read again", "table", t.String())
			restarts = append(restarts, t.OID)
			continue
		}
		cause, err := r.unloggedChange(earlier[t.OID], known, t)
		if err != nil {
			return nil, err
		}
		if cause == "" {
			continue
		}
		resnapshot, err := r.options.OnUnlogged(t.name, cause)
		if err != nil {
			return nil, err
		}
		if resnapshot {
			restarts = append(restarts, t.OID)
		}
	}
	return restarts, nil
}

// releaseAbsent lets go of the tables that are dropped, renamed or unfit. A name that no table has any more
// gets a t if the output has rows under it, and is then forgotten.
func (r *reader) releaseAbsent(all []*listed) {
	byOID := map[uint32]*listed{}
	for _, t := range all {
		byOID[t.OID] = t
	}
	exists := namesOf(all)
	for _, oid := range slices.Sorted(maps.Keys(r.tables.known.Captured)) {
		known, now := r.tables.known.Captured[oid], byOID[oid]
		if now != nil && now.name == known.name && r.captures(now) {
			continue
		}
		if !exists[known.name] && !r.tables.hasOutput(oid) {
			r.reportDropped(known.name)
		}
		if now != nil && now.name == known.name && !r.selects(now) {
			r.options.Log.Warn("a table is no longer published or selected, so its rows in the output grow stale",
				"table", known.String())
		}
		r.release(known)
	}
	for _, n := range r.vanished(all) {
		r.addTruncate(n, r.now())
		r.reportDropped(n)
	}
	r.tables.known.Left = slices.DeleteFunc(r.tables.known.Left, func(n name) bool {
		return r.matches(n) && !exists[n]
	})
	r.tables.frozenKnown = nil
}

func (r *reader) reportDropped(n name) {
	table := r.columnless(n)
	r.dropped = append(r.dropped, table.String())
}

// unloggedChange names what has changed a table's rows without a message, if anything has.
func (r *reader) unloggedChange(earlier, known *table, now *listed) (cause string, err error) {
	if known.Membership != [2]uint32{now.Membership, now.Settings} {
		return "a change to the publication may have", nil
	}
	found := r.tableOf(now).Parts
	for oid, before := range known.Parts {
		after, remains := found[oid]
		if _, existed := earlier.Parts[oid]; existed && !remains {
			return "a partition that was dropped or detached", nil
		}
		if remains && !before.Unsurveyed && before.Link != after.Link {
			return "a partition that was detached and attached again may have", nil
		}
		if remains && before.File != 0 && before.File != after.File {
			return "a partition that was truncated, or perhaps only rewritten,", nil
		}
	}
	for _, p := range now.parts {
		if before, seen := known.Parts[p.OID]; seen && !before.Unsurveyed {
			continue
		}
		if brought, err := r.broughtRows(now, p); brought || err != nil {
			return "attaching the partition " + p.String(), err
		}
	}
	return "", nil
}

// broughtRows reports whether a new partition may have had rows before it became one.
func (r *reader) broughtRows(root, p *listed) (bool, error) {
	if p.partitioned() {
		return !p.BornAttached, nil
	}
	condition := "true"
	if p.BornAttached {
		// Only the transaction that made it can have filled it first.
		condition = "t.xmin = h.xmin AND t.cmin::text::int8 < h.cmin::text::int8"
	}
	// Through the root, since that is what the role is sure to be allowed to read.
	answer, err := r.control.Value(fmt.Sprintf("SELECT EXISTS (SELECT FROM %s t, pg_inherits h WHERE t.tableoid = %d AND h.inhrelid = %[2]d AND %s)",
		root.quoted(), p.OID, condition))
	return answer == "t", err
}

func (r *reader) forgetLeft(n name) (wasLeft bool) {
	known := &r.tables.known
	before := len(known.Left)
	known.Left, r.tables.frozenKnown = slices.DeleteFunc(known.Left, func(other name) bool { return other == n }), nil
	return len(known.Left) < before
}

// update keeps for the next survey the partitions that the stream showed after the listing.
func (r *reader) update(earlier, known, found *table) {
	if !reflect.DeepEqual(known, found) {
		r.tables.set(found)
	}
	for oid, p := range known.Parts {
		_, listed := found.Parts[oid]
		if _, existed := earlier.Parts[oid]; !listed && !existed {
			r.editParts(r.tables.known.Captured[found.OID], func(parts map[uint32]part) { parts[oid] = p })
		}
	}
}

// capture starts to follow a table.
func (r *reader) capture(t *listed, snapshot bool) {
	if r.tables.set(r.tableOf(t)); r.forgetLeft(t.name) {
		r.restartSnapshot(t.OID)
	} else if snapshot {
		r.tables.setProgress(t.OID, &progress{})
	}
	r.routing++
	if unsent := r.unsentColumns(t); unsent != nil {
		r.options.Log.Warn("the server does not send these generated columns, so the records lack them", "table", t.String(), "columns", unsent)
	}
}

func (r *reader) release(t *table) {
	if r.tables.hasOutput(t.OID) {
		r.tables.known.Left = append(r.tables.known.Left, t.name)
	}
	delete(r.tables.known.Captured, t.OID)
	delete(r.scans, t.OID)
	r.tables.setProgress(t.OID, nil)
	r.tables.frozenKnown = nil
	r.routing++
}

// restartSnapshot has a table read from its first row, after a t.
func (r *reader) restartSnapshot(oid uint32) {
	r.tables.setProgress(oid, &progress{OwesTruncate: true})
	delete(r.scans, oid)
}
