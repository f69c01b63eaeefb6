package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// wholeTransactions fails unless the numbered records of each transaction count from 1 to one that is the last.
// It returns the ops of each.
func wholeTransactions(t *testing.T, records []record) (ops []string) {
	t.Helper()
	var open, id string
	seen := map[string]bool{}
	for _, r := range records {
		if r.text("source_transaction_row") == "null" {
			continue
		}
		own := r.text("source_position") + r.text("source_transaction_id")
		if open == "" && !seen[own] {
			id, seen[own] = own, true
		}
		open += r.text("op")
		if own != id || r.text("source_transaction_row") != strconv.Itoa(len(open)) {
			t.Fatalf("record %d of the transaction %s is %.500s", len(open), id, fmt.Sprintf("%s", r))
		}
		if r.text("source_transaction_last") == "true" {
			ops, open = append(ops, open), ""
		}
	}
	if open != "" {
		t.Fatalf("the transaction %s has no last record", id)
	}
	return ops
}

func expectTransactions(t *testing.T, r result, want ...string) {
	t.Helper()
	if got := wholeTransactions(t, r.records()); !slices.Equal(got, want) {
		t.Errorf("got the transactions %.60s, want %.60s", got, want)
	}
}

// wideRows spells rows of an id, a group and a long text. 1,500 of them fill several units.
func wideRows(from, count, group int) string {
	var rows []string
	for id := from; id < from+count; id++ {
		rows = append(rows, fmt.Sprintf("(%d, %d, REPEAT('x', 1000))", id, group))
	}
	return strings.Join(rows, ", ")
}

func TestTransactionsEndWhateverIsLeftOut(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE a (id INT PRIMARY KEY, n INT, v TEXT); CREATE TABLE other (id INT PRIMARY KEY);
			CREATE TABLE b (id INT PRIMARY KEY, n INT, a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE)`)
		d.logWholeRows("a", "b")
		filtered := *d
		filtered.state = t.TempDir()
		flags := []string{"--include-transactions", "--tables", "a|b", "--meta", "op"}
		where := append(slices.Clone(flags), "--where", "n = 1", "--include-schema-changes")
		expectTransactions(t, d.catchUp(flags...))
		expectTransactions(t, filtered.catchUp(where...))

		d.exec(`BEGIN; INSERT INTO a VALUES (1, 1, ''), (2, 0, ''); INSERT INTO b VALUES (1, 1, 1), (2, 0, 1); INSERT INTO other VALUES (1); COMMIT;
			BEGIN; UPDATE a SET id = 3 WHERE id = 2; COMMIT;
			BEGIN; DELETE FROM a WHERE id = 1; COMMIT;
			BEGIN; INSERT INTO a VALUES ` + wideRows(10, 1500, 1) + ", " + wideRows(2000, 1500, 0) + `; COMMIT;
			BEGIN; INSERT INTO a VALUES (4, 1, ''); SAVEPOINT s; INSERT INTO a VALUES (5, 1, ''); ROLLBACK TO SAVEPOINT s; COMMIT`)
		d.exec("TRUNCATE b")
		const both = "INSERT INTO a VALUES (6, 1, ''); INSERT INTO b VALUES (6, 1, 6);"
		if isMySQL(server.Kind) {
			d.exec("XA START '" + d.name + "';" + both + fmt.Sprintf("XA END '%s'; XA PREPARE '%[1]s'; XA COMMIT '%[1]s'", d.name))
		} else {
			d.exec(both)
		}
		many := strings.Repeat("c", 1500)
		expectTransactions(t, d.catchUp(flags...), "cccc", "dc", "ddd", many+many, "c", "t", "cc")
		expectTransactions(t, filtered.catchUp(where...), "cc", "dd", many, "c", "t", "cc")

		// The t of a new snapshot has the position of the transaction after it, and is no part of that.
		d.exec("DELETE FROM a WHERE id = 4")
		expectTransactions(t, d.catchUp(append(flags, "--resnapshot", "b")...), "d")

		program := *d
		program.state = t.TempDir()
		config := program.libraryConfig()
		config.Tables, config.Start, config.IncludeTransactions = []string{"other"}, plainrow.StartLatest, true
		collectChanges[struct{ ID int }](t, config)
		d.exec("INSERT INTO other VALUES (2), (3)")
		got := collectChanges[struct{ ID int }](t, config)
		if len(got) != 2 || got[0].TransactionLast || got[1].TransactionRow != 2 || !got[1].TransactionLast {
			t.Errorf("a program got %+v", got)
		}
	})
}

// TestTransactionsBesideASnapshot has each transaction change a row at either end of a table that is being read.
func TestTransactionsBesideASnapshot(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE a (id INT PRIMARY KEY, n INT, v TEXT); CREATE TABLE z (id INT PRIMARY KEY, n INT); INSERT INTO z VALUES (1, 0);" +
			"INSERT INTO a VALUES " + wideRows(1, 1500, 0))
		for size := 1500; size < 24_000; size *= 2 {
			d.exec(fmt.Sprintf("INSERT INTO a SELECT id + %d, n, v FROM a", size))
		}
		const transaction = "BEGIN; UPDATE a SET n = n + 1 WHERE id IN (1, 24000); UPDATE z SET n = n + 1; COMMIT"
		flags := []string{"--include-transactions", "--parallelism", "1", "--columns", "id, n"}
		p := start(t, append([]string{"run", d.url(), "--state", d.state, "--until", "caught-up"}, flags...)...)
		var writing sync.WaitGroup
		writing.Go(func() {
			for p.running() {
				if err := server.Exec(d.name, transaction); err != nil {
					t.Error(err)
					return
				}
			}
		})
		records := p.wait().records()
		writing.Wait()
		d.exec(transaction)
		records = append(records, d.catchUp(flags...).records()...)

		ops := wholeTransactions(t, records)
		if len(ops) == 0 || slices.ContainsFunc(ops, func(each string) bool { return each != "uuu" }) {
			t.Errorf("not all numbered transactions are whole: %v", ops)
		}
		t.Logf("%d updates have no number", len(slices.DeleteFunc(records, func(r record) bool {
			return r.text("op") != "u" || r.text("source_transaction_row") != "null"
		})))
	})
}

func TestOracleTransactionsAndOldRows(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "T")
	d.create("t", "id NUMBER(9) PRIMARY KEY, n NUMBER(9), v VARCHAR2(2000)")
	flags := []string{"--include-transactions", "--include-before", "--meta", "op"}
	d.catchUp(flags...).expect()
	d.begin("INSERT INTO t VALUES (1, 0, 'a')", "UPDATE t SET n = 1 WHERE id = 1", "UPDATE t SET id = 2 WHERE id = 1")()
	var many []string
	for id := range 400 {
		many = append(many, fmt.Sprintf("INSERT INTO t VALUES (%d, 0, '%s')", 10+id, strings.Repeat("x", 2000)))
	}
	d.begin(many...)()
	d.exec("TRUNCATE TABLE t")
	r := d.catchUp(flags...)
	expectTransactions(t, r, "cudc", strings.Repeat("c", 400), "t")
	update := r.records()[1]
	if got := oldFieldsOf(t, update); got != "map[ID:1 N:0 V:a] [N]" || len(update.text("source_transaction_id")) < 8 {
		t.Errorf("the update is %s", update)
	}
}
