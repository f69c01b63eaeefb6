package test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql"
	"github.com/plainrow/plainrow/internal/testenv"
)

// heldTable is what an output that holds tables makes of a source's units. It renames columns by their ids,
// and fills new ones with their initial values.
type heldTable struct {
	layout *change.Table
	// rows is by the first column, and each row by column name.
	rows  map[int64]map[string]string
	saved *source.Saved
	// reads and fills count rows that were read, and columns that were filled.
	reads, fills int
}

func (h heldTable) clone() heldTable {
	rows := map[int64]map[string]string{}
	for key, row := range h.rows {
		rows[key] = maps.Clone(row)
	}
	h.rows = rows
	return h
}

func spellCell(batch *change.Batch, t change.Type, v change.Value) string {
	switch {
	case v.State == change.Null:
		return "NULL"
	case v.State == change.List:
		return fmt.Sprint(batch.Items(&v))
	case t.Kind == change.Decimal && t.Scale > 0:
		if _, fraction, _ := strings.Cut(string(v.Bytes), "."); len(fraction) != t.Scale {
			return "not at the column's scale: " + string(v.Bytes)
		}
		return strings.TrimSuffix(strings.TrimRight(string(v.Bytes), "0"), ".") + "."
	case v.State == change.Raw, slices.Contains([]change.Kind{change.Decimal, change.Text, change.Binary, change.JSON}, t.Kind):
		return fmt.Sprintf("%d %q", v.State, v.Bytes)
	}
	return fmt.Sprint(v.State, v.Int, v.Nanos)
}

func (h *heldTable) alter(layout *change.Table) {
	var held []change.Column
	if h.layout != nil {
		held = h.layout.Columns
	}
	old := h.clone().rows
	for _, row := range h.rows {
		clear(row)
	}
	for _, c := range layout.Columns {
		i := slices.IndexFunc(held, func(other change.Column) bool { return other.ID == c.ID })
		if i < 0 && c.Initial == nil {
			i = slices.IndexFunc(held, func(other change.Column) bool {
				moves := slices.ContainsFunc(layout.Columns, func(c change.Column) bool { return c.ID == other.ID })
				return other.Name == c.Name && !moves
			})
		}
		if c.Initial != nil {
			h.fills++
		}
		for key, row := range h.rows {
			switch {
			case i >= 0:
				row[c.Name] = old[key][held[i].Name]
			case c.Initial != nil:
				row[c.Name] = spellCell(nil, c.Type, *c.Initial)
			default:
				row[c.Name] = "NULL"
			}
		}
	}
	h.layout = layout
}

func (h *heldTable) apply(unit source.Unit) error {
	var batch change.Batch
	if unit.Rows != nil {
		if err := unit.Rows.Decode(&batch); err != nil {
			return err
		}
	}
	for _, c := range batch.Changes {
		switch c.Op {
		case change.Truncate:
			clear(h.rows)
		case change.Delete:
			delete(h.rows, c.Row[0].Int)
		default:
			row := map[string]string{}
			for i, column := range c.Table.Columns {
				row[column.Name] = spellCell(&batch, column.Type, c.Row[i])
			}
			h.rows[c.Row[0].Int] = row
		}
		if c.Op == change.Read {
			h.reads++
		}
	}
	for _, layout := range unit.Layouts {
		h.alter(layout)
	}
	return nil
}

// follow catches up, or crashes after so many units. It returns what the last checkpoint holds.
func (h heldTable) follow(d *database, units int) heldTable {
	u, err := url.Parse(d.url())
	must(d.t, err)
	address, err := wire.ParseURL(u)
	must(d.t, err)
	s := mysql.New(d.t.Context(), mysql.Config{Address: address, Database: d.name}, source.Options{
		Start: source.Start{Mode: source.StartInitial}, UntilCaughtUp: true, Layouts: true, WholeInserts: true,
		TakesAlters: func(pattern.Name) bool { return true },
		Parallelism: 1, Timeout: time.Minute, Log: slog.New(slog.DiscardHandler), Board: &status.Board{},
	})
	defer s.Close()
	h.reads, h.fills = 0, 0
	stored, working := h, h.clone()
	crash := errors.New("crash")
	err = s.Run(d.t.Context(), h.saved, func(unit source.Unit) error {
		if units <= 0 {
			return crash
		}
		units--
		if err := working.apply(unit); err != nil || unit.Checkpoint == nil {
			return err
		}
		saved, err := unit.Checkpoint.Save()
		stored = working.clone()
		stored.saved = &saved
		return err
	})
	if !errors.Is(err, crash) {
		must(d.t, err)
	}
	return stored
}

