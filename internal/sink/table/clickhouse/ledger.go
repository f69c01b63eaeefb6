package clickhouse

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// ledger is a database.Ledger. Its changes wait in the claim, and reads do not show them until the commit.
type ledger struct {
	transaction *transaction
	isOld       bool
}

const makeLedger = "CREATE TABLE IF NOT EXISTS " + ledgerName +
	" (pipeline String, name String, part UInt64, data String, " + versionColumns + ")" +
	" ENGINE = ReplacingMergeTree(" + versionColumn + ", " + removedColumn + ") ORDER BY (pipeline, name, part) " +
	usualSettings + ", index_granularity = 256"

func (l *ledger) MakeLedger(ctx context.Context) error {
	if l.isOld {
		return l.transaction.session.exec(ctx, makeLedger+" COMMENT "+literal(oldComment))
	}
	return l.transaction.session.exec(ctx, makeLedger)
}

// hasPrefix never holds for the record of a commit, which belongs to no pipeline.
func hasPrefix(pipeline, prefix string) string {
	owner := "pipeline = " + literal(pipeline)
	if pipeline == "" {
		owner = "pipeline != ''"
	}
	return owner + " AND startsWith(name, " + literal(prefix) + ")"
}

func (l *ledger) Entries(ctx context.Context, pipeline, prefix string) (entries []database.Entry, _ error) {
	rows, err := l.transaction.session.rows(ctx, "SELECT pipeline, name, toString(part), data FROM "+ledgerName+
		" FINAL WHERE "+hasPrefix(pipeline, prefix)+" ORDER BY pipeline, name, part")
	if isTableGone(err) {
		return nil, nil
	}
	for _, row := range rows {
		entry := database.Entry{Pipeline: row[0], Name: row[1], Part: int(number(row[2])), Data: []byte(row[3])}
		entries = append(entries, entry)
	}
	return entries, err
}

// mostUnsent is the bytes of entries that may wait for the commit, with whose record they then share a part.
const mostUnsent = 1 << 20

func (l *ledger) Put(ctx context.Context, entries []database.Entry) error {
	t := l.transaction
	for _, entry := range entries {
		entry.Data = bytes.Clone(entry.Data)
		t.entries = append(t.entries, entry)
	}
	unsent := 0
	for _, entry := range t.entries {
		unsent += len(entry.Data)
	}
	if unsent > mostUnsent {
		return t.sendEntries(ctx)
	}
	return nil
}

func (t *transaction) sendEntries(ctx context.Context) error {
	if !t.isClaimed() {
		return errNoClaim
	}
	b := block{rows: len(t.entries)}
	addText := func(name string, of func(database.Entry) []byte) {
		c := b.add(name, textType.String(), false)
		for _, entry := range t.entries {
			c.values = appendString(c.values, of(entry))
		}
	}
	addText("pipeline", func(e database.Entry) []byte { return []byte(e.Pipeline) })
	addText("name", func(e database.Entry) []byte { return []byte(e.Name) })
	addText("data", func(e database.Entry) []byte { return e.Data })
	parts := b.add("part", "UInt64", false)
	for _, entry := range t.entries {
		parts.values = binary.LittleEndian.AppendUint64(parts.values, uint64(entry.Part))
	}
	// Of two entries with one key, the later counts.
	b.addNumbers(versionColumn, t.versions.next(b.rows)-uint64(b.rows), 1)
	t.entries, t.claimHasRows = nil, true
	data, columns := b.encode()
	return t.session.insert(ctx, t.claimName, data, columns)
}

func (l *ledger) Remove(ctx context.Context, pipeline, prefix string) error {
	t := l.transaction
	if !t.isClaimed() {
		return errNoClaim
	}
	var kept []database.Entry
	for _, entry := range t.entries {
		if entry.Pipeline != pipeline || !strings.HasPrefix(entry.Name, prefix) {
			kept = append(kept, entry)
		}
	}
	t.entries, t.claimHasRows = kept, true
	from := func(table string) string {
		return "SELECT pipeline, name, part FROM " + quote(table) + " FINAL WHERE " + hasPrefix(pipeline, prefix)
	}
	entries := from(ledgerName) + " UNION ALL " + from(t.claimName)
	return t.session.exec(ctx, fmt.Sprintf("INSERT INTO %s (pipeline, name, part, %s, %s) SELECT *, %d, 1 FROM (%s)",
		quote(t.claimName), versionColumn, removedColumn, t.versions.next(0), entries))
}

// Swap needs no lock, since only the session with the claim can commit.
func (l *ledger) Swap(ctx context.Context, entry database.Entry, old []byte) (bool, error) {
	found, err := l.Entries(ctx, entry.Pipeline, entry.Name)
	if err != nil || len(found) == 0 || found[0].Name != entry.Name || !bytes.Equal(found[0].Data, old) {
		return false, err
	}
	return true, l.Put(ctx, []database.Entry{entry})
}
