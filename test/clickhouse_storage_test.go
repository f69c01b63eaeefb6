package test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
)

// count takes a query whose answer is one number.
func (m clickHouseMirror) count(query string) int {
	m.t.Helper()
	n, err := strconv.Atoi(m.lines(query)[0])
	must(m.t, err)
	return n
}

// requireNoStages is for the time after a clean exit.
func (m clickHouseMirror) requireNoStages() {
	m.t.Helper()
	// A run that fails does not wait long for its notes, so their session may stay until the next.
	notes := fmt.Sprintf("lower(hex(substring(SHA256('%s._notes'), 1, 8)))", m.source.name)
	m.expectLines("SELECT name FROM system.tables WHERE database = currentDatabase() " +
		"AND startsWith(name, '_plainrow_stage') AND position(name, " + notes + ") = 0")
}

// TestClickHousePartsDoNotPileUp requires one part for a commit, however many transactions it has, and none for a
// table that has not changed. Merges are stopped, so that they hide nothing.
func TestClickHousePartsDoNotPileUp(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(t *testing.T, m clickHouseMirror) {
		m.source.exec(`CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE quiet (id INT PRIMARY KEY);
			INSERT INTO t VALUES (0, 0); INSERT INTO quiet VALUES (0)`)
		m.sync()
		parts := func(table string) int {
			const active = "SELECT count() FROM system.parts WHERE database = currentDatabase() AND active"
			return m.count(active + " AND table = '" + table + "'")
		}
		m.exec(`SYSTEM STOP MERGES _plainrow_rows_t; SYSTEM STOP MERGES _plainrow_rows_quiet;
			SYSTEM STOP MERGES _plainrow_state`)
		most := map[string]int{
			"_plainrow_rows_t":     parts("_plainrow_rows_t") + 2, // one of rows, and one of deletes
			"_plainrow_rows_quiet": parts("_plainrow_rows_quiet"),
			"_plainrow_state":      parts("_plainrow_state") + 10,
		}
		var transactions string
		for n := 1; n <= 300; n++ {
			transactions += fmt.Sprintf("BEGIN; INSERT INTO t VALUES (%d, 0); UPDATE t SET v = %[1]d WHERE id = 0;"+
				"DELETE FROM t WHERE id = %d; COMMIT;", n, n/2+1)
		}
		m.source.exec(transactions)
		m.flags = []string{"--commit-every", "1h"}
		m.follow()
		for table, limit := range most {
			if got := parts(table); got > limit {
				t.Errorf("%s has %d parts, want at most %d", table, got, limit)
			}
		}
		m.requireNoStages()
	})
}

// TestClickHousePurgesDeletedRows also requires that no older version of a purged row comes back.
func TestClickHousePurgesDeletedRows(t *testing.T) {
	t.Parallel()
	withClickHouse(t, func(_ *testing.T, m clickHouseMirror) {
		m.useSettings("per-table: [{tables: t, partition-by: region}]")
		m.source.exec(`CREATE TABLE t (id INT PRIMARY KEY, region INT);
			INSERT INTO t VALUES (1, 1), (2, 1), (3, 2), (4, 2)`)
		m.sync()
		m.source.exec("DELETE FROM t WHERE id = 1; UPDATE t SET region = 3 WHERE id = 3")
		m.follow()

		withPurge := func(after string) []string {
			address := m.address() + "&purge-after=" + after
			return append([]string{"run", m.source.url(), "--to", address}, m.flags...)
		}
		for _, after := range []string{"1h", "never"} {
			run(m.t, append(withPurge(after), "--until", "caught-up")...).expect()
			m.expectLines("SELECT id FROM _plainrow_rows_t WHERE _is_removed ORDER BY id", "1", "3")
		}

		p := start(m.t, withPurge("200ms")...)
		m.source.exec("DELETE FROM t WHERE id = 4")
		p.awaitSlowly(func() bool {
			stored := m.lines("SELECT id, region FROM _plainrow_rows_t ORDER BY id")
			return slices.Equal(stored, []string{"2 | 1", "3 | 3"})
		})
		p.signal(os.Interrupt).expect()
		m.requireEqual()
	})
}
