package postgres

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/postgres/row"
)

// adopter brings what is known of the tables in line with a listing, which the stream must have reached.
type adopter struct {
	options *source.Options
	server  *server
	tables  *tables
	types   *typeCatalog
	outbox  *outbox
}

// adoptFirst takes the listing with which a pipeline begins.
func (a *adopter) adoptFirst(all []*listed, readRows bool) error {
	captured := a.server.selection.captured(all)
	types, err := a.types.typesOf(captured)
	if err != nil {
		return err
	}
	a.rememberTypes(types)
	for _, t := range captured {
		a.capture(t, readRows)
	}
	return nil
}

// differs reports whether adopt has anything to do.
func (a *adopter) differs(all []*listed) bool {
	captured := a.server.selection.captured(all)
	for _, t := range captured {
		if !reflect.DeepEqual(a.tables.get(t.OID), a.tableOf(t)) {
			return true
		}
	}
	return len(captured) != len(a.tables.known.Captured) || len(a.vanished(all)) > 0
}

// adopt takes a listing before which the tables in earlier were known.
// It asks all its questions before it changes anything.
func (a *adopter) adopt(all []*listed, earlier map[uint32]*table) error {
	captured := a.server.selection.captured(all)
	types, err := a.types.typesOf(captured)
	if err != nil {
		return err
	}
	var restarts []uint32
	for _, t := range captured {
		restart, err := a.mustRestart(earlier[t.OID], t)
		if err != nil {
			return err
		}
		if restart {
			restarts = append(restarts, t.OID)
		}
	}

	a.rememberTypes(types)
	for _, oid := range restarts {
		a.tables.restartSnapshot(oid)
	}
	a.releaseAbsent(all)
	for _, t := range captured {
		if known := a.tables.get(t.OID); known != nil {
			a.update(earlier[t.OID], known, a.tableOf(t))
		} else {
			a.capture(t, true)
		}
	}
	a.outbox.noteChange()
	return nil
}

func (a *adopter) rememberTypes(types map[uint32]row.Type) {
	a.tables.setTypes(types)
	a.types.remember(types)
}

func (a *adopter) tableOf(t *listed) *table {
	found := &table{
		OID: t.OID, name: t.name, Key: t.Key, KeyForms: t.KeyForms,
		Membership: [2]uint32{t.Membership, t.Settings}, Types: t.Types, Columns: t.Columns,
	}
	for _, p := range t.parts {
		if found.Parts == nil {
			found.Parts = map[uint32]part{}
		}
		watched := part{Leaf: !p.partitioned(), Link: p.Link}
		if a.server.publication.viaRoot {
			watched.File = p.File
		}
		found.Parts[p.OID] = watched
	}
	return found
}

func (a *adopter) capture(t *listed, readRows bool) {
	a.tables.capture(a.tableOf(t), readRows)
	if unsent := a.server.selection.unsentColumns(t); unsent != nil {
		a.options.Log.Warn("the server does not send these generated columns, so the records lack them",
			"table", t.String(), "columns", unsent)
	}
}

// update keeps for the next survey the partitions that the stream showed after the listing.
func (a *adopter) update(earlier, known, found *table) {
	if !reflect.DeepEqual(known, found) {
		a.tables.set(found)
	}
	for oid, p := range known.Parts {
		_, listed := found.Parts[oid]
		_, existed := earlier.Parts[oid]
		if !listed && !existed {
			a.tables.editParts(a.tables.get(found.OID), func(parts map[uint32]part) { parts[oid] = p })
		}
	}
}

// releaseAbsent lets go of the tables that are dropped, renamed or unfit. A name that no table
// has any more gets a truncate record if the output has rows under it, and is then forgotten.
func (a *adopter) releaseAbsent(all []*listed) {
	byOID := map[uint32]*listed{}
	for _, t := range all {
		byOID[t.OID] = t
	}
	exists := namesOf(all)
	for _, oid := range slices.Sorted(maps.Keys(a.tables.known.Captured)) {
		known, now := a.tables.get(oid), byOID[oid]
		keepsName := now != nil && now.name == known.name
		if keepsName && a.server.selection.captures(now) {
			continue
		}
		if !exists[known.name] && !a.tables.pending.HasOutput(oid) {
			a.outbox.reportDropped(known.name)
		}
		if keepsName && !a.server.selection.selects(now) {
			a.options.Log.Warn("a table is no longer published or selected, so its rows in the output grow stale",
				"table", known.String())
		}
		a.tables.release(known)
	}
	for _, n := range a.vanished(all) {
		a.outbox.addTruncate(n, originOfRead(a.server.at))
		a.outbox.reportDropped(n)
		a.tables.forgetLeft(n)
	}
}

// vanished lists the matching names whose old rows are in the output, but which no table has any more.
func (a *adopter) vanished(all []*listed) (names []name) {
	if len(a.tables.known.Left) == 0 {
		return nil
	}
	exists := namesOf(all)
	for _, n := range a.tables.known.Left {
		if a.server.selection.matches(n) && !exists[n] {
			names = append(names, n)
		}
	}
	return names
}

// mustRestart reports whether a table must be read again, or stops the run at an unlogged change.
func (a *adopter) mustRestart(earlier *table, now *listed) (bool, error) {
	known := a.tables.get(now.OID)
	if known == nil || known.name != now.name || !a.tables.pending.Delivers(now.OID) {
		return false, nil
	}
	if !slices.Equal(known.Key, now.Key) || !slices.Equal(known.KeyForms, now.KeyForms) {
		a.options.Log.Warn("the key has changed, so the table is read again", "table", now.String())
		return true, nil
	}
	cause, err := a.unloggedChange(earlier, known, now)
	if err != nil || cause == "" {
		return false, err
	}
	return a.options.OnUnlogged(now.name.forPatterns(), cause)
}

// unloggedChange names what has changed a table's rows without a message, if anything has.
func (a *adopter) unloggedChange(earlier, known *table, now *listed) (cause string, err error) {
	found := a.tableOf(now)
	if known.Membership != found.Membership {
		return "a change to the publication may have", nil
	}
	for oid, before := range known.Parts {
		_, existed := earlier.Parts[oid]
		after, remains := found.Parts[oid]
		switch {
		case existed && !remains:
			return "a partition that was dropped or detached", nil
		case remains && !before.Unsurveyed && before.Link != after.Link:
			return "a partition that was detached and attached again may have", nil
		case remains && before.File != 0 && before.File != after.File:
			return "a partition that was truncated, or perhaps only rewritten,", nil
		}
	}
	for _, p := range now.parts {
		if before, seen := known.Parts[p.OID]; seen && !before.Unsurveyed {
			continue
		}
		brought, err := a.broughtRows(now, p)
		if err != nil {
			return "", err
		}
		if brought {
			return "attaching the partition " + p.String(), nil
		}
	}
	return "", nil
}

// broughtRows reports whether a new partition may have had rows before it became one.
func (a *adopter) broughtRows(root, p *listed) (bool, error) {
	if p.partitioned() {
		return !p.BornAttached, nil
	}
	condition := "true"
	if p.BornAttached {
		// Only the transaction that made it can have filled it first.
		condition = "t.xmin = h.xmin AND t.cmin::text::int8 < h.cmin::text::int8"
	}
	// Through the root, since that is what the role is sure to be allowed to read.
	answer, err := a.server.control.value(fmt.Sprintf(
		"SELECT EXISTS (SELECT FROM %s t, pg_inherits h WHERE t.tableoid = %d AND h.inhrelid = %[2]d AND %s)",
		root.quoted(), p.OID, condition))
	return answer == "t", err
}
