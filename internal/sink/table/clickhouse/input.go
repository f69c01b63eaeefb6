package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// input is rows on the server, in a table of their own, for a statement that also needs the stored rows.
// Its columns go by their numbers, since a move has each of the key's twice.
type input struct {
	name   string
	fields []string
	shard  string
}

// A statement that joins them has these aliases for the stored rows and for the input.
const (
	storedAlias = ownPrefix + "stored"
	inputAlias  = ownPrefix + "input"
)

func inputColumn(n int) string { return fmt.Sprint(ownPrefix, n) }

func stored(column string) string { return storedAlias + "." + quote(column) }

// withInput sends rows, and drops them after their use.
func (l *loader) withInput(ctx context.Context, s *stage, rows database.Rows, use func(*input) error) error {
	if err := l.block.fill(rows, s.of); err != nil {
		return err
	}
	session := l.transaction.session
	in := &input{name: session.newName(inputRole), shard: rows.Shard}
	var declarations []string
	for n := range l.block.columns {
		c := &l.block.columns[n]
		in.fields = append(in.fields, c.name)
		c.name = inputColumn(n)
		declarations = append(declarations, quote(c.name)+" "+wrap(c.typeName, c.isNullable))
	}
	err := session.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY tuple()",
		quote(in.name), strings.Join(declarations, ", ")))
	if err != nil {
		return err
	}
	data, columns := l.block.encode()
	if err = session.insert(ctx, in.name, data, columns); err == nil {
		err = use(in)
	}
	if err != nil {
		_ = session.dropLater(ctx, in.name) // the first error says more
		return err
	}
	return session.drop(ctx, in.name)
}

// match pairs some columns of the storage with those of the input.
type match struct{ columns, values []string }

// match takes the fields from start up to end.
func (in *input) match(start, end int) (m match) {
	for n := start; n < end; n++ {
		m.columns = append(m.columns, in.fields[n])
		m.values = append(m.values, inputColumn(n))
	}
	return m
}

// on is the condition of a join.
func (m match) on() string {
	var conditions []string
	for i, column := range m.columns {
		conditions = append(conditions, stored(column)+" = "+m.values[i])
	}
	return strings.Join(conditions, " AND ")
}

func (m match) storedTuple() string { return "(" + quoteAll(m.columns) + ")" }

func (m match) inputTuple() string { return "(" + strings.Join(m.values, ", ") + ")" }

// has is the condition that some row of the input gives what is sought.
func (in *input) has(sought, given string) string {
	return fmt.Sprintf("%s IN (SELECT %s FROM %s)", sought, given, quote(in.name))
}

// filter chooses the stored rows whose identity, or a part of it, is that of a row of the input.
func (in *input) filter(of *storage, m match) filter {
	f := ofShard(in.shard)
	f.byIdentity = append(f.byIdentity, in.has(m.storedTuple(), strings.Join(m.values, ", ")))
	f.byIdentity = append(f.byIdentity, in.byIndex(of, m)...)
	return f
}

// byIndex returns a condition that lets the server use the index of fingerprints, if the match has all its columns.
func (in *input) byIndex(of *storage, m match) []string {
	columns := of.soughtBy()
	var values []string
	for _, column := range columns {
		i := slices.Index(m.columns, column)
		if i < 0 {
			return nil
		}
		values = append(values, m.values[i])
	}
	if values == nil {
		return nil
	}
	return []string{in.has(fingerprint(quoteEach(columns)), fingerprint(values))}
}

// joined is the FROM clause of the stored rows that match, each with its row of the input.
func (in *input) joined(s *stage, m match) string {
	return storedRows(s, in.filter(s.of, m)) + " INNER JOIN " + quote(in.name) + " AS " + inputAlias + " ON " + m.on()
}

func storedRows(s *stage, f filter) string {
	return "(" + presentRows(s.of, s, f) + ") AS " + storedAlias
}

// assignments gives the columns of the fields from start on their values in the input.
func (in *input) assignments(start int) map[string]string {
	set := map[string]string{}
	for n := start; n < len(in.fields); n++ {
		set[in.fields[n]] = inputColumn(n)
	}
	if given, hasRaw := set[database.RawColumn]; hasRaw {
		set[database.RawColumn] = mergedRaw(stored(database.RawColumn), given, in.fields)
	}
	return set
}
