package test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// ledger is a table whose rows are numbered by n, and whose version rises by
// one with each update, so that a gap or a repeat shows. A deleted n never returns.
type ledger struct {
	name string
	// columns declares the key, and key gives its values for a row.
	columns, keyNames string
	key               func(n int) string
	// restarts says that the table's snapshot may begin again.
	restarts bool
}

func ledgers(kind testenv.Kind) []ledger {
	text := func(n int) string {
		return fmt.Sprintf("'%s%d'", []string{"a", "B", "é", "_", "Z", "中", "ß"}[n%7], n)
	}
	bytesType, bytesKey := "BYTEA", "'\\x%02x00'"
	if isMySQL(kind) {
		bytesType, bytesKey = "VARBINARY(8)", "x'%02x00'"
	}
	return []ledger{
		{name: "sparse", columns: "k BIGINT", keyNames: "k", key: func(n int) string { return strconv.Itoa(n * n * (n%2*2 - 1)) }},
		{name: "texts", columns: "k VARCHAR(20)", keyNames: "k", key: text},
		{name: "pairs", columns: "k1 " + bytesType + ", k2 DATE, k3 DECIMAL(12,2)", keyNames: "k1, k2, k3", key: func(n int) string {
			return fmt.Sprintf(bytesKey+", '2024-01-%02d', %d.25", n%3*120, 1+n%5, n-500)
		}},
		{name: "mixed", columns: "k1 INT, k2 CHAR(20)", keyNames: "k1, k2", key: func(n int) string { return fmt.Sprint(n%3, ", ", text(n)) }},
		{name: "floats", columns: "k DOUBLE PRECISION", keyNames: "k", key: strconv.Itoa, restarts: true},
		{name: "keyless", columns: "k INT", key: strconv.Itoa, restarts: true},
	}
}

func (l ledger) insert(from, to int) string {
	var rows []string
	for n := from; n < to; n++ {
		rows = append(rows, fmt.Sprintf("(%s, %d, 0, REPEAT('x', 200))", l.key(n), n))
	}
	names := l.keyNames
	if names == "" {
		names = "k"
	}
	return fmt.Sprintf("INSERT INTO %s (%s, n, version, pad) VALUES %s", l.name, names, strings.Join(rows, ", "))
}

func (l ledger) create(d *database, rows int) {
	key := ""
	if l.keyNames != "" {
		key = ", PRIMARY KEY (" + l.keyNames + ")"
	}
	d.exec(fmt.Sprintf("CREATE TABLE %s (%s, n INT, version INT, pad TEXT%s); CREATE INDEX %[1]s_n ON %[1]s (n)", l.name, l.columns, key))
	if !isMySQL(d.server.Kind) {
		d.exec("ALTER TABLE " + l.name + " REPLICA IDENTITY FULL")
	}
	for n := 0; n < rows; n += 5000 {
		d.exec(l.insert(n, min(n+5000, rows)))
	}
}

// writers change the ledgers until they are stopped, through any failure of the server.
type writers struct {
	// pause is held to keep all of them out.
	pause  sync.RWMutex
	db     *sql.DB
	cancel func()
	done   sync.WaitGroup
}

func startWriters(d *database, tables []ledger, rows int, gap time.Duration) *writers {
	const lanes = 3
	ctx, cancel := context.WithCancel(context.Background())
	w := &writers{cancel: cancel}
	w.connect(d)
	for lane := range lanes {
		w.done.Go(func() {
			rng := random(uint64(100 + lane))
			for fresh := rows + lane; ctx.Err() == nil; fresh += lanes {
				w.pause.RLock()
				w.transact(rng, pick(rng, tables...), rows, fresh)
				w.pause.RUnlock()
				time.Sleep(gap)
			}
		})
	}
	d.t.Cleanup(w.stop)
	return w
}

func (w *writers) connect(d *database) {
	db, err := d.server.Open(d.name)
	must(d.t, err)
	if db.SetMaxIdleConns(8); w.db != nil {
		must(d.t, w.db.Close())
	}
	w.db = db
}

func (w *writers) stop() {
	w.cancel()
	w.done.Wait()
	_ = w.db.Close() // the server may be gone
}

