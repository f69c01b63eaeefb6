package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
)

// statementWrites sums up the writes of a transaction that were logged as statements, without their rows.
type statementWrites struct {
	count int
	// targets are the tables that they name. An empty name means any table.
	targets []schema.Name
	schema.Mentions
	// unnamed are the databases that the server opened for a statement which names nothing in them.
	unnamed []string
	// opened are all databases that the server opened, unless openedAny says that the log does not list them.
	opened    []string
	openedAny bool
	// emptied is the table of the last statement, if that deleted all its rows.
	emptied *schema.Name
	// byServer says that this DELETE is spelled as the server spells its own.
	byServer bool
}

func (w *statementWrites) add(s loggedStatement, temporary temporaryTables) {
	targets, mentions := s.Tables, s.Mentions()
	if len(targets) == 0 {
		targets = []schema.Name{{}}
	}
	named := slices.Concat(targets, mentions.Reads)
	w.openedAny = w.openedAny || len(s.databases) == 0
	for _, database := range s.databases {
		if !slices.Contains(w.opened, database) {
			w.opened = append(w.opened, database)
		}
		isNamed := slices.ContainsFunc(named, func(n schema.Name) bool { return n.Database == database })
		if !isNamed && !slices.Contains(w.unnamed, database) {
			w.unnamed = append(w.unnamed, database)
		}
	}
	isTemporary := func(name schema.Name) bool { return s.sessionBound && temporary.hide(s, name) }
	if s.Kind == schema.Write {
		w.targets = addNames(w.targets, slices.DeleteFunc(slices.Clone(targets), isTemporary))
	}
	w.Reads = addNames(w.Reads, slices.DeleteFunc(mentions.Reads, isTemporary))
	w.Functions = addNames(w.Functions, mentions.Functions)
	w.count++
	w.emptied = nil
	if s.DeletesAll && !isTemporary(targets[0]) {
		w.emptied, w.byServer = &targets[0], s.Text == "DELETE FROM "+row.Quote(targets[0])
	}
}

// addNames copies the names that are new, so that they do not keep their statements in memory.
func addNames(names, more []schema.Name) []schema.Name {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, schema.Name{Database: strings.Clone(name.Database), Table: strings.Clone(name.Table)})
		}
	}
	return names
}

// applyWrites treats every captured table that a statement may have reached as changed without its rows.
func (r *reader) applyWrites(ctx context.Context, t *transaction) error {
	if t.writes.count == 0 {
		return nil
	}
	emptied, err := r.emptiedMemoryTable(ctx, t)
	if err != nil {
		return err
	}
	if emptied == nil || !t.writes.byServer {
		if err := r.checkWrites(ctx, t, emptied); err != nil {
			return err
		}
	}
	if emptied == nil {
		return nil
	}
	truncate := &schema.Statement{Kind: schema.Truncate, Tables: []schema.Name{*emptied}}
	return r.applyDDL(loggedStatement{Statement: truncate}, t)
}

func (r *reader) checkWrites(ctx context.Context, t *transaction, emptied *schema.Name) error {
	for _, target := range t.writes.targets {
		if err := r.checkTarget(target, emptied != nil, t.start); err != nil {
			return err
		}
	}
	return r.checkHiddenWays(ctx, t, emptied)
}

// emptiedMemoryTable finds the DELETE with which a server that has restarted says that a MEMORY table is empty.
func (r *reader) emptiedMemoryTable(ctx context.Context, t *transaction) (*schema.Name, error) {
	name := t.writes.emptied
	if name == nil || t.writes.count > 1 || len(t.tables) > 0 {
		return nil, nil
	}
	definition := r.tables.known.Tables[*name]
	if r.follows(name.Database) && (definition == nil || definition.NoSnapshots && definition.Engine == "") {
		if err := r.learn(ctx, []schema.Name{*name}); err != nil {
			return nil, err
		}
		definition = r.tables.known.Tables[*name]
	}
	if definition == nil || definition.Engine != schema.Memory {
		return nil, nil
	}
	return name, nil
}

// checkTarget acts on the ways from a written table to captured ones that are known.
func (r *reader) checkTarget(target schema.Name, onlyEmptied bool, at filePosition) error {
	_, isTable := r.tables.known.Tables[target]
	var reached []schema.Name
	switch {
	case target.Table == "", r.follows(target.Database) && !isTable:
		reached = r.tables.captured() // a view or a function may write anywhere
	case r.tables.has(target) && !onlyEmptied:
		reached = []schema.Name{target}
	}
	for _, name := range slices.Concat(reached, r.tables.sharers(target)) {
		if err := r.writtenByStatement(name, at); err != nil {
			return err
		}
	}
	for _, c := range r.watches(target) {
		if err := r.unlogged(c.child, "a statement-logged write to its parent "+target.String(), at); err != nil {
			return err
		}
	}
	return nil
}

