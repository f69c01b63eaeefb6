package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// loader is a database.Loader. Whole rows and deletes go straight into a stage, unless rows move.
// All other changes are made by the server, from the stored rows.
type loader struct {
	transaction *transaction
	block       block
}

func (l *loader) Insert(ctx context.Context, table *database.Table, rows database.Rows) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	if err := l.makeWay(ctx, s, rows); err != nil {
		return err
	}
	return l.send(ctx, s, rows, false)
}

// makeWay removes the stored rows that new ones might not replace by their place.
func (l *loader) makeWay(ctx context.Context, s *stage, rows database.Rows) error {
	switch {
	case hasField(rows, database.HashColumn):
		return l.removeMatches(ctx, s, project(rows, []string{database.HashColumn}))
	case len(s.of.Key) > 0 && s.of.rowsMove():
		return l.removeMatches(ctx, s, project(rows, s.of.Key))
	}
	return nil
}

func hasField(rows database.Rows, name string) bool { return fieldNamed(rows, name) >= 0 }

func fieldNamed(rows database.Rows, name string) int {
	return slices.IndexFunc(rows.Fields, func(f database.Field) bool { return f.Name == name })
}

// project returns the rows with only some of their fields.
func project(rows database.Rows, names []string) database.Rows {
	part := rows
	part.Fields = nil
	var places []int
	for _, name := range names {
		places = append(places, fieldNamed(rows, name))
		part.Fields = append(part.Fields, rows.Fields[fieldNamed(rows, name)])
	}
	values := make([]change.Value, len(places))
	part.At = func(i int) []change.Value {
		whole := rows.At(i)
		for n, place := range places {
			values[n] = whole[place]
		}
		return values
	}
	return part
}

// send adds a version of each row to the stage.
func (l *loader) send(ctx context.Context, s *stage, rows database.Rows, isRemoved bool) error {
	b := &l.block
	if err := b.fill(rows, s.of); err != nil {
		return err
	}
	version := l.transaction.versions.next(rows.Count)
	if len(s.of.Key) == 0 {
		b.addNumbers(database.SerialColumn, version-uint64(rows.Count), 1)
	}
	b.addVersion(version, isRemoved)
	s.hasRows = true
	data, columns := b.encode()
	return l.transaction.session.insert(ctx, s.name, data, columns)
}

func (l *loader) Delete(ctx context.Context, table *database.Table, rows database.Rows) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	// A row that is found by its key has no hash.
	isUnknown := func(column string) bool { return !hasField(rows, column) && column != database.HashColumn }
	if slices.ContainsFunc(s.of.place(), isUnknown) {
		return l.removeMatches(ctx, s, rows)
	}
	return l.send(ctx, s, rows, true)
}

func (l *loader) removeMatches(ctx context.Context, s *stage, rows database.Rows) error {
	return l.withInput(ctx, s, rows, func(in *input) error {
		return l.remove(ctx, s, storedRows(s, in.filter(s.of, in.match(0, len(in.fields)))))
	})
}

func (l *loader) Upsert(ctx context.Context, table *database.Table, rows database.Rows, n int) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	return l.withInput(ctx, s, rows, func(in *input) error {
		m := in.match(0, n)
		if err := l.update(ctx, s, in.joined(s, m), in.assignments(n)); err != nil {
			return err
		}
		all := in.match(0, len(in.fields))
		others := fmt.Sprintf("%s WHERE %s NOT IN (SELECT %s FROM %s)",
			quote(in.name), m.inputTuple(), quoteAll(m.columns), storedRows(s, in.filter(s.of, m)))
		return l.insertSelected(ctx, s, all.columns, all.values, "0", others)
	})
}

func (l *loader) Move(ctx context.Context, table *database.Table, rows database.Rows, n, m int) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	return l.withInput(ctx, s, rows, func(in *input) error {
		old, now := in.match(0, n), in.match(n, n+m)
		inTheWay := in.filter(s.of, now)
		inTheWay.byIdentity = append(inTheWay.byIdentity, fmt.Sprintf("%s IN (SELECT %s FROM %s)",
			now.storedTuple(), strings.Join(now.values, ", "), in.joined(s, old)))
		if err := l.remove(ctx, s, storedRows(s, inTheWay)); err != nil {
			return err
		}
		return l.update(ctx, s, in.joined(s, old), in.assignments(n))
	})
}

func (l *loader) Empty(ctx context.Context, table *database.Table, shard string) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	if shard != "" {
		return l.remove(ctx, s, storedRows(s, ofShard(shard)))
	}
	s.replaces = true
	if !s.hasRows {
		return nil
	}
	return l.transaction.session.exec(ctx, truncate(s.name))
}

func (l *loader) Fill(ctx context.Context, table *database.Table, shard string, row database.Rows) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	return l.withInput(ctx, s, row, func(in *input) error {
		from := storedRows(s, ofShard(shard)) + " CROSS JOIN " + quote(in.name) + " AS " + inputAlias
		return l.update(ctx, s, from, in.assignments(0))
	})
}

func (l *loader) RenameRaw(ctx context.Context, table *database.Table, from, to string) error {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return err
	}
	const raw = database.RawColumn
	chosen := filter{byValues: []string{hasRawMember(quote(raw), from)}}
	return l.update(ctx, s, storedRows(s, chosen), map[string]string{raw: renamedRaw(stored(raw), from, to)})
}