// transact ignores errors: what counts is what the database holds in the end.
func (w *writers) transact(rng *rand.Rand, l ledger, rows, fresh int) {
	const hotRows = 20
	tx, err := w.db.Begin()
	if err != nil {
		return
	}
	bump := "UPDATE " + l.name + " SET version = version + 1 WHERE n = "
	statements := []string{
		bump + strconv.Itoa(rng.IntN(hotRows)*(rows/hotRows)),
		bump + strconv.Itoa(rng.IntN(fresh)),
		pick(rng, l.insert(fresh, fresh+1), fmt.Sprintf("DELETE FROM %s WHERE n = %d", l.name, rng.IntN(rows)|1)),
	}
	for _, statement := range statements {
		if _, err := tx.Exec(statement); err != nil || rng.IntN(40) == 0 {
			_ = tx.Rollback()
			return
		}
	}
	_ = tx.Commit()
}

// replica is the tables that replaying an output gives: the version of each n.
type replica map[string]map[string]int

// replay applies records. If strict, it fails at the first break in a row's history. It returns the t records of each table.
func replay(t *testing.T, records []record, strict bool) (tables replica, truncates map[string]int) {
	t.Helper()
	return replayRules{strict: strict}.replay(t, records)
}

// replayRules say which histories a row may have. A refresh may read it again once for each default
// of a column called extra, and must give its present version.
type replayRules struct {
	strict bool
	// readsAhead lets a refresh give a later version, as PostgreSQL's does. The changes up to it must still follow.
	readsAhead bool
}

// rowHistory is where the changes of a row stand since the last t. A refresh does not move it.
type rowHistory struct {
	exists  bool
	version int
	// refreshedWith is the extra of the last refresh.
	refreshedWith string
	// mayBeCreated says that the only record is an r that may be ahead of the row's c.
	mayBeCreated bool
}

func (rules replayRules) replay(t *testing.T, records []record) (tables replica, truncates map[string]int) {
	t.Helper()
	tables, truncates = replica{}, map[string]int{}
	histories := map[string]map[string]rowHistory{}
	seqs, deleted := map[string]int{}, map[string]int{}
	for _, r := range records {
		name, n, op := r.text("source_table"), r.field("n"), r.text("op")
		if tables[name] == nil || op == "t" {
			tables[name], histories[name] = map[string]int{}, map[string]rowHistory{}
		}
		if op == "t" {
			truncates[name]++
			continue
		}
		version, _ := strconv.Atoi(r.field("version"))
		seq, _ := strconv.Atoi(r.field("source_seq"))
		before := histories[name][n]
		after, follows := rules.next(before, r, version)
		// An update of a row with no key is its delete and then a create.
		follows = follows || op == "c" && !before.exists && name == "keyless" && deleted[n] == version-1
		if rules.strict && !follows || seq <= seqs[name+" "+n] {
			t.Fatalf("row %s of %s was %+v, at seq %d; then came %s with version %d, seq %d", n, name, before, seqs[name+" "+n], op, version, seq)
		}
		histories[name][n] = after
		if tables[name][n], seqs[name+" "+n] = version, seq; op == "d" {
			delete(tables[name], n)
		}
		if op == "d" && name == "keyless" {
			deleted[n] = version
		}
	}
	return tables, truncates
}

// next returns a row's history after a record, and whether the record may come there.
func (rules replayRules) next(before rowHistory, r record, version int) (after rowHistory, follows bool) {
	op, hasExtra := r.text("op"), r["extra"] != nil
	after = rowHistory{exists: op != "d", version: version, refreshedWith: before.refreshedWith}
	switch {
	case op == "r" && before.exists:
		after = before
		after.refreshedWith = r.field("extra")
		isCurrent := version == before.version || rules.readsAhead && version > before.version
		return after, isCurrent && hasExtra && after.refreshedWith != before.refreshedWith
	case op == "r":
		after.mayBeCreated = rules.readsAhead && hasExtra
		return after, true
	case op == "c":
		return after, version == 0 && (!before.exists || before.mayBeCreated)
	case op == "u":
		return after, before.exists && before.version == version-1
	}
	return after, op == "d" && before.exists && before.version == version
}

func (r replica) mustEqual(d *database, tables []ledger) {
	d.t.Helper()
	for _, l := range tables {
		rows := d.rows("SELECT n, version FROM " + l.name)
		for _, row := range rows {
			if version, exists := r[l.name][*row[0]]; !exists || strconv.Itoa(version) != *row[1] {
				d.t.Fatalf("row %s of %s has version %s; the output has it: %t, with version %d", *row[0], l.name, *row[1], exists, version)
			}
		}
		if len(rows) != len(r[l.name]) {
			d.t.Fatalf("%s has %d rows, and the output %d", l.name, len(rows), len(r[l.name]))
		}
	}
}
