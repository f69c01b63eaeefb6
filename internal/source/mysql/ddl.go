package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// learnModels asks for the tables that CREATE TABLE ... LIKE copies, where they are not known.
func (r *reader) learnModels(ctx context.Context, statements []loggedStatement) error {
	for _, s := range statements {
		copies := s.Like != nil && s.Like.Table != "" && r.follows(s.Tables[0].Database)
		if !copies || r.tables.known.Tables[*s.Like] != nil {
			continue
		}
		if err := r.learn(ctx, []schema.Name{*s.Like}); err != nil {
			return err
		}
	}
	return nil
}

// applyDDL needs no connection, so it cannot be cut off halfway and then run twice.
func (r *reader) applyDDL(s loggedStatement, t *transaction) error {
	if !r.torn {
		if err := r.flush(); err != nil {
			return err
		}
	}
	r.torn = true
	if r.at.reached(r.ahead.until) {
		r.ahead = lookahead{}
	}
	for _, name := range s.Tables {
		r.window.spoil(name)
	}
	if s.Reshapes {
		r.layouts.forgetUnmatched()
		r.plainOutside = nil
	}
	effects := r.tables.known.Apply(s.Statement, r.follows)
	r.tables.changed()
	var changed []schema.Name
	for _, effect := range effects {
		r.window.spoil(effect.Table)
		if err := r.applyEffect(s, effect, t); err != nil {
			return err
		}
		if r.tables.delivers(effect.Table) {
			changed = append(changed, effect.Table)
		}
	}
	for _, effect := range effects {
		// Of all DDL on a MERGE table, only TRUNCATE reaches its members.
		isMerge := r.tables.known.Tables[effect.Table].IsMerge()
		if effect.Outcome == schema.Altered || isMerge && s.Kind != schema.Truncate {
			continue
		}
		if err := r.checkSharers(effect.Table, r.tables.sharers(effect.Table), t.start); err != nil {
			return err
		}
	}
	return r.refuseUnfit(changed)
}

func (r *reader) announce(s *schema.Statement, e schema.Effect, t *transaction) {
	action := "ALTER"
	if s.Kind == schema.CreateTable {
		action = "CREATE"
	} else if e.Outcome == schema.Dropped {
		action = "DROP"
	}
	r.openBlock().add(blockEvent{defined: &change.Definition{
		Statement: strings.ToValidUTF8(s.Text, "?"), Action: action, Table: row.TableOf(r.System(), e.Table, r.tables.known.Tables[e.Table]),
	}}, &t.origin, nil)
}

func (r *reader) applyEffect(s loggedStatement, e schema.Effect, t *transaction) error {
	name := e.Table
	after := r.tables.known.Tables[name]
	selected := r.selects(name) && !r.isSetAside(e)
	isSequence := after.IsSequence() || after == nil && e.Before.IsSequence()
	if r.options.Definitions && selected && !isSequence && e.Outcome != schema.Unlogged && s.Kind != schema.Truncate {
		r.announce(s.Statement, e, t)
	}
	switch {
	case e.Outcome == schema.Dropped:
		r.applyDrop(s, name, t)
	case !selected:
	case isSequence:
		r.empty(name, t)
	case e.Outcome == schema.Unlogged:
		return r.unlogged(name, e.Cause, t.start)
	case e.Outcome == schema.Emptied && s.Kind == schema.Truncate && s.sessionBound:
		r.restartSnapshot(name) // it may be a temporary table from before the first start
	case e.Outcome == schema.Emptied:
		r.empty(name, t)
		r.tables.capture(name)
	case e.Outcome == schema.Arrived:
		r.arrived(e)
	default:
		r.checkKeyKept(e)
	}
	if after == nil && r.tables.has(name) {
		r.comparisons.overdue[name] = true
	}
	return nil
}

// isSetAside reports whether a table has become the old one of an online schema change,
// whose new one may be yet to come.
func (r *reader) isSetAside(e schema.Effect) bool {
	return e.Outcome == schema.Arrived && len(r.options.Tables) == 0 && !r.tables.has(e.Table) &&
		shadowRole(e.Table, e.From) != ""
}

func (r *reader) empty(name schema.Name, t *transaction) {
	if r.tables.hasOutput(name) {
		r.addTruncate(name, &t.origin)
	}
	r.tables.release(name)
}

func (r *reader) applyDrop(s loggedStatement, name schema.Name, t *transaction) {
	if r.tables.has(name) {
		r.empty(name, t)
		r.dropped = append(r.dropped, name.String())
		if r.server.MariaDB && s.Kind == schema.RenameTables {
			// MariaDB also logs the renaming of a temporary table that it has not logged otherwise.
			r.unlisted = append(r.unlisted, name)
		}
	}
	r.forget(name)
}

// arrived trusts only the shadow of an online schema change to hold the rows that were delivered.
func (r *reader) arrived(e schema.Effect) {
	role := shadowRole(e.From, e.Table)
	switch {
	case !r.tables.hasOutput(e.Table):
		r.tables.capture(e.Table)
		r.tables.setProgress(e.Table, &progress{})
	case role == "gho" || role == "new":
		r.tables.known.KeepEarlier(e.Table, e.Before)
		r.checkKeyKept(e)
	default:
		r.restartSnapshot(e.Table)
	}
}

// checkKeyKept reads a table again if the keys in the output, or its snapshot's progress, may no longer mean the same rows.
func (r *reader) checkKeyKept(e schema.Effect) {
	if !r.tables.delivers(e.Table) {
		return
	}
	now, inSnapshot := r.tables.known.Tables[e.Table], r.tables.pending[e.Table] != nil
	kept := !inSnapshot
	if e.Before != nil && now != nil {
		before, after := e.Before.KeyColumns(), now.KeyColumns()
		kept = slices.Equal(before, after) || !inSnapshot && slices.EqualFunc(before, after, (*schema.Column).KeepsValues)
	}
	if !kept {
		r.options.Log.Warn("the key has changed, so the table is read again", "table", e.Table)
		r.restartSnapshot(e.Table)
	}
}

// redefine takes a definition from the server in place of one that was unknown or wrong.
func (r *reader) redefine(name schema.Name, today *schema.Table) {
	before, changed := r.tables.known.Redefine(name, today, r.at.place())
	if !changed {
		return
	}
	r.tables.changed()
	if before != nil {
		r.checkKeyKept(schema.Effect{Table: name, Before: before})
	}
}

// unlogged acts on a change to rows that the log does not carry.
func (r *reader) unlogged(name schema.Name, cause string, at filePosition) error {
	r.window.spoil(name)
	if !r.tables.delivers(name) {
		return nil
	}
	resnapshot, err := r.options.OnUnlogged(name, cause+" at "+at.String())
	if resnapshot {
		r.restartSnapshot(name)
	}
	return err
}
