package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// rebuild copies the present rows into a new storage. An empty table is altered in between, so that the server
// itself carries a user's columns, codecs, indexes and settings over.
func (d *definer) rebuild(ctx context.Context, m *migration) error {
	t := d.transaction
	model, draft := t.session.newName(draftRole), t.session.newName(draftRole)
	const unordered = "ENGINE = MergeTree PARTITION BY tuple() ORDER BY tuple()"
	statements := []string{fmt.Sprintf("CREATE TABLE %s AS %s %s %s",
		quote(model), quote(m.before.name), unordered, m.before.tuning)}
	for _, command := range slices.Concat(m.before.indexRemovals(), m.modelCommands()) {
		statements = append(statements, alter(model, command))
	}
	if err := d.exec(ctx, statements...); err != nil {
		return err
	}
	found, err := t.catalog.look(ctx, model)
	if err != nil {
		return err
	}
	made := &storage{definition: m.after, name: m.before.name}
	if made.columns, err = t.catalog.columns(ctx, model); err != nil {
		return err
	}
	made.dropUnsuitedTerms()

	statements = []string{fmt.Sprintf("CREATE TABLE %s AS %s %s %s COMMENT %s", quote(draft), quote(model),
		made.engine(made.typeOf), found[model].tuning, literal(made.String()))}
	if commands := made.indexChanges(); commands != nil {
		statements = append(statements, alter(draft, commands...))
	}
	columns, values := m.copied(made)
	statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s FINAL%s",
		quote(draft), quoteAll(columns), selectList(values), quote(m.before.name), forCopies))
	if err := d.exec(ctx, statements...); err != nil {
		return err
	}
	if err := t.session.drop(ctx, model); err != nil {
		return err
	}
	return d.install(ctx, draft, made.name)
}

// selectList names each value, since the server refuses one whose text is also a column's name.
func selectList(values []string) string {
	var named []string
	for i, value := range values {
		named = append(named, fmt.Sprintf("%s AS %svalue_%d", value, ownPrefix, i))
	}
	return strings.Join(named, ", ")
}
