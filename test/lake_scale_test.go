//go:build scale && linux

package test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	lakeRows    = flag.Int("lake-rows", 20_000_000, "the rows of the large table in a lake; the small one has a twentieth")
	lakeUpdates = flag.Int("lake-updates", 1_000_000, "the random updates of each table in a lake")
)

// TestScaleLake requires that updates of a table with twenty times the rows are at least half as fast.
func TestScaleLake(t *testing.T) {
	eachLargeServer(t, func(kind testenv.Kind) bool { return kind != testenv.MariaDB }, func(d *database) {
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, version INT, pad TEXT)")
		small := measureLake(d, *lakeRows/20)
		large := measureLake(d, *lakeRows)
		if large < small/2 {
			d.t.Errorf("%.0f updates a second, after %.0f on the small table", large, small)
		}
	})
}

// measureLake loads and updates a new lake. It returns the rate of the updates.
func measureLake(d *database, rows int) float64 {
	d.exec("TRUNCATE t")
	for first := 0; first < rows; first += 1e6 {
		d.exec(fmt.Sprintf("INSERT INTO t SELECT %d + a.n * 1000 + b.n, 0, CONCAT('row ', a.n, ' and ', b.n) "+
			"FROM thousand a, thousand b WHERE %[1]d + a.n * 1000 + b.n < %d ORDER BY 1", first, rows))
	}
	d.state = d.t.TempDir()
	m := newLakeMirror(d, inFolder)
	rate := func(what string, count int) float64 {
		what = fmt.Sprintf("%s of %d rows in a lake", what, rows)
		began := time.Now()
		measure(d, what, 0, 300, "--tables", "t", "--to", m.address(), "--name", fmt.Sprint("rows", rows))
		rate := float64(count) / time.Since(began).Seconds()
		d.t.Logf("%s: %.0f a second", what, rate)
		return rate
	}
	rate("the load", rows)
	updateAtRandom(d, rows, *lakeUpdates)
	updates := rate("random updates", *lakeUpdates)

	const totals = "SELECT COUNT(*), SUM(id), SUM(version), SUM(id % 1000 * version) FROM t"
	var want []string
	for _, total := range d.rows(totals)[0] {
		want = append(want, *total)
	}
	m.expectLines(totals, strings.Join(want, " | "))
	return updates
}

// updateAtRandom has up to a thousand different rows in each transaction.
func updateAtRandom(d *database, rows, updates int) {
	rng := random(0)
	for updates > 0 {
		chosen := map[int]bool{}
		var ids []string
		for len(ids) < min(1000, updates, rows) {
			if id := rng.IntN(rows); !chosen[id] {
				chosen[id] = true
				ids = append(ids, fmt.Sprint(id))
			}
		}
		d.exec("UPDATE t SET version = version + 1 WHERE id IN (" + strings.Join(ids, ",") + ")")
		updates -= len(ids)
	}
}
