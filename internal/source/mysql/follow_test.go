package mysql

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

func TestOnlyCommittedRowsAreHandedOn(t *testing.T) {
	var out recorder
	r, log := withOrders(t, out.emit)
	log.begin("BEGIN")
	log.rows(insertRows, order{1, "kept"})
	log.query("SAVEPOINT s")
	log.rows(insertRows, order{2, "undone"})
	log.query("ROLLBACK TO S")
	log.rows(updateRows, order{1, "kept"}, order{1, "new"}, order{1, "new"}, order{3, "moved"})
	log.commit()

	for _, id := range []byte("ab") {
		log.begin("XA START")
		log.rows(insertRows, order{uint32(id), "prepared"})
		log.add(binlog.XAPrepare, []byte{0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, id})
	}
	log.begin("BEGIN")
	log.rows(deleteRows, order{3, "moved"})
	log.query("ROLLBACK")
	log.begin("TRUNCATE orders")
	log.begin("XA ROLLBACK X'61',X'',1")
	log.begin("XA COMMIT X'62',X'',1")
	must(t, readAll(r, log))

	out.expect(t, "c 1 kept", "u 1 new", "d 1 new", "c 3 moved", "t", "c 98 prepared")
	if len(r.prepared.byID) > 0 {
		t.Errorf("the reader keeps %v", r.prepared.byID)
	}
}

func TestNoCheckpointFallsInsideATransaction(t *testing.T) {
	const statements, rowsEach = 100, 200
	var out recorder
	units := 0
	r, log := withOrders(t, func(unit source.Unit) error {
		units++
		return out.emit(unit)
	})
	log.begin("BEGIN")
	for range statements {
		log.rows(insertRows, make([]order, rowsEach)...)
	}
	log.commit()
	must(t, readAll(r, log))
	if want := []int{0, statements * rowsEach}; !slices.Equal(out.checkpoints, want) || units < 4 {
		t.Errorf("%d units have checkpoints after %v changes, want %v", units, out.checkpoints, want)
	}
}

func TestATransactionThatIsCutOffLeavesNothing(t *testing.T) {
	var out recorder
	r, log := withOrders(t, out.emit)
	before := r.log.at
	log.begin("BEGIN")
	log.rows(insertRows, order{1, "half"})
	cause := readAll(r, log)
	if err := r.Recover(r.End(t.Context(), cause, true), true); cause == nil || err != nil {
		t.Fatalf("after %v, the run ends with %v", cause, err)
	}
	out.expect(t)
	if r.log.at != before || r.output.state != atPosition {
		t.Errorf("the reader is at %v in the state %d", r.log.at, r.output.state)
	}
}

func TestChangesInMidSnapshotGoByTheirKeys(t *testing.T) {
	var out recorder
	r, log := withOrders(t, out.emit)
	r.tables.pending.Set(ordersName, &progress{Order: keyOrder{{Type: schema.Int}}, Done: "9", Reach: "20"})
	log.begin("BEGIN")
	log.rows(insertRows, order{9, "done"}, order{10, "reached"}, order{100, "unread"})
	log.commit()
	must(t, readAll(r, log))
	out.expect(t, "c 9 done", "c 10 reached?")
}

func TestTheWindowIsFoldedIntoARead(t *testing.T) {
	var out recorder
	r, log := withOrders(t, out.emit)
	r.tables.captureWithRows(ordersName)
	r.window.open([]schema.Name{ordersName}, folding)
	log.begin("BEGIN")
	log.rows(updateRows, order{2, "old"}, order{2, "new"})
	log.rows(deleteRows, order{3, "old"})
	log.rows(insertRows, order{4, "new"}, order{10, "in a later range"})
	log.commit()
	must(t, readAll(r, log))

	changed, err := r.window.fold(ordersName)
	must(t, err)
	block := queriedOrders(t, r, changed, order{1, "old"}, order{2, "old"}, order{3, "old"})
	block.fromLog, _, err = changed.rowsBetween(nil, keyOrder{{Type: schema.Int}}, "", "9")
	must(t, errors.Join(err, r.output.addRead(block)))
	out.expect(t, "r 1 old", "r 2 new", "r 4 new")

	log.begin("CREATE INDEX i ON orders (note)")
	must(t, readAll(r, log))
	if changed, err := r.window.fold(ordersName); changed != nil || err != nil {
		t.Errorf("a window with DDL is folded to %v: %v", changed, err)
	}
}

func TestColumnsKeepTheirIDsInEveryReplay(t *testing.T) {
	replay := func() (columns []change.Column) {
		var out recorder
		r, log := withOrders(t, out.emit)
		for _, ddl := range [][]string{{}, {"ALTER TABLE orders RENAME COLUMN note TO remark"}, {"DROP TABLE orders", createOrders}} {
			for _, sql := range ddl {
				log.begin(sql)
			}
			log.begin("BEGIN")
			log.rows(insertRows, order{})
			log.commit()
			must(t, readAll(r, log))
			columns = append(columns, out.tables[len(out.tables)-1].Columns[1])
		}
		return columns
	}
	columns := replay()
	first, renamed, madeAgain := columns[0], columns[1], columns[2]
	if first.ID == 0 || renamed.ID != first.ID || renamed.Name != "remark" || madeAgain.ID == first.ID {
		t.Errorf("got %+v", columns)
	}
	if renamed.Native != "varchar(20)" || renamed.Length != 20 || renamed.NotNull {
		t.Errorf("got %+v", renamed)
	}
	if again := replay(); !reflect.DeepEqual(again, columns) {
		t.Errorf("a replay gives %+v in place of %+v", again, columns)
	}
}

func TestLayoutsAreBounded(t *testing.T) {
	layouts := offlineReader(nil).caches.layouts
	lookUp := func(name string) *loggedTable {
		table, err := layouts.loggedTable(fmt.Appendf(nil, "\x01d\x00%c%s\x00", len(name), name))
		must(t, err)
		return table
	}
	busy := lookUp("busy")
	for n := range mostCachedLayouts + 10 {
		if name := fmt.Sprint("t", n); lookUp(name).name.Table != name || lookUp("busy") != busy {
			t.Fatalf("at %s, a table is mistaken, or the busy one is let go", name)
		}
	}
	if layouts.logged.Len() != mostCachedLayouts {
		t.Errorf("the cache holds %d", layouts.logged.Len())
	}
}
