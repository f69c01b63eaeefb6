package clickhouse

import (
	"context"
	"fmt"
	"slices"
)

// publishAll attaches the usual stages together. Those that need more steps follow one by one.
func (t *transaction) publishAll(ctx context.Context, stages []*stage) error {
	var usual, others []*stage
	var statements []string
	for _, s := range stages {
		if s.replaces || s.of.IsMerged {
			others = append(others, s)
			continue
		}
		usual = append(usual, s)
		statements = append(statements, attach(s.name, s.of.name))
	}
	for i, err := range t.session.execEach(ctx, statements) {
		if isCurable(err) {
			return fmt.Errorf("%s: %w", usual[i].of.view, err)
		}
		if err != nil {
			others = append(others, usual[i])
		}
	}
	for _, s := range others {
		if err := t.publish(ctx, s.name, t.tables[s.of.view], s.replaces); err != nil {
			return fmt.Errorf("%s: %w", s.of.view, err)
		}
	}
	return nil
}

// publish makes a committed stage's versions part of a table. It bears being repeated, unless the stage replaces.
func (t *transaction) publish(ctx context.Context, stage string, into opened, replaces bool) (err error) {
	if replaces {
		return t.session.exec(ctx, "EXCHANGE TABLES "+quote(stage)+" AND "+quote(into.name))
	}
	for into.storage != nil {
		if err := t.attachStage(ctx, stage, into.view); err != nil || !into.IsMerged {
			return err
		}
		// Another pipeline may be copying the table, and may have begun before these rows were there.
		if err := t.lock.awaitOthers(ctx); err != nil {
			return err
		}
		before := into.uuid
		if into, err = t.catalog.read(ctx, into.view); err != nil || into.uuid == before {
			return err
		}
	}
	return nil
}

// attachStage links the stage's parts into the storage, which copies no data. The server refuses that if a user or
// another pipeline has changed the storage's definition since the stage was made.
func (t *transaction) attachStage(ctx context.Context, stage, view string) error {
	err := t.session.exec(ctx, attach(stage, storagePrefix+view))
	if err == nil || isCurable(err) {
		return err
	}
	if err := t.lock.awaitOthers(ctx); err != nil {
		return err
	}
	into, err := t.catalog.read(ctx, view)
	if err != nil || into.storage == nil {
		return err
	}
	converted := t.session.newName(stageRole)
	if err := t.convertStage(ctx, stage, converted, into.storage); err != nil {
		return err
	}
	if err := t.session.exec(ctx, attach(converted, into.name)); err != nil {
		return err
	}
	return t.session.drop(ctx, converted)
}

// convertStage makes one with the storage's present form. Rows may have other places there, so each row that the
// stage has changed is removed from where the storage has it.
func (t *transaction) convertStage(ctx context.Context, stage, converted string, into *storage) (err error) {
	staged := new(storage)
	if staged.columns, err = t.catalog.columns(ctx, stage); err != nil {
		return err
	}
	lowest, err := t.session.row(ctx, "SELECT toString(min("+versionColumn+")) FROM "+quote(stage))
	if err != nil {
		return err
	}
	value := func(name string) string {
		typeName := literal(into.column(name).declared)
		if !staged.has(name) {
			return "defaultValueOfTypeName(" + typeName + ")"
		}
		return "CAST(" + quote(name) + ", " + typeName + ")"
	}
	shared := slices.DeleteFunc(into.written(), func(name string) bool { return !staged.has(name) })
	shared = append(shared, versionColumn)
	var values []string
	for _, name := range shared {
		values = append(values, value(name))
	}
	place := into.place()
	removal := append(quoteEach(place), "toUInt64("+lowest[0]+" - 1)", "toUInt8(1)")
	isChanged := fmt.Sprintf("%s < %s AND toString(tuple(%s)) IN (SELECT toString(tuple(%s)) FROM %s)",
		versionColumn, lowest[0], quoteAll(into.identity()), spellAll(into.identity(), value), quote(stage))

	return t.session.exec(ctx,
		"CREATE TABLE "+quote(converted)+" AS "+quote(into.name),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s FINAL%s",
			quote(converted), quoteAll(shared), selectList(values), quote(stage), forCopies),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s FINAL WHERE %s%s",
			quote(converted), quoteAll(append(place, versionColumn, removedColumn)), selectList(removal),
			quote(into.name), isChanged, forCopies),
	)
}