// writtenByStatement stops the run under --unlogged-changes ignore too.
func (r *reader) writtenByStatement(name schema.Name, at filePosition) error {
	if r.options.Unlogged == source.UnloggedResnapshot || !r.tables.delivers(name) {
		return r.unlogged(name, "a write that was logged as a statement", at)
	}
	err := fmt.Errorf("a write at %s that may touch %s was logged as a statement, without its "+
		"rows; keep binlog_format ROW in every session, and run with --unlogged-changes resnapshot to read "+
		"what it may have touched again", at, name)
	return tableError(name, err, source.UnloggedResnapshot)
}

// checkHiddenWays acts on the triggers, functions and views that cannot be ruled out.
func (r *reader) checkHiddenWays(ctx context.Context, t *transaction, emptied *schema.Name) error {
	way, err := r.hiddenWay(ctx, &t.writes)
	if way == "" || err != nil {
		return err
	}
	cause := way + " in a statement with another binlog_format than ROW"
	if r.options.Unlogged == source.UnloggedIgnore {
		r.options.Log.Warn("a write was logged as a statement", "may_have_run", way, "position", t.start)
		return nil
	}
	for _, name := range r.tables.captured() {
		if emptied != nil && name == *emptied {
			continue // a trigger cannot write to the table of its own statement
		}
		if err := r.unlogged(name, cause, t.start); err != nil {
			return fmt.Errorf("it cannot be ruled out that %w", err)
		}
	}
	return nil
}

// hiddenWay names what may lead from the writes to a captured table, or nothing.
func (r *reader) hiddenWay(ctx context.Context, w *statementWrites) (string, error) {
	known := r.tables.known
	isNear := func(name schema.Name) bool { return r.tables.capturesIn(name.Database) }
	writesNear := slices.ContainsFunc(w.targets, isNear)
	for _, function := range w.Functions {
		if writesNear || isNear(function) {
			return "the function " + function.Table, nil
		}
	}
	for _, read := range w.Reads {
		if _, isTable := known.Tables[read]; !isTable && (writesNear || isNear(read)) {
			return "a function in " + read.String() + ", which may be a view", nil
		}
	}
	if i := slices.IndexFunc(w.unnamed, r.tables.capturesIn); i >= 0 {
		return "a trigger or function that opened the database " + w.unnamed[i], nil
	}
	for _, target := range w.targets {
		hasAny := known.Triggers[target] || known.Triggers[schema.Name{Database: target.Database}]
		if !isNear(target) && !hasAny {
			continue
		}
		if ruledOut, err := r.rulesOutTriggers(ctx, target); !ruledOut {
			return "a trigger on " + target.String() + " (the TRIGGER privilege shows whether it has one)", err
		}
	}
	if w.openedAny || slices.ContainsFunc(w.opened, r.tables.capturesIn) {
		return r.wayFromOutside(ctx, w.targets)
	}
	return "", nil
}

// rulesOutTriggers reports whether a table surely has no trigger at the reader's position.
func (r *reader) rulesOutTriggers(ctx context.Context, name schema.Name) (bool, error) {
	if r.tables.known.Untriggered[name] {
		return true, nil
	}
	if sees, err := r.seesTriggers(name); !sees {
		return false, err
	}
	if triggered, err := r.listsTrigger(name); err != nil || triggered {
		return false, err
	}
	if err := r.lookAhead(ctx); err != nil {
		return false, err
	}
	if r.ahead.lastDropTrigger.reached(r.at.filePosition) || r.ahead.reshapes(name, r.at.filePosition) {
		return false, nil
	}
	r.tables.known.Untriggered[name] = true
	r.tables.changed()
	return true, nil
}

// listsTrigger reports whether the server shows the user a trigger on the table.
func (r *reader) listsTrigger(name schema.Name) (bool, error) {
	triggers, err := r.control.Query("SELECT 1 FROM information_schema.triggers WHERE event_object_schema = " +
		wire.Text(name.Database) + " AND event_object_table = " + wire.Text(name.Table))
	return len(triggers) > 0, err
}

// seesTriggers reports whether the user itself holds the privilege, since the server does not list those of roles.
func (r *reader) seesTriggers(name schema.Name) (bool, error) {
	granted := " WHERE privilege_type = 'TRIGGER' AND BINARY grantee = BINARY " + wire.Text(r.server.grantee)
	inDatabase := granted + " AND BINARY table_schema = BINARY " + wire.Text(name.Database)
	queries := []string{
		"schema_privileges" + inDatabase,
		"table_privileges" + inDatabase + " AND BINARY table_name = BINARY " + wire.Text(name.Table),
	}
	if r.server.variables["partial_revokes"] != "ON" {
		queries = append(queries, "user_privileges"+granted)
	}
	for _, query := range queries {
		rows, err := r.control.Query("SELECT 1 FROM information_schema." + query)
		if err != nil || len(rows) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
