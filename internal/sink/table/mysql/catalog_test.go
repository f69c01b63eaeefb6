package mysql

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
	"github.com/plainrow/plainrow/internal/testenv"
)

func columnNames(t *database.Table) string {
	var names []string
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	return strings.Join(names, " ")
}

func TestAnyNameAndCommentLands(t *testing.T) {
	names := []string{
		"order", "a`b'c\\", "a b", "a ", "a\t", "line\n  `x` int", "😀", "", "é", "e", "İ", "a\x00", "#mysql50#a", "../x", "DB_ROW_ID", "FTS_DOC_ID",
		strings.Repeat("n", 64), strings.Repeat("n", 65), strings.Repeat("n", 66), strings.Repeat("名", 64), strings.Repeat("?", 70), ledgerName, respelledPrefix + "0",
	}
	eachServer(t, func(f *fixture) {
		f.must(f.MakeLedger(f.Context()))
		for _, name := range names {
			column := f.ColumnName(name)
			made := &database.Table{Name: f.Place("any", name), Identity: database.ByKey, Key: []string{column}}
			made.Columns = []database.Column{{Name: column, Type: "int", Comment: "it's \\ 茶😀" + strings.Repeat("x", 2000)}}
			if err := f.Create(f.Context(), made); err != nil {
				f.Errorf("%q: %v", name, err)
				continue
			}
			t := f.table(name)
			if t.Key[0] != column || t.Columns[0].Comment != "it's \\ 茶\ufffd"+strings.Repeat("x", 1015) {
				f.Errorf("%q: %.200v", name, t)
			}
			t = f.alter(t, database.Alteration{Change: []database.Column{{Name: column, Type: "bigint"}}})
			rows := rowsOf(t, "", numbered(20, func(i int) []any { return row(i, i+100) })...)
			rows.Fields = []database.Field{{Column: t.Columns[0], From: change.Column{Type: kind(change.Int)}}}
			f.must(f.Upsert(f.Context(), t, rows, 1))
			f.must(f.Delete(f.Context(), t, rows))
		}
	})
}

func TestDesignKeepsWithinTheLimits(t *testing.T) {
	eachServer(t, func(f *fixture) {
		cases := []struct {
			count, length, keys int
			hashes              bool
		}{
			{10, 5000, 0, false}, {150, 60, 0, false}, {190, 300, 0, false}, {3, 256, 3, f.padsText},
			{3, 257, 3, true}, {17, 2, 17, true}, {2, 0, 2, true}, {16, 200, 16, true},
		}
		for n, c := range cases {
			layout := &change.Table{System: "postgresql"}
			made := &database.Table{Name: f.Place("", fmt.Sprint("t", n)), Identity: database.ByContent}
			var names []string
			for i := range c.count {
				names = append(names, fmt.Sprint("c", i))
				layout.Columns = append(layout.Columns, change.Column{Type: kind(change.Text), Length: c.length})
				if i < c.keys {
					layout.Key = append(layout.Key, i)
					made.Identity = database.ByKey
				}
			}
			design, err := f.Design(layout)
			if err != nil || design.HashesKey != c.hashes {
				f.Fatalf("%v: %v, %v", c, design, err)
			}
			for i, name := range names {
				made.Columns = append(made.Columns, database.Column{Name: name, Type: design.Types[i]})
			}
			made.Key = names[:c.keys]
			if design.HashesKey {
				made.Identity = database.ByHash
			}
			f.must(f.Create(f.Context(), made))
			t := f.alter(f.table(made.Name.Table), database.Alteration{Add: []database.Column{{Name: database.RawColumn}, {Name: database.DeletedColumn}}})
			for n, length := range []int{c.length, min(c.length, 10)} {
				values := slices.Repeat(row(strings.Repeat("😀", length)), c.count)
				columns := strings.Join(names, " ")
				if design.HashesKey {
					columns += " _key"
					values = append(values, fmt.Sprintf("%16d", n))
				}
				f.must(f.Insert(f.Context(), t, rowsOf(t, columns, values)))
			}
		}
		_, err := f.Design(&change.Table{Columns: make([]change.Column, 1100)})
		f.expectError(err, nil, "--columns")
	})
}