// catchUp requires that the rows end equal to those of a new snapshot.
func (h heldTable) catchUp(d *database, story string) heldTable {
	d.t.Helper()
	const allUnits = 1 << 30
	h = h.follow(d, allUnits)
	want := heldTable{}.follow(d, allUnits).rows
	for _, key := range slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(h.rows))) {
		if !maps.Equal(h.rows[key], want[key]) {
			d.t.Fatalf("seed %d, after\n%s\nthe copy has %v\nthe server has %v", *seed, story, h.rows[key], want[key])
		}
	}
	return h
}

func TestMySQLAltersThatReadNothingAgain(t *testing.T) {
	t.Parallel()
	const (
		keyed   = "id INT PRIMARY KEY, a INT, b VARCHAR(9)"
		keyless = "id INT, a INT, b VARCHAR(9)"
		swap    = "CHANGE a b INT, CHANGE b a VARCHAR(9)"
	)
	cases := []struct {
		columns, alters string
		reads           bool
		fills           int
	}{
		{keyed, "ADD c VARCHAR(9) NOT NULL DEFAULT 'app'; CHANGE c d VARCHAR(20) NOT NULL DEFAULT 'web'", false, 1},
		{keyless, "ADD c DECIMAL(5,2) NOT NULL, CHANGE a d BIGINT; ADD e DATETIME DEFAULT '2020-02-29'", false, 2},
		{keyed, swap, false, 0},
		{keyless, swap, false, 0},
		{keyed, "CHANGE a x INT; CHANGE b a VARCHAR(9); CHANGE x b INT; CHANGE id ID INT; CHANGE ID k INT", false, 0},
		{keyed, "CHANGE a c INT, ADD a INT DEFAULT 3", false, 1},
		{keyed, "DROP a, CHANGE b a VARCHAR(9)", true, 0},
		{keyed, "DROP a, ADD a INT DEFAULT 3", true, 0},
		{keyed, "DROP a; ADD a INT DEFAULT 3", true, 0},
		{keyed, "ADD c INT DEFAULT 3, MODIFY a VARCHAR(9)", true, 0},
		{keyed, "ADD c INT DEFAULT 3, ADD d DATETIME DEFAULT CURRENT_TIMESTAMP", true, 0},
		{keyed, "ADD c INT DEFAULT 3, DROP PRIMARY KEY, ADD PRIMARY KEY (id, c)", true, 0},
		{keyless, "ADD c INT NOT NULL AUTO_INCREMENT UNIQUE", true, 0},
		{keyed, "ADD c INT AS (a + 1)", true, 0},
		{keyed, "ADD c DECIMAL(3,1) DEFAULT 1.5; MODIFY c DECIMAL(5,3)", false, 1},
		{keyed, "ADD c DECIMAL(3,1) DEFAULT 1.5; MODIFY c DECIMAL(3,2)", true, 1},
		{keyless, "ADD c DECIMAL(3,1) DEFAULT 1.5; MODIFY c DECIMAL(5,3)", true, 1},
		{keyed, "ADD c TIME(1) DEFAULT '-01:02:03.4', ADD d DATETIME DEFAULT '2020-02-29'; MODIFY d DATETIME(6)", false, 2},
		{keyed, "ADD c TIME(1) DEFAULT '-01:02:03.4'; MODIFY c TIME(4)", true, 1},
		{"id INT PRIMARY KEY, a TINYINT, b VARCHAR(9)", "CHANGE a is_on TINYINT", true, 0},
	}
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		for _, c := range cases {
			d := newDatabase(t, server)
			d.exec("CREATE TABLE t (" + c.columns + "); INSERT INTO t VALUES (1, 1, 'x'), (2, NULL, 'y')")
			held := heldTable{}.catchUp(d, "")
			d.exec("ALTER TABLE t " + strings.ReplaceAll(c.alters, ";", "; ALTER TABLE t"))
			got := held.catchUp(d, c.alters)
			if got.reads > 0 != c.reads || got.fills != c.fills {
				t.Errorf("%s: %d rows were read again, and %d columns filled", c.alters, got.reads, got.fills)
			}
		}
	})
}

