package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// statementWrites sums up the writes of a transaction that were logged as statements, without their rows.
type statementWrites struct {
	count int
	// targets are the tables that they name. An empty name means any table.
	targets  []schema.Name
	mentions schema.Mentions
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
	w.mentions.Reads = addNames(w.mentions.Reads, slices.DeleteFunc(mentions.Reads, isTemporary))
	w.mentions.Functions = addNames(w.mentions.Functions, mentions.Functions)
	w.count++
	w.emptied = nil
	if s.DeletesAll && !isTemporary(targets[0]) {
		w.emptied = &targets[0]
		w.byServer = s.Text == "DELETE FROM "+row.Quote(targets[0])
	}
}

// addNames copies the names that are new, so that they do not keep their statements in memory.
func addNames(names, more []schema.Name) []schema.Name {
	for _, name := range more {
		if !slices.Contains(names, name) {
			name.Database, name.Table = strings.Clone(name.Database), strings.Clone(name.Table)
			names = append(names, name)
		}
	}
	return names
}

// writeChecker treats every captured table that a statement may have reached as changed without its rows.
type writeChecker struct {
	options  *source.Options
	session  *session
	tables   *tables
	cascades *cascades
	guard    *guard
	catalog  *catalog
	ways     *hiddenWays
}

// check returns the MEMORY table that the transaction only empties, if it does. That is as good as a TRUNCATE.
func (c *writeChecker) check(ctx context.Context, t *transaction) (emptied *schema.Name, err error) {
	emptied, err = c.emptiedMemoryTable(ctx, t)
	if err != nil {
		return nil, err
	}
	if emptied != nil && t.writes.byServer {
		return emptied, nil
	}
	for _, target := range t.writes.targets {
		if err := c.checkTarget(target, emptied != nil, t.origin.start); err != nil {
			return nil, err
		}
	}
	return emptied, c.checkHiddenWays(ctx, t, emptied)
}

// emptiedMemoryTable finds the DELETE with which a server that has restarted says that a MEMORY table is empty.
func (c *writeChecker) emptiedMemoryTable(ctx context.Context, t *transaction) (*schema.Name, error) {
	name := t.writes.emptied
	if name == nil || t.writes.count > 1 || len(t.tables) > 0 {
		return nil, nil
	}
	definition := c.tables.definition(*name)
	engineIsUnknown := definition == nil || definition.NoSnapshots && definition.Engine == ""
	if engineIsUnknown && c.session.follows(name.Database) {
		if err := c.catalog.learn(ctx, *name); err != nil {
			return nil, err
		}
		definition = c.tables.definition(*name)
	}
	if definition == nil || definition.Engine != schema.Memory {
		return nil, nil
	}
	return name, nil
}

// checkTarget acts on the ways from a written table to captured ones that are known.
func (c *writeChecker) checkTarget(target schema.Name, onlyEmptied bool, at filePosition) error {
	var reached []schema.Name
	switch {
	case target.Table == "", c.session.follows(target.Database) && !c.tables.exists(target):
		reached = c.tables.captured() // a view or a function may write anywhere
		c.cascades.outdateAll()
	case c.tables.isCaptured(target) && !onlyEmptied:
		reached = []schema.Name{target}
	}
	for _, name := range slices.Concat(reached, c.tables.sharers(target)) {
		if err := c.guard.writtenByStatement(name, at); err != nil {
			return err
		}
	}
	c.cascades.missParent(target, "a write to "+target.String()+" was logged as a statement")
	return nil
}

// checkHiddenWays acts on the triggers, functions and views that cannot be ruled out.
func (c *writeChecker) checkHiddenWays(ctx context.Context, t *transaction, emptied *schema.Name) error {
	way, err := c.ways.find(ctx, &t.writes)
	if way == "" || err != nil {
		return err
	}
	c.cascades.outdateAll()
	ignored := false
	cause := way + " in a statement with another binlog_format than ROW"
	for _, name := range c.tables.captured() {
		if emptied != nil && name == *emptied {
			continue // a trigger cannot write to the table of its own statement
		}
		if c.options.Unlogged.For(patternName(name)) == source.UnloggedIgnore {
			ignored = true
			continue
		}
		if err := c.guard.unlogged(name, cause, t.origin.start); err != nil {
			return fmt.Errorf("it cannot be ruled out that %w", err)
		}
	}
	if ignored {
		c.options.Log.Warn("a write was logged as a statement", "may_have_run", way, "position", t.origin.start)
	}
	return nil
}