func (f *fixture) checkRekeying() {
	identities := []database.Identity{database.ByKey, database.ByKeyOrHash, database.ByHash, database.ByContent}
	own := map[database.Identity]string{database.ByKeyOrHash: " _key", database.ByHash: " _key", database.ByContent: " _row"}
	for _, from := range identities {
		for _, to := range identities {
			t := f.make(fmt.Sprint("t", int(from), int(to)), from, []string{"a"}, "a timestamp", "b int")
			if t.Identity != from {
				f.Errorf("made %d, opened %d", from, t.Identity)
			}
			t = f.alter(t, database.Alteration{
				Rename: []database.Rename{{From: "b", To: "B2"}},
				Add:    []database.Column{{Name: "c", Type: "int"}},
				Rekey:  &database.Rekey{Identity: to, Key: []string{"c", "B2"}},
			})
			want := strings.Fields("a B2 c" + own[to])
			if f.needsPrimaryKey && (to == database.ByKeyOrHash || to == database.ByContent) {
				want = append(want, database.SerialColumn)
			}
			got := strings.Fields(columnNames(t))
			slices.Sort(got)
			slices.Sort(want)
			hasKey := to == database.ByKey || to == database.ByKeyOrHash
			if t.Identity != to || !slices.Equal(got, want) || hasKey && !slices.Equal(t.Key, []string{"c", "B2"}) {
				f.Errorf("%d to %d: %+v", from, to, t)
			}
			for name, column := range f.definitions[t.Name].columns {
				if column.notNull != slices.Contains(f.definitions[t.Name].primary(), name) {
					f.Errorf("%d to %d: NOT NULL is %t for %s", from, to, column.notNull, name)
				}
			}
		}
	}
}

func TestRekey(t *testing.T) { eachServer(t, (*fixture).checkRekeying) }

func TestAlterKeepsWhatAUserHasAdded(t *testing.T) {
	eachServer(t, func(f *fixture) {
		f.sql(`CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, s varchar(3) COLLATE latin1_german1_ci NOT NULL DEFAULT 'x' COMMENT 'it''s', j json, f float, gone int, KEY mine (s)) CHARSET latin1;
			INSERT INTO t VALUES (1, 'é', '[1]', 1.1, 1)`)
		before := f.table("t")
		f.sql("INSERT INTO t (s) VALUES ('b')")
		if f.table("t") != before {
			f.Error("a new row gives another table")
		}
		t := f.alter(before, database.Alteration{
			Drop:   []string{"gone"},
			Rename: []database.Rename{{From: "j", To: "J2"}},
			Add:    []database.Column{{Name: "added", Type: "varchar(2)"}},
			Change: []database.Column{{Name: "id", Type: "bigint"}, {Name: "s", Type: "varchar(9) character set latin1", Comment: "new"}, {Name: "f", Type: "longtext"}},
		})
		if got := fmt.Sprint(t.Columns); got != "[{id bigint } {s varchar(9) character set latin1 new} {J2 json } {f longtext } {added varchar(2) }]" {
			f.Error(got)
		}
		f.sql("INSERT INTO t (added) VALUES ('😀')")
		f.expect("SELECT s, COLLATION(s), f FROM t FORCE INDEX (mine) ORDER BY id", "é latin1_german1_ci 1.100000023841858; b latin1_german1_ci ; x latin1_german1_ci ")

		// One change that fails leaves all undone.
		err := f.Alter(f.Context(), t, database.Alteration{Drop: []string{"added"}, Change: []database.Column{{Name: "s", Type: "int"}, {Name: "J2", Type: "longtext"}}})
		f.expectError(err, nil, f.name+".t")
		if got := columnNames(f.table("t")); got != "id s J2 f added" {
			f.Error(got)
		}
	})
}

