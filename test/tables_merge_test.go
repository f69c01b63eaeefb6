package test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// mergedOrders is one table in a destination, which a pipeline from each of two servers writes.
type mergedOrders struct {
	*follower
	shards []*database
}

func newMergedOrders(f *follower) mergedOrders {
	shards := []*database{f.source, newDatabase(f.t, servers.Borrow(f.t, f.source.server.Kind))}
	for _, shard := range shards {
		shard.exec("CREATE TABLE orders (id INT PRIMARY KEY, v INT, gone INT); INSERT INTO orders VALUES (1, 1, 1), (2, 2, 2)")
	}
	return mergedOrders{f, shards}
}

func (o mergedOrders) start(shard *database, flags ...string) *process {
	output := []string{"--to", o.destination.address(), "--merge", "orders=" + o.destination.place() + ".orders"}
	return start(o.t, slices.Concat([]string{"run", shard.url(), "--name", shard.name}, output, o.flags, flags)...)
}

func TestTwoServersMergeIntoOneTable(t *testing.T) {
	t.Parallel()
	eachDestination(t, func(_ *testing.T, m *mirror) { newMergedOrders(m.follower).play("orders") })
}

// play has both pipelines run while each ALTER reaches one shard, and later the other. Then the table is lost.
func (o mergedOrders) play(stored string) {
	first, second := o.start(o.shards[0]), o.start(o.shards[1])
	o.await(first, second)
	widen := map[bool]string{true: "MODIFY v BIGINT", false: "ALTER v TYPE BIGINT"}[isMySQL(o.source.server.Kind)]
	for _, statements := range []string{
		"ALTER TABLE orders ADD note VARCHAR(9) DEFAULT 'old'; INSERT INTO orders VALUES (3, 3, 3, 'new')",
		"ALTER TABLE orders " + widen + "; UPDATE orders SET v = 9000000000 WHERE id = 1",
		"ALTER TABLE orders DROP gone; DELETE FROM orders WHERE id = 2",
		"TRUNCATE orders; INSERT INTO orders VALUES (4, 4, 'last'), (5, 5, NULL)",
	} {
		for i, shard := range o.shards {
			shard.exec(statements)
			o.shards[1-i].exec("UPDATE orders SET v = v + 1 WHERE id < 5")
			o.await(first, second)
		}
	}
	o.loseTable(stored, first, second)
}

// TestAMergedTableThatIsMadeAgainIsNotTakenForTheOld has the new table look exactly like the one that was dropped.
func TestAMergedTableThatIsMadeAgainIsNotTakenForTheOld(t *testing.T) {
	t.Parallel()
	eachDestination(t, func(_ *testing.T, m *mirror) {
		o := newMergedOrders(m.follower)
		first, second := o.start(o.shards[0]), o.start(o.shards[1])
		o.await(first, second)
		o.shards[1].exec("INSERT INTO orders VALUES (4, 4, 4)")
		o.await(first, second)
		o.loseTable("orders", first, second)
	})
}

// loseTable drops the table that stores the rows. No pipeline may then go on with its own missing.
func (o mergedOrders) loseTable(stored string, first, second *process) {
	first.signal(os.Interrupt).expect()
	o.destination.exec("DROP TABLE " + stored)
	o.start(o.shards[0], "--until", "caught-up", "--reconfigure").wait().expect()
	o.shards[1].exec("UPDATE orders SET v = 0 WHERE id = 4")
	second.await(func() bool { return !second.running() })
	second.wait().fails(1, "orders")
	o.start(o.shards[1], "--until", "caught-up").wait().fails(1, "orders")
	o.start(o.shards[1], "--until", "caught-up", "--resnapshot", "orders").wait().expect()
	if got, want := o.held(), o.union(); got != want {
		o.t.Errorf("got %s\nwant %s", got, want)
	}
}

func (o mergedOrders) await(first, second *process) {
	o.t.Helper()
	got, want := "", o.union()
	defer func() {
		if got != want {
			o.t.Logf("got %s\nwant %s", got, want)
		}
	}()
	first.awaitSlowly(func() bool {
		if !second.running() {
			o.t.Fatal(second.wait().stderr)
		}
		got = o.held()
		return got == want
	})
}

// union spells all columns and all rows of the shards.
func (o mergedOrders) union() string {
	var all []textRow
	names := map[string]bool{"_shard": true}
	for _, shard := range o.shards {
		reader := openTableReader(shard, "public")
		table := reader.tables()["orders"]
		rows, err := reader.read(table)
		must(o.t, err)
		reader.close()
		for _, row := range rows {
			row["_shard"] = shard.name + "/" + namespaceOf(shard) + ".orders"
		}
		all = append(all, rows...)
		for _, column := range table.columns {
			names[column.name] = true
		}
	}
	return spellTable(slices.Collect(maps.Keys(names)), all)
}

func (o mergedOrders) held() (spelled string) {
	o.destination.eachReader(nil, func(_ string, reader tableSet) {
		table := reader.tables()["orders"]
		rows, err := reader.read(table)
		if err != nil {
			spelled = err.Error() // it may be altered meanwhile
			return
		}
		spelled = spellTable(strings.Split(columnList(table.columns), ", "), rows)
	})
	return spelled
}

func spellTable(columns []string, rows []textRow) string {
	var lines []string
	for _, row := range rows {
		lines = append(lines, fmt.Sprintln(row))
	}
	slices.Sort(columns)
	slices.Sort(lines)
	return fmt.Sprint(columns, lines)
}