// TestMySQLAltersThroughCrashes has DDL meet a snapshot and a refresh, with a crash after every number of units.
func TestMySQLAltersThroughCrashes(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (0, 1, 2)")
		for n := 1; n < 2000; n *= 2 {
			d.exec(fmt.Sprintf("INSERT INTO t SELECT id + %d, id, -id FROM t", n))
		}
		var held heldTable
		for round := range 2 {
			for len(held.rows) == 0 || held.reads == 0 {
				held = held.follow(d, 4)
			}
			d.exec(fmt.Sprintf(`ALTER TABLE t ADD c%d INT DEFAULT 7; UPDATE t SET c%[1]d = 8 WHERE id IN (3, 2000);
				ALTER TABLE t CHANGE a b INT, CHANGE b a INT; ALTER TABLE t ALTER c%[1]d SET DEFAULT 9`, round))
			for units := range 6 {
				held.follow(d, units).catchUp(d, fmt.Sprint("a crash after ", units))
			}
			held = held.catchUp(d, "")
			if held.reads >= len(held.rows) {
				t.Errorf("the read began again, with %d rows", held.reads)
			}
			d.exec(fmt.Sprintf("ALTER TABLE t ADD e%d DATETIME DEFAULT CURRENT_TIMESTAMP", round))
			held.reads = 0
		}
	})
}

var (
	numberDefaults = strings.Fields(`0 1 -1 '7' '-7' 007 '007' +3 -0 '-0' 0.0 1.5 '1.5' -1.25 0.1 2.50 1.005 .5 1. 1e2 '1e2'
		127 -128 255 16777217 0.333333333333333 123456789.125 9223372036854775807 -9223372036854775808 TRUE FALSE
		18446744073709551615 1901 '2155' 69 '0' b'101' b'1' 0x31 x'0102' '' '1''' (2) -TRUE`)
	textDefaults = []string{
		"''", "'a'", "'A'", "'b'", "'b '", "' '", "'a  '", "'abcde   '", `'\\'`, `'\0'`, `'\%'`, `'a\tb'`, `'i''s'`, `"q"`,
		"'é'", "'中'", "'😀'", "'?'", "'a' 'b'", "_latin1'é'", "N'é'", "0", "1", "-12", "012", "1.50", "TRUE", "x'6100'", "0xff",
		"'2'", "'~{}'", "'{}'", "('a')",
	}
	timeDefaults = []string{
		"'2024-02-29'", "'2024-02-29 00:00:00'", "'2024-02-29 23:59:59'", "'1000-01-01 01:02:03.5'", "'0001-01-01'",
		"'9999-12-31 23:59:59.999999'", "'1969-12-31 10:00:00.120'", "'0000-00-00'", "'0000-00-00 00:00:00'", "'0000-01-01'",
		"'2024-00-10'", "'2023-02-30'", "20240229", "0", "'12:34:56'", "'-838:59:59'", "'-00:00:01.25'", "'100:00:00.000001'",
		"'-00:00:00'", "'12:34'", "CURRENT_TIMESTAMP", "'2024-02-29 01:02:03+05:00'", "DATE '2024-02-29'",
	}
)

func randomNewColumn(rng *rand.Rand) string {
	var declaration string
	var defaults []string
	switch rng.IntN(3) {
	case 0:
		declaration = pick(rng, "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "BIGINT UNSIGNED", "INT(5) ZEROFILL",
			"BOOL", "DECIMAL", "DECIMAL(6,2)", "DECIMAL(2,2)", "DECIMAL(65,30)", "DECIMAL(6,2) ZEROFILL", "FLOAT", "DOUBLE",
			"FLOAT(7,2)", "FLOAT(30)", "REAL", "BIT", "BIT(9)", "BIT(64)", "YEAR")
		defaults = numberDefaults
	case 1:
		declaration = pick(rng, "CHAR(5)", "VARCHAR(5)", "VARCHAR(5)", "TINYTEXT", "ENUM('b','a','2')", "ENUM('é','a','A','')",
			"SET('a','b')") + pick(rng, "", "", " CHARSET "+pick(rng, "latin1", "utf8", "utf16", "gbk", "sjis", "swe7", "binary"))
		if rng.IntN(4) == 0 {
			declaration = pick(rng, "BINARY(4)", "VARBINARY(4)", "BLOB", "JSON")
		}
		defaults = textDefaults
	default:
		declaration = pick(rng, "DATE", "DATETIME", "DATETIME(3)", "DATETIME(6)", "TIME", "TIME(2)", "TIME(6)", "TIMESTAMP")
		defaults = timeDefaults
	}
	if rng.IntN(6) == 0 {
		return declaration + " NOT NULL"
	}
	return declaration + pick(rng, "", " NOT NULL") + " DEFAULT " + pick(rng, defaults...)
}

