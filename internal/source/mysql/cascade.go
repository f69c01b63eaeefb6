package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// cascade says that a change to some columns of a parent reaches a captured table, unlogged.
type cascade struct {
	child   schema.Name
	columns []string
}

func (r *reader) mindsCascades() bool {
	return !r.server.logsCascades() && r.options.Unlogged != source.UnloggedIgnore && r.options.Start.Mode != source.StartSnapshot
}

// refuseUnfit names the tables whose log would not give their rows.
func (r *reader) refuseUnfit(names []schema.Name) error {
	var cascading []string
	for _, name := range slices.SortedFunc(slices.Values(names), schema.Name.Compare) {
		definition := r.tables.known.Tables[name]
		if definition == nil {
			continue
		}
		if definition.Versioned {
			return fmt.Errorf("%s is system-versioned, so its log mixes rows with their history; leave it out with --exclude-tables", name)
		}
		if r.mindsCascades() && slices.ContainsFunc(definition.ForeignKeys, func(k schema.ForeignKey) bool { return k.OnDelete }) {
			cascading = append(cascading, name.String())
		}
	}
	if cascading != nil {
		return fmt.Errorf("this server does not log what ON DELETE CASCADE or SET NULL does to %s, so the output would keep stale rows; "+
			"leave them out with --exclude-tables, or accept that with --unlogged-changes ignore", strings.Join(cascading, ", "))
	}
	return nil
}

func (r *reader) watches(parent schema.Name) []cascade { return r.watched()[parent] }

func (r *reader) watched() map[schema.Name][]cascade {
	if r.tables.watched == nil {
		r.tables.watched = map[schema.Name][]cascade{}
		for name := range r.tables.known.Captured {
			if r.mindsCascades() {
				r.watchParents(name, name, nil)
			}
		}
	}
	return r.tables.watched
}

// watchParents follows the keys through which columns of table can change; nil means any column.
func (r *reader) watchParents(child, table schema.Name, columns []string) {
	definition := r.tables.known.Tables[table]
	if definition == nil {
		return
	}
	for _, key := range definition.ForeignKeys {
		leadsOn := columns == nil || slices.ContainsFunc(key.Columns, func(name string) bool {
			return slices.ContainsFunc(columns, func(other string) bool { return strings.EqualFold(name, other) })
		})
		seen := slices.ContainsFunc(r.tables.watched[key.Parent], func(c cascade) bool {
			return c.child == child && slices.Equal(c.columns, key.ParentColumns)
		})
		if key.OnUpdate && leadsOn && !seen {
			r.tables.watched[key.Parent] = append(r.tables.watched[key.Parent], cascade{child, key.ParentColumns})
			r.watchParents(child, key.Parent, key.ParentColumns)
		}
	}
}

// learnParents loads the tables that captured ones refer to, and those that they refer to in turn.
func (r *reader) learnParents(ctx context.Context) error {
	for tried := map[schema.Name]bool{}; ; {
		var unknown []schema.Name
		for name := range r.watched() {
			if r.tables.known.Tables[name] == nil && !tried[name] {
				tried[name], unknown = true, append(unknown, name)
			}
		}
		if unknown == nil {
			return nil
		}
		if err := r.learn(ctx, unknown); err != nil {
			return err
		}
	}
}

// checkCascades looks for updates of columns that children follow.
func (r *reader) checkCascades(ctx context.Context, t *transaction) error {
	if !slices.ContainsFunc(t.tables, func(table *loggedTable) bool { return r.watches(table.name) != nil }) {
		return nil
	}
	var batch change.Batch
	return t.rows.each(func(kind binlog.Type, number int, body []byte) error {
		parent := t.tables[number]
		for _, c := range r.watches(parent.name) {
			if kind.Action() != binlog.Update || !r.tables.delivers(c.child) && r.window == nil {
				continue
			}
			if err := r.readLayout(ctx, parent); err != nil {
				return fmt.Errorf("cannot tell whether an update cascades into %s: %w", c.child, err)
			}
			batch.Reset()
			changes, err := updates(parent.image, kind, body, c.columns, &batch)
			if err == nil && changes {
				err = r.unlogged(c.child, "a cascading key change in "+parent.name.String(), t.start)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func updates(image *row.Image, kind binlog.Type, body []byte, names []string, batch *change.Batch) (bool, error) {
	var columns []int
	for _, name := range names {
		if columns = append(columns, image.Definition.Column(name)); slices.Contains(columns, -1) {
			return true, nil
		}
	}
	rows, err := image.Rows(kind, body)
	for err == nil && rows.More() {
		var before, after []change.Value
		if before, after, err = rows.Next(batch); err == nil && row.Differ(before, after, columns) {
			return true, nil
		}
	}
	return false, err
}
