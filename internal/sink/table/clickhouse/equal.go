package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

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
			values[i] = comparableMembers(values[i])
		}
		return "toString(tuple(" + strings.Join(values, ", ") + "))"
	}
	storedContent, inputContent := contentOf(quoteEach(all.columns)), contentOf(all.values)

	f := ofShard(in.shard)
	f.byValues = append(in.byIndex(s.of, all), in.has(storedContent, inputContent))
	if skipsMarked {
		f.byValues = append(f.byValues, "NOT "+quote(database.DeletedColumn))
	}
	ranked := fmt.Sprintf("SELECT *, %s AS %s, row_number() OVER (PARTITION BY %[2]s ORDER BY %s) AS %s FROM (%s)",
		storedContent, content, database.SerialColumn, rank, presentRows(s.of, s, f))
	counted := fmt.Sprintf("SELECT %s AS %s, count() AS %s FROM %s GROUP BY %[2]s",
		inputContent, content, wanted, quote(in.name))
	return fmt.Sprintf("(%s) AS %s INNER JOIN (%s) AS %s USING (%s) WHERE %s <= %s",
		ranked, storedAlias, counted, inputAlias, content, rank, wanted)
}

// Rehash has nothing to do, since the server keeps the index of fingerprints.
func (*loader) Rehash(context.Context, *database.Table, []string) error { return nil }
