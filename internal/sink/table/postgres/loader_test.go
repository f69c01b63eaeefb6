package postgres

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

func TestUpsertAndDelete(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	table := s.create(database.ByKey, "a b", "a integer", `b text COLLATE "C"`, "v text", "w text")
	s.ask("CREATE UNIQUE INDEX ON t1 (v)", "ALTER TABLE t1 ALTER w SET NOT NULL, ALTER w SET DEFAULT 'd'")
	s.must(s.Insert(ctx, table, s.rows(table, "a b v w", row{1, "x", "p", "w"}, row{1, "X", "q", "w"}, row{1, "x ", "r", "w"})))
	s.must(s.Upsert(ctx, table, s.rows(table, "a b v", row{1, "x", nil}, row{2, "x", "s"}), 2))
	s.must(s.Delete(ctx, table, s.rows(table, "a b", row{1, "X"}, row{2, "x "})))
	s.expect("SELECT * FROM t1 ORDER BY a, b", "1,x,,w|1,x ,r,w|2,x,s,d")

	err := s.Upsert(ctx, table, s.rows(table, "a b v", row{3, "x", "s"}), 2)
	if !errors.Is(err, database.ErrDuplicate) {
		t.Errorf("a row that takes another's unique value gives %v", err)
	}
}

func TestRawValuesAreMergedAndRenamed(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	table := s.create(database.ByKey, "id", "id integer", "a text", `b" text`, "c text", database.RawColumn)
	const all = "SELECT _raw_values FROM t1 ORDER BY id"
	s.must(s.Insert(ctx, table, s.rows(table, "id _raw_values",
		row{1, `{"a":"\u0000","b\"":"\",\"a\":\"\\"}`}, row{2, `{"a":"x"}`}, row{3, nil})))
	s.must(s.Upsert(ctx, table, s.rows(table, "id a _raw_values", row{1, nil, `{"a":"y\u0000"}`}, row{2, "a", nil}, row{3, nil, `{"a":""}`}), 1))
	s.expect(all, `{"a":"y\u0000","b\"":"\",\"a\":\"\\"}||{"a":""}`)
	s.must(s.RenameRaw(ctx, table, "a", "z'"))
	s.must(s.RenameRaw(ctx, table, `b"`, ""))
	s.must(s.Fill(ctx, table, "", s.rows(table, "c _raw_values", row{nil, `{"c":"1"}`})))
	s.expect(all, `{"c":"1","z'":"y\u0000"}|{"c":"1"}|{"c":"1","z'":""}`)
	s.must(s.RenameRaw(ctx, table, "c", ""))
	s.expect("SELECT id FROM t1 WHERE _raw_values IS NULL", "2")
}

func TestMove(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	table := s.create(database.ByKey, "id", "id numeric", "v text")
	s.must(s.Insert(ctx, table, s.rows(table, "id v", row{"1", "a"}, row{"2", "b"}, row{"3", "c"}, row{"4.0", "d"})))
	s.must(s.Move(ctx, table, s.rows(table, "id id", row{"1", "2"}, row{"9", "3"}, row{"4.0", "4.00"}), 1, 1))
	s.expect("SELECT * FROM t1 ORDER BY id", "2,a|3,c|4.00,d")
}

func TestKeysThatAreHashed(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	table := s.create(database.ByKeyOrHash, "id", "id text", "v text")
	long := s.ask("SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n")
	isShort := s.KeyFits(s.rows(table, "id").Fields)
	longest := len(long)
	for !isShort(nil, s.values(long[:longest])) {
		longest--
	}
	s.must(s.Insert(ctx, table, s.rows(table, "id v", row{long[:longest], "a"}, row{"k", "b"})))
	s.must(s.Upsert(ctx, table, s.rows(table, "_key id v", row{"h1", long, "c"}, row{"h2", nil, "d"}), 1))
	s.must(s.Move(ctx, table, s.rows(table, "id _key id", row{"k", "h2", nil}), 1, 1))
	s.must(s.Move(ctx, table, s.rows(table, "_key id _key", row{"h1", "m", nil}), 1, 1))
	s.must(s.Delete(ctx, table, s.rows(table, "id", row{long[:longest]})))
	s.expect("SELECT id, v, encode(_key, 'escape') FROM t1 ORDER BY v", ",b,h2|m,c,")

	short := s.create(database.ByKey, "a b", "a bigint", "b character varying(255)")
	if s.KeyFits(s.rows(short, "a b").Fields) != nil {
		t.Error("a key that is always short has a test")
	}
}

