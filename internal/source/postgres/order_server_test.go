package postgres

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/testenv"
)

// TestOrderOnAServer checks the order of rows, layouts and truncates, on which outputs that hold tables rely.
func TestOrderOnAServer(t *testing.T) {
	server := testenv.StartServer(t, testenv.Postgres14)
	runCases(t, server, "order_", holdTables, map[string]func(*pipeline){
		"ahead":    testSnapshotIsNotAheadOfTheLayouts,
		"comments": testAllLayoutsHaveTheSameComments,
		"label":    testLabelThatOnlyASnapshotShows,
		"key":      testTruncateComesBeforeANewKey,
		"empty":    testEmptyTableGetsItsNewKey,
		"digits":   testTablesTakeMoreDigitsInAKey,
		"gains":    testGeneratedColumnThatWasLeftOut,
		"large":    testLargeGeneratedValuesComeInPieces,
	})
}

func holdTables(_ *Config, options *source.Options) {
	options.Layouts = true
	options.TakesAlters = func(pattern.Name) bool { return true }
}

// spell gives a layout's columns, with a star after those of the key.
func spell(layout *change.Table) string {
	var names []string
	for place, c := range layout.Columns {
		if slices.Contains(layout.Key, place) {
			c.Name += "*"
		}
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

// mustHaveOrder takes the layouts of rows and of units as they follow each other, with t for a truncate.
func (p *pipeline) mustHaveOrder(want ...string) {
	p.t.Helper()
	if got := slices.Compact(slices.Clone(p.order)); !slices.Equal(got, want) {
		p.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func testSnapshotIsNotAheadOfTheLayouts(p *pipeline) {
	p.exec("CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t SELECT generate_series(1, 20000)")
	written := false
	p.runUntil(func(r *reader) bool {
		if !written && p.has("r public.t") {
			written = true
			r.surveyor.postpone(time.Hour)
			p.exec("UPDATE t SET a = 1 WHERE id = 1")
			p.exec("ALTER TABLE t ADD b int")
		}
		return written && r.tables.pending.Len() == 0
	})
	p.mustHaveOrder("id* a", "id* a b")
}

func testAllLayoutsHaveTheSameComments(p *pipeline) {
	p.catchUp(`CREATE TABLE t (id int PRIMARY KEY, a varchar(3)); COMMENT ON COLUMN t.a IS 'old';
		INSERT INTO t VALUES (1)`)
	p.catchUp("INSERT INTO t VALUES (2)")
	for _, layout := range slices.Concat(p.layouts, p.announced) {
		if !reflect.DeepEqual(layout, p.layouts[0]) || layout.Columns[1].Comment != "old" {
			p.t.Errorf("got %+v", *layout)
		}
	}
	p.catchUp("COMMENT ON COLUMN t.a IS 'new'")
	if last := p.announced[len(p.announced)-1]; last.Columns[1].Comment != "new" || len(p.events) != 2 {
		p.t.Errorf("after %q, the layout is %+v", p.events, *last)
	}
}

func testLabelThatOnlyASnapshotShows(p *pipeline) {
	rows := p.replay()
	p.exec("CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, v e)")
	written := false
	p.runUntil(func(r *reader) bool {
		if !written {
			written = true
			r.surveyor.postpone(time.Hour)
			p.exec("ALTER TYPE e ADD VALUE 'old'")
			p.exec("INSERT INTO t VALUES (1, 'old')")
		}
		return r.tables.pending.Len() == 0
	})
	p.catchUp("ALTER TYPE e RENAME VALUE 'old' TO 'new'")
	if rows[1] != "new" {
		p.t.Errorf("after %q, the row has %q", p.events, rows[1])
	}
}

const replaceKey = "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (b)"

func testTruncateComesBeforeANewKey(p *pipeline) {
	p.catchUp("CREATE TABLE t (a int PRIMARY KEY, b int); INSERT INTO t VALUES (1, 1), (2, 1)")
	p.catchUp("DELETE FROM t WHERE a = 2", replaceKey, "INSERT INTO t VALUES (1, 2)")
	p.catchUp("INSERT INTO t VALUES (1, 3)")
	p.mustHaveOrder("a* b", "t", "a b*")
}

func testEmptyTableGetsItsNewKey(p *pipeline) {
	p.catchUp("CREATE TABLE t (a int PRIMARY KEY, b int)")
	p.catchUp(replaceKey)
	p.mustHaveOrder("a* b", "t", "a b*")
}

func testTablesTakeMoreDigitsInAKey(p *pipeline) {
	p.catchUp("CREATE TABLE t (at timestamp(0) PRIMARY KEY); INSERT INTO t VALUES ('2024-01-02')")
	p.catchUp("ALTER TABLE t ALTER at TYPE timestamp(3)")
	if !slices.Equal(p.events, []string{"r public.t"}) {
		p.t.Errorf("got %q", p.events)
	}
}

func testGeneratedColumnThatWasLeftOut(p *pipeline) {
	p.configure = func(config *Config, _ *source.Options) { config.NoReread = true }
	p.catchUp(`CREATE TABLE t (a int, g int GENERATED ALWAYS AS (a) STORED PRIMARY KEY);
		ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)`)
	p.configure = holdTables
	p.catchUp("INSERT INTO t VALUES (2)")
	p.mustHaveOrder("a", "t", "a g*")
}

func testLargeGeneratedValuesComeInPieces(p *pipeline) {
	const count, size = 40, mostComputedBytes / 10
	rows := p.replay()
	p.catchUp(fmt.Sprintf(`CREATE TABLE t (a int, g text GENERATED ALWAYS AS (repeat('x', %d + a)) STORED);
		ALTER TABLE t REPLICA IDENTITY FULL`, size))
	p.catchUp(fmt.Sprintf("INSERT INTO t SELECT generate_series(1, %d)", count))
	for a := 1; a <= count; a++ {
		if got := len(rows[int64(a)]); got != size+a {
			p.t.Errorf("row %d has %d bytes", a, got)
		}
	}
	if len(p.events) != count {
		p.t.Errorf("got %q", p.events)
	}
}