// TestMySQLInitialValuesAreTheServers lets the server judge random types and defaults, in random sessions.
func TestMySQLInitialValuesAreTheServers(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		rng, d := random(0), newDatabase(t, server)
		modes := []string{"DEFAULT", "DEFAULT", "''", "'NO_BACKSLASH_ESCAPES,REAL_AS_FLOAT'", "'PAD_CHAR_TO_FULL_LENGTH'"}
		if server.Kind == testenv.MariaDB {
			modes = append(modes, "'EMPTY_STRING_IS_NULL'", "'TIME_ROUND_FRACTIONAL'")
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY) CHARSET utf8mb4; INSERT INTO t VALUES (1), (2)")
		held, fills := heldTable{}.catchUp(d, ""), 0
		for n := 0; n < 2**rounds; {
			statements := fmt.Sprintf("SET %s; SET sql_mode = %s, time_zone = '+08:00'; ALTER TABLE t %s, ADD c%d %s%s",
				pick(rng, "NAMES utf8mb4", "NAMES utf8mb4", "NAMES utf8mb4", "NAMES latin1", "character_set_connection = utf16"),
				pick(rng, modes...), pick(rng, "COMMENT ''", "COMMENT ''", "ENGINE InnoDB", "ENGINE MyISAM"),
				n, randomNewColumn(rng), pick(rng, "", ", ALGORITHM = COPY"))
			if server.Exec(d.name, statements) != nil {
				continue
			}
			held = held.catchUp(d, statements)
			fills += held.fills
			d.exec(fmt.Sprint("ALTER TABLE t DROP c", n))
			n++
		}
		if fills < *rounds/2 {
			t.Errorf("only %d columns were filled", fills)
		}
	})
}

func TestMySQLInsertsThatLackColumnsAreReadAgain(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		for _, key := range []string{"PRIMARY KEY", ""} {
			d := newDatabase(t, server)
			d.exec("CREATE TABLE t (id INT " + key + ", a INT DEFAULT 7); INSERT INTO t VALUES (1, 1)")
			held := heldTable{}.catchUp(d, "")
			d.exec("SET binlog_row_image = MINIMAL; INSERT INTO t VALUES (2, 2)")
			if held = held.catchUp(d, "a whole insert"); held.reads > 0 {
				t.Errorf("a whole insert had %d rows read again", held.reads)
			}
			d.exec("SET binlog_row_image = MINIMAL; INSERT INTO t (id) VALUES (3)")
			for units := range 4 {
				held.follow(d, units).catchUp(d, "an insert that lacks a column")
			}
		}
	})
}

// TestMySQLAltersReachATable has a real destination rename and fill columns, through kill -9 at random moments.
func TestMySQLAltersReachATable(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		rng, d, destination := random(0), newDatabase(t, server), newDatabase(t, servers.Borrow(t, testenv.Postgres))
		arguments := []string{d.url(), "--to", destination.url()}
		catchUp := append([]string{"run", "--until", "caught-up"}, arguments...)
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 1, 2), (2, 3, NULL);
			CREATE TABLE k SELECT * FROM t UNION ALL SELECT * FROM t`)
		run(t, catchUp...).expect()
		for n := range 4 {
			for _, table := range []string{"t", "k"} {
				d.exec(fmt.Sprintf(`ALTER TABLE %s ADD c%d INT DEFAULT %[2]d, ADD d%[2]d DATE NOT NULL;
					UPDATE %[1]s SET a = a + 10 LIMIT 1; ALTER TABLE %[1]s CHANGE a b INT, CHANGE b a INT`, table, n))
			}
			killed := start(t, append([]string{"run"}, arguments...)...)
			killed.awaitLog("msg=started")
			time.Sleep(time.Duration(rng.IntN(60)) * time.Millisecond)
			said := killed.signal(os.Kill).stderr
			r := run(t, catchUp...)
			r.expect()
			if strings.Contains(said+r.stderr, "snapshot complete") {
				t.Errorf("a table was read again:\n%s%s", said, r.stderr)
			}
		}
		if r := run(t, append([]string{"verify"}, arguments...)...); r.status != 0 {
			t.Errorf("verify said:\n%s%s", r.stdout, r.stderr)
		}
	})
}