func TestDeleteEqual(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.asAdmin("CREATE PUBLICATION everything FOR ALL TABLES")
	table := s.create(database.ByContent, "", "a text", "b text", database.RawColumn, database.DeletedColumn)
	x, nul := row{"x", nil, nil}, row{nil, nil, `{"a":"\u0000"}`}
	const names = "a b _raw_values"
	s.must(s.Insert(ctx, table, s.rows(table, names, x, x, x, x, row{nil, "x", nil}, row{"x", "", nil}, nul, row{nil, nil, nil})))
	for _, step := range []struct {
		rows  []row
		mark  bool
		found int
	}{{[]row{x, nul, x, {"X", nil, nil}}, false, 3}, {[]row{x}, true, 1}, {[]row{x, x}, true, 1}} {
		if found, err := s.DeleteEqual(ctx, table, s.rows(table, names, step.rows...), step.mark); found != step.found || err != nil {
			t.Errorf("%v: found %d: %v", step, found, err)
		}
	}
	s.expect("SELECT a, b, _deleted FROM t1 ORDER BY 1, 2", "x,,f|x,,t|x,,t|,x,f|,,f")
}

func TestShards(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	table := s.create(database.ByKey, "id", "id integer", "_shard text", "v text")
	const shard = `a'\`
	s.must(s.Insert(ctx, table, s.rows(table, "id _shard", row{1, shard}, row{2, "b"})))
	s.must(s.Fill(ctx, table, shard, s.rows(table, "v", row{"x"})))
	s.must(s.Delete(ctx, table, s.rows(table, "id _shard", row{1, "b"})))
	for _, c := range []struct {
		column, shard string
		want          bool
	}{{"", "", true}, {"", "c", false}, {"v", shard, true}, {"v", "b", false}} {
		if got, err := s.HasValues(ctx, table, c.column, c.shard); got != c.want || err != nil {
			t.Errorf("%v: %t, %v", c, got, err)
		}
	}
	s.must(s.Empty(ctx, table, shard))
	s.expect("SELECT * FROM t1", "2,b,")
}

// Each statement is planned while the statistics say that the table is empty.
func TestRowsAreFoundThroughTheIndex(t *testing.T) {
	const count, some = 40_000, 100
	s, ctx := newSite(t), t.Context()
	for _, c := range []struct {
		identity database.Identity
		key      string
	}{{database.ByKey, "b"}, {database.ByKey, "a b"}, {database.ByKey, "b a"}, {database.ByKeyOrHash, "a b"}, {database.ByContent, "a b"}} {
		table := s.create(c.identity, c.key, `a character varying(9) COLLATE "C"`, "b integer", "v integer")
		s.commit()
		s.asAdmin("VACUUM ANALYZE " + qualified(table.Name))
		n := len(strings.Fields(c.key))
		generate := func(names string, first, length int) database.Rows {
			rows := s.rows(table, names)
			rows.Count = length
			rows.At = func(i int) (values []change.Value) {
				for at, field := range rows.Fields {
					values = append(values, change.Value{Bytes: []byte("a"), Int: int64(first + i)})
					if field.Name == "b" && at >= n {
						values[at].Int += 2 * count
					}
				}
				return values
			}
			return rows
		}
		work := func() {
			if c.identity == database.ByContent {
				_, err := s.DeleteEqual(ctx, table, generate(c.key+" v", 0, some), false)
				s.must(err)
				return
			}
			s.must(s.Upsert(ctx, table, generate(c.key+" v", 0, some), n))
			s.must(s.Move(ctx, table, generate(c.key+" "+c.key, 1000, some), n, n))
			s.must(s.Delete(ctx, table, generate(c.key, 0, some)))
		}
		work()
		s.must(s.Insert(ctx, table, generate(c.key+" v", 0, count)))
		read := fmt.Sprintf(`SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
			WHERE oid = '%s'::regclass OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = '%[1]s'::regclass)`, table.Name)
		before := number(s.ask(read))
		work()
		if tuples := number(s.ask(read)) - before; tuples < some || tuples > 10*some {
			t.Errorf("%v: read %d rows", c, tuples)
		}
		s.expect("SELECT count(*) FROM "+qualified(table.Name), fmt.Sprint(count-some))
	}
}

func TestManyRowsWithOneThatNeedsText(t *testing.T) {
	const count = 3 * mostChunkRows
	s := newSite(t)
	table := s.create(database.ByKey, "id", "id integer", "v numeric")
	values := make([]change.Value, count)
	for i := range values {
		values[i].Bytes = []byte("1")
	}
	values[count/2] = s.values(raw("NaN"))[0]
	s.must(s.Insert(t.Context(), table, s.numbered(table, my(anyDecimal), 0, values)))
	s.must(s.Upsert(t.Context(), table, s.numbered(table, my(anyDecimal), 10, values), 1))
	s.expect("SELECT count(*), sum(id) FILTER (WHERE v = 'NaN') FROM t1", fmt.Sprint(count+10, ",", count/2+10))
}

func TestUsersTable(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.ask("CREATE TYPE public.mood AS ENUM ('sad')", "CREATE DOMAIN public.price AS numeric(4,1)",
		"CREATE TABLE public.audit (id integer)", "CREATE TABLE public.parent (id integer PRIMARY KEY)",
		`CREATE TABLE public.mine (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY REFERENCES parent DEFERRABLE,
			mood mood, price price, prices price[]) PARTITION BY HASH (id)`,
		"CREATE TABLE public.part PARTITION OF mine FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
		"CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (NEW.id); RETURN NEW; END'",
		"CREATE TRIGGER note AFTER INSERT OR UPDATE ON mine FOR EACH ROW EXECUTE FUNCTION note()")
	s.commit()
	table, parent := s.opened(inPublic("mine")), s.opened(inPublic("parent"))
	const want = "&{public.mine [{id integer } {mood mood } {price numeric(4,1) } {prices numeric(4,1)[] }] 1 [id] true false [public.parent]}"
	if got := fmt.Sprint(table); got != want || !parent.HasDependents {
		t.Errorf("got %s and %v", got, parent)
	}
	rows := s.rows(table, "id mood price prices", row{1, "sad", "1.5", list{"2.5"}})
	rows.Fields[1].From, rows.Fields[3].From = anyText, array(anyDecimal)
	s.must(s.Insert(ctx, table, rows))
	s.must(s.Upsert(ctx, table, rows, 1))
	s.must(s.Insert(ctx, parent, s.rows(parent, "id", row{1})))
	table = s.altered(table, database.Alteration{Add: []database.Column{{Name: database.RawColumn}}})
	s.commit()
	s.expect("SELECT *, (SELECT count(*) FROM audit) FROM mine", "1,sad,1.5,{2.5},,2")

	rows = s.rows(table, "id mood", row{2, "secret"})
	rows.Fields[1].From = anyText
	err := s.Insert(ctx, table, rows)
	if text := fmt.Sprint(err); !strings.Contains(text, "public.mine: column mood") || strings.Contains(text, "secret") {
		t.Errorf("a label that the enum lacks gives %v", err)
	}
	if err := s.Commit(ctx); err == nil {
		t.Error("a transaction that has failed is committed")
	}
}
