package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// applyDDL needs no connection, so it cannot be cut off halfway and then run twice.
func (r *reader) applyDDL(s *schema.Statement, t *transaction) error {
	if !r.torn {
		if err := r.flush(); err != nil {
			return err
		}
	}
	r.torn = true
	for _, name := range s.Tables {
		r.window.spoil(name)
	}
	effects := r.tables.known.Apply(s, r.follows)
	r.tables.changed()
	var changed []schema.Name
	for _, effect := range effects {
		r.window.spoil(effect.Table)
		if r.options.Definitions && r.selects(effect.Table) && effect.Outcome != schema.Unlogged && s.Kind != schema.Truncate {
			r.announce(s, effect, t)
		}
		if err := r.applyEffect(effect, t); err != nil {
			return err
		}
		if r.tables.delivers(effect.Table) {
			changed = append(changed, effect.Table)
		}
	}
	return r.refuseUnfit(changed)
}

func (r *reader) announce(s *schema.Statement, e schema.Effect, t *transaction) {
	action := cmp.Or(map[schema.Outcome]string{schema.Emptied: "CREATE", schema.Dropped: "DROP"}[e.Outcome], "ALTER")
	r.openBlock().add(blockEvent{defined: &change.Definition{
		Statement: strings.ToValidUTF8(s.Text, "?"), Action: action, Table: row.TableOf(r.System(), e.Table, r.tables.known.Tables[e.Table]),
	}}, &t.origin, nil)
}

func (r *reader) applyEffect(e schema.Effect, t *transaction) error {
	name := e.Table
	if !r.selects(name) {
		return nil
	}
	switch e.Outcome {
	case schema.Unlogged:
		return r.unlogged(name, e.Cause, t.start)
	case schema.Emptied, schema.Dropped:
		if r.tables.hasOutput(name) {
			r.addTruncate(name, &t.origin)
		}
		if r.tables.release(name); e.Outcome == schema.Emptied {
			r.tables.capture(name)
		}
	case schema.Arrived:
		r.arrived(e)
	case schema.Altered:
		r.checkKeyKept(e)
	}
	return nil
}

// arrived trusts only the shadow of an online schema change to hold the rows that were delivered.
func (r *reader) arrived(e schema.Effect) {
	shadow := shadowName.FindStringSubmatch(e.From.Table)
	switch {
	case !r.tables.hasOutput(e.Table):
		r.tables.capture(e.Table)
		r.tables.setProgress(e.Table, &progress{})
	case shadow != nil && strings.TrimLeft(e.Table.Table, "_") == shadow[1] && (shadow[2] == "gho" || shadow[2] == "new"):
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

// unlogged acts on a change to rows that the log does not carry.
func (r *reader) unlogged(name schema.Name, cause string, at filePosition) error {
	if r.window.spoil(name); !r.tables.delivers(name) {
		return nil
	}
	resnapshot, err := r.options.OnUnlogged(name, cause+" at "+at.String())
	if resnapshot {
		r.restartSnapshot(name)
	}
	return err
}

// checkWritten stops at a statement-logged write that may have changed a captured table.
func (r *reader) checkWritten(t *transaction) error {
	for _, target := range t.written {
		victims := []schema.Name{target}
		if _, isTable := r.tables.known.Tables[target]; !r.tables.known.Captured[target] {
			// A view, a trigger or a function may write anywhere.
			indirect := target.Table == "" || r.follows(target.Database) && !isTable ||
				r.tables.known.Triggers[target] || r.tables.known.Triggers[schema.Name{Database: target.Database}]
			if !indirect {
				continue
			}
			r.window.spoilAll()
			victims = r.tables.delivering()
		}
		for _, name := range victims {
			if r.window.spoil(name); !r.tables.delivers(name) {
				continue
			}
			if r.options.Unlogged != source.UnloggedResnapshot {
				return fmt.Errorf("a write at %s that may touch %s was logged as a statement, without its rows; keep binlog_format ROW "+
					"in every session, and run with --unlogged-changes resnapshot to read what it may have touched again", t.start, name)
			}
			r.options.Log.Warn("a write was logged as a statement", "table", name, "position", t.start, "action", r.options.Unlogged)
			r.restartSnapshot(name)
		}
	}
	return nil
}
