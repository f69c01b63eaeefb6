package clickhouse

import (
	"context"
	"fmt"
	"slices"
)

// These have the server add versions to a stage. Each takes a FROM clause.

// remove removes the stored rows of the clause.
func (l *loader) remove(ctx context.Context, s *stage, from string) error {
	var values []string
	for _, column := range s.of.place() {
		values = append(values, stored(column))
	}
	return l.insertSelected(ctx, s, s.of.place(), values, "1", from)
}

// update gives the stored rows of the clause new values in some columns.
func (l *loader) update(ctx context.Context, s *stage, from string, set map[string]string) error {
	isSet := func(column string) bool { return set[column] != "" }
	columns := s.of.written()
	var old, now []string
	for _, column := range columns {
		old = append(old, stored(column))
		if isSet(column) {
			now = append(now, set[column])
		} else {
			now = append(now, stored(column))
		}
	}
	if !slices.ContainsFunc(s.of.place(), isSet) {
		return l.insertSelected(ctx, s, columns, now, "0", from)
	}

	// Each row is also removed from its old place. One statement does both, since either would hide the row.
	const isRemoval = ownPrefix + "is_removal"
	for i, column := range columns {
		if isSet(column) && slices.Contains(s.of.place(), column) {
			now[i] = fmt.Sprintf("if(%s, %s, %s)", isRemoval, old[i], now[i])
		}
	}
	const both = "(arrayJoin([0, 1]) AS " + isRemoval + ")"
	return l.insertSelected(ctx, s, columns, now, both, from)
}

// insertSelected takes an expression that is 1 for a removal. That gets the lower version.
func (l *loader) insertSelected(ctx context.Context, s *stage, columns, values []string, isRemoval, from string) error {
	t := l.transaction
	version := fmt.Sprintf("toUInt64(%d - %s)", t.versions.next(0), isRemoval)
	columns = slices.Concat(columns, []string{versionColumn, removedColumn})
	values = slices.Concat(values, []string{version, "toUInt8(" + isRemoval + ")"})
	s.hasRows = true
	err := t.session.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s%s",
		quote(s.name), quoteAll(columns), selectList(values), from, forCopies))
	if isCurable(err) || err == nil && !s.of.IsMerged {
		return err
	}
	// The statement may have read the storage in a form that a user or another pipeline has given it since.
	if _, redefined := t.reopen(ctx, s.of.view); redefined != nil {
		return redefined
	}
	return err
}