func TestAlterOfAHashedKey(t *testing.T) {
	eachServer(t, func(f *fixture) {
		t := f.make("t", database.ByHash, []string{"a", "b", "c"}, "a varchar(9)", "b datetime", "c json")
		f.sql("INSERT INTO t VALUES ('a', '2024-01-02 03:04:05', '1', 'k')")
		f.alter(t, database.Alteration{Change: []database.Column{{Name: "a", Type: "longtext"}, {Name: "b", Type: "longtext"}}})
		f.expect("SELECT a, b FROM t FORCE INDEX ("+keyIndex+")", "a 2024-01-02T03:04:05")

		t = f.make("u", database.ByKey, []string{"b"}, "b datetime")
		f.sql("INSERT INTO u VALUES ('2024-01-02 03:04:05')")
		f.expectError(f.Alter(f.Context(), t, database.Alteration{Change: []database.Column{{Name: "b", Type: "varchar(30)"}}}), nil, "--resnapshot")
	})
}

func TestConverts(t *testing.T) {
	cases := []struct{ from, to, good, bad string }{
		{"bigint", "tinyint unsigned", "255", "-1"},
		{"decimal(30,2)", "bigint", "9223372036854775807", "1.5"},
		{"decimal(9,3)", "decimal(4,1)", "-999.9", "1.25"},
		{"decimal(9,3)", "decimal(2,2)", "0.99", "1"},
		{"double", "int", "7", "7.5"},
		{"double", "float", "0.10000000149011612", "0.1"},
		{"double", "float", "16777216", "16777217"},
		{"double", "float", "3.4028234663852886e38", "1e39"},
		{"double", "double unsigned", "1e-300", "-1e-300"},
		{"double", "double(6,2)", "1.25", "1.255"},
		{"float", "float(6,2)", "1234.56", "1234.567"},
		{"double(20,10)", "float", "0.5", "0.5000000001"},
		{"smallint", "bit(8)", "255", "256"},
		{"smallint", "bit(8)", "49", "-1"},
		{"smallint", "year", "0", "24"},
		{"smallint", "year", "2155", "2156"},
		{"set('a','b','c')", "set('a','c')", "'a,c'", "'a,b'"},
		{"longtext", "varchar(2)", "'😀 '", "'ab '"},
		{"varchar(9)", "char(2)", "'ab'", "'a '"},
		{"varchar(20)", "int", "'-12'", "'012'"},
		{"varchar(20)", "decimal(5,2)", "'1.50'", "'1.505'"},
		{"varchar(20)", "enum('a')", "'a'", "'A'"},
		{"varchar(20)", "date", "'2024-02-29'", "'24-2-29'"},
		{"varchar(30)", "datetime(1)", "'2024-02-29T01:02:03.4'", "'2024-02-29T01:02:03.45'"},
		{"varchar(30)", "datetime", "'0000-00-00 00:00:00'", "''"},
		{"varchar(30)", "datetime", "'2023-02-00 01:00:00'", "'2023-02-31 00:00:00'"},
		{"datetime(6)", "datetime", "'2023-02-31 01:00:00'", "'2023-02-31 01:00:00.5'"},
		{"datetime", "date", "'2023-02-31'", "'0000-00-00 00:00:01'"},
		{"varchar(30)", "date", "'2023-00-31'", "'0'"},
		{"varchar(30)", "float", "'12345.678'", "'02'"},
		{"varchar(30)", "float", "'1e+21'", "'16777217'"},
		{"longtext", "double", "'0.30000000000000004'", "'NaN'"},
		{"varchar(30)", "time", "'-100:00:00'", "'1'"},
		{"enum('a','b')", "enum('b')", "'b'", "'a'"},
		{"blob", "binary(2)", "'ab'", "'a'"},
		{"bit(9)", "bit(3)", "7", "8"},
		{"datetime(6)", "datetime(3)", "'2024-01-01 00:00:00.123'", "'2024-01-01 00:00:00.1234'"},
		{"datetime(6)", "date", "'2024-01-01'", "'2024-01-01 00:00:00.1'"},
		{"datetime", "timestamp", "'2024-01-01'", "'2023-02-30'"},
		{"time(3)", "time", "'-01:00:00'", "'-00:00:00.5'"},
		{"json", "point", "NULL", "'1'"},
	}
	eachServer(t, func(f *fixture) {
		for n, c := range cases {
			t := f.make(fmt.Sprint("t", n), database.ByKey, idKey, "id int", "v "+c.from)
			for i, value := range []string{c.bad, c.good} {
				f.sql(fmt.Sprintf("REPLACE INTO %s VALUES (1, NULL), (2, %s)", t.Name.Table, value))
				if converts, err := f.Converts(f.Context(), t, "v", c.to); converts != (i == 1) || err != nil {
					f.Errorf("%v: %t for %s: %v", c, converts, value, err)
				}
			}
			if err := f.Alter(f.Context(), t, database.Alteration{Change: []database.Column{{Name: "v", Type: c.to}}}); err != nil {
				f.Errorf("%v: %v", c, err)
			}
			f.sql(fmt.Sprintf("INSERT INTO %s VALUES (3, %s)", t.Name.Table, c.good))
			if differs, err := f.hasRow(f.Context(), t, "id > 1 HAVING COUNT(DISTINCT v) > 1 OR COUNT(v) = 1"); differs || err != nil {
				f.Errorf("%v: the value has changed: %v", c, err)
			}
		}
	})
}

