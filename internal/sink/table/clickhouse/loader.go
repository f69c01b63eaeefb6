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

// DeleteEqual compares the values themselves, so no hash can be out of date.
func (l *loader) DeleteEqual(ctx context.Context, table *database.Table, rows database.Rows, mark bool) (int, error) {
	s, err := l.transaction.stageFor(ctx, table)
	if err != nil {
		return 0, err
	}
	return rows.Count, l.withInput(ctx, s, rows, func(in *input) error {
		from := equalRows(s, in, mark)
		if mark {
			return l.update(ctx, s, from, map[string]string{database.DeletedColumn: "true"})
		}
		return l.remove(ctx, s, from)
	})
}

// equalRows is the FROM clause of one stored row for each row of the input.
func equalRows(s *stage, in *input, skipsMarked bool) string {
	const content, rank, wanted = ownPrefix + "content", ownPrefix + "rank", ownPrefix + "wanted"
	all := in.match(0, len(in.fields))
	// The text of a tuple tells all values apart, and equals itself where it has NULL or NaN.
	contentOf := func(values []string) string {
		values = slices.Clone(values)
		if i := slices.Index(all.columns, database.RawColumn); i >= 0 {
			values[i] = rawMembers(values[i])
		}
		return "toString(tuple(" + strings.Join(values, ", ") + "))"
	}
	storedContent, inputContent := contentOf(quoteEach(all.columns)), contentOf(all.values)

	f := ofShard(in.shard)
	f.byValues = append(in.byIndex(s.of, all), fmt.Sprintf("%s IN (SELECT %s FROM %s)", storedContent, inputContent, quote(in.name)))
	if skipsMarked {
		f.byValues = append(f.byValues, "NOT "+quote(database.DeletedColumn))
	}
	ranked := fmt.Sprintf("SELECT *, %s AS %s, row_number() OVER (PARTITION BY %[2]s ORDER BY %s) AS %s FROM (%s)",
		storedContent, content, database.SerialColumn, rank, presentRows(s.of, s, f))
	counted := fmt.Sprintf("SELECT %s AS %s, count() AS %s FROM %s GROUP BY %[2]s", inputContent, content, wanted, quote(in.name))
	return fmt.Sprintf("(%s) AS %s INNER JOIN (%s) AS %s USING (%s) WHERE %s <= %s",
		ranked, storedAlias, counted, inputAlias, content, rank, wanted)
}

// Rehash has nothing to do, since the server keeps the index of fingerprints.
func (*loader) Rehash(context.Context, *database.Table, []string) error { return nil }