func TestIsUnique(t *testing.T) {
	eachServer(t, func(f *fixture) {
		t := f.make("t", database.ByContent, nil, "a longtext", "b int", "c int")
		long := strings.Repeat("x", 5000)
		f.must(f.Insert(f.Context(), t, rowsOf(t, "a b c", row(long+"a", 1, 1), row(long+"A", 1, 2), row(long+"a ", 1, nil))))
		for columns, want := range map[string]bool{"a": true, "a b": true, "b": false, "c": false} {
			if got, err := f.IsUnique(f.Context(), t, strings.Fields(columns)); got != want || err != nil {
				f.Errorf("%s: %t, %v", columns, got, err)
			}
		}
	})
}

func TestOpen(t *testing.T) {
	eachServer(t, func(f *fixture) {
		if t, err := f.Open(f.Context(), f.Place("", "absent")); t != nil || err != nil {
			f.Error(t, err)
		}
		f.sql("CREATE TABLE m (id int) ENGINE=MyISAM; CREATE VIEW v AS SELECT 1; CREATE TABLE t (id int)")
		f.expectError(f.CheckTable(f.Context(), f.Place("", "m")), nil, "ENGINE=InnoDB")
		f.expectError(f.CheckTable(f.Context(), f.Place("", "v")), nil, "not a table")

		t := f.table("t")
		if t.Identity != database.Unidentified || t.HasDependents {
			f.Errorf("%+v", t)
		}
		other := f.dial()
		f.expectError(other.exec(f.Context(), "SET lock_wait_timeout = 1; ALTER TABLE t ADD a int"), database.ErrBusy)
		f.must(f.Commit(f.Context()))
		f.must(f.host.Exec(f.name, "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'secret'"))
		f.definitions[t.Name].triggersRead = time.Time{}
		if t = f.table("t"); !t.HasDependents {
			f.Error("the trigger is not seen")
		}
		f.expectError(f.Insert(f.Context(), t, rowsOf(t, "id", row(1))), nil, "error 1644")
	})
}

// TestSettingsOfTheWholeServer has a server of its own.
func TestSettingsOfTheWholeServer(t *testing.T) {
	t.Parallel()
	host := testenv.StartServer(t, testenv.MySQL, slices.Concat(quickOptions, []string{"--sql-require-primary-key=ON", "--sql-generate-invisible-primary-key=ON"})...)
	f := newFixture(t, host)
	f.checkRekeying()

	f.sql("CREATE TABLE t (id int)")
	table := f.table("t")
	if table.Identity != database.Unidentified {
		t.Errorf("a generated key counts: %+v", table)
	}
	table = f.alter(table, database.Alteration{Rekey: &database.Rekey{Identity: database.ByKey, Key: idKey}})
	rows := rowsOf(table, "id", numbered(20, func(i int) []any { return row(i) })...)
	f.must(host.Exec("", "SET GLOBAL local_infile = 0"))
	f.must(f.Insert(t.Context(), table, rows))
	f.expect("SELECT COUNT(*) FROM t", "20")
	f.must(f.Commit(t.Context()))

	f.must(host.Exec("", "SET GLOBAL read_only = 1"))
	f.expectError(f.Delete(t.Context(), table, rows), database.ErrLost)
	f.expectError(f.dial().CheckRights(t.Context()), nil, "read-only")
}
