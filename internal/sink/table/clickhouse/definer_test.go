package clickhouse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// edges has values of each type, as the server spells them.
var edges = map[string][]string{
	"Bool":                 {"false", "true"},
	"Int8":                 {"-128", "127"},
	"UInt32":               {"0", "4294967295"},
	"Int64":                {"-9223372036854775808", "9223372036854775807"},
	"UInt64":               {"0", "18446744073709551615"},
	"Decimal(9, 2)":        {"-9999999.99", "0.01"},
	"Decimal(65, 30)":      {"-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "0.5"},
	"Float32":              {"-3.4028235e38", "0.5"},
	"Date32":               {"1900-01-01", "2299-12-31"},
	"DateTime64(6, 'UTC')": {"1900-01-01 00:00:00.000001", "2299-12-31 23:59:59.999999"},
	"DateTime64(9, 'UTC')": {"1969-12-31 23:59:59.000000001", "2262-01-01 00:00:00.999999999"},
	"UUID":                 {"00000000-0000-0000-0000-000000000001", "ffffffff-0000-4000-8000-0123456789ab"},
}

func TestAUnionKeepsEveryValue(t *testing.T) {
	s := newSite(t)
	for have, values := range edges {
		columns, alteration := []string{"id Int64"}, database.Alteration{}
		var tests []string
		for want := range edges {
			name := fmt.Sprint("c", len(columns))
			columns = append(columns, name+" "+have)
			alteration.Change = append(alteration.Change, database.Column{Name: name, Type: s.Union(have, want)})
			tests = append(tests, fmt.Sprintf("toString(CAST(%s, %s))", name, literal(have)))
		}
		s.db.Query("DROP VIEW IF EXISTS t")
		s.create("t", "id", columns...)
		var want []string
		for id, value := range values {
			cells := strings.Repeat(fmt.Sprintf(", CAST(%s, %s)", literal(value), literal(have)), len(edges))
			s.db.Query(fmt.Sprintf("INSERT INTO _plainrow_rows_t SETTINGS precise_float_parsing = 1 SELECT %d%s, 1, 0", id, cells))
			want = append(want, fmt.Sprint(id, strings.Repeat(","+value, len(edges))))
		}
		s.alter("t", alteration)
		s.expect("SELECT id, "+strings.Join(tests, ", ")+" FROM t SETTINGS precise_float_parsing = 1", strings.Join(want, "|"))
	}
}

func TestAColumnNarrowsOnlyIfNoValueChanges(t *testing.T) {
	s := newSite(t)
	// want is empty where the value must stand in the way.
	cases := []struct{ from, value, to, want string }{
		{"Int64", "127", "Int8", "127"},
		{"Int64", "128", "Int8", ""},
		{"Int64", "-1", "UInt64", ""},
		{"Int64", "2", "Bool", ""},
		{"Int8", "1", "Bool", "true"},
		{"Decimal(20, 4)", "12.5", "Decimal(3, 1)", "12.5"},
		{"Decimal(20, 4)", "12.55", "Decimal(3, 1)", ""},
		{"Decimal(20, 4)", "123.5", "Decimal(3, 1)", ""},
		{"Decimal(20, 4)", "100", "Int8", "100"},
		{"Float64", "0.5", "Float32", "0.5"},
		{"Float64", "0.1", "Float32", ""},
		{"String", "0.1", "Float64", "0.1"},
		{"String", "9007199254740993", "Float64", ""},
		{"String", "12.50", "Decimal(5, 2)", "12.5"},
		{"String", "007", "Int64", ""},
		{"String", "", "Int64", ""},
		{"String", "2024-02-29", "Date32", "2024-02-29"},
		{"String", "2023-02-29", "Date32", ""},
		{"String", "0000-00-00", "Date32", ""},
		{"String", "2024-01-02T03:04:05.120Z", "DateTime64(3, 'UTC')", "2024-01-02 03:04:05.120"},
		{"String", "9999-01-01T00:00:00", "DateTime64(9, 'UTC')", ""},
		{"DateTime64(6, 'UTC')", "2024-01-02 00:00:00", "Date32", "2024-01-02"},
		{"DateTime64(6, 'UTC')", "2024-01-02 00:00:01", "Date32", ""},
		{"DateTime64(6, 'UTC')", "2024-01-02 00:00:00.000001", "DateTime64(3, 'UTC')", ""},
		{"String", "FFFFFFFF-0000-4000-8000-0123456789AB", "UUID", ""},
	}
	columns, values := []string{"id Int64"}, "1"
	for n, c := range cases {
		columns = append(columns, fmt.Sprintf("c%d %s", n, c.from))
		values += ", " + literal(c.value)
	}
	table := s.create("t", "id", columns...)
	s.db.Query("INSERT INTO _plainrow_rows_t SETTINGS precise_float_parsing = 1 SELECT " + values + ", 1, 0")

	var alteration database.Alteration
	var narrowed, want []string
	for n, c := range cases {
		name := fmt.Sprint("c", n)
		converts, err := s.Converts(t.Context(), table, name, c.to)
		s.must(err)
		if converts != (c.want != "") {
			t.Errorf("%s %q to %s: Converts gives %t", c.from, c.value, c.to, converts)
		}
		if c.want != "" {
			alteration.Change = append(alteration.Change, database.Column{Name: name, Type: c.to})
			narrowed, want = append(narrowed, name), append(want, c.want)
		}
	}
	s.alter("t", alteration)
	s.expect("SELECT "+quoteAll(narrowed)+" FROM t", strings.Join(want, ","))
}

func TestNamesWithDotsAreOrdinary(t *testing.T) {
	s := newSite(t)
	s.create("t", "id", "id Int64", "a Int64", "x.y Int64", "p.q Int64")
	s.add("t", "id a x.y p.q", row{1, 2, 3, 4})
	s.commit()
	s.alter("t", database.Alteration{Rename: []database.Rename{{From: "a", To: "b.c.d"}, {From: "x.y", To: "x"}}})
	s.alter("t", database.Alteration{Add: columnsOf("p Int64", "b.c Int64")})
	s.add("t", "id p b.c", row{2, 5, 6})
	s.commit()
	s.expect("SELECT * FROM t FORMAT TSVWithNames", "1,2,3,4,-,-|2,-,-,-,5,6|id,b.c.d,x,p.q,p,b.c")
	s.alter("t", database.Alteration{Drop: []string{"p", "b.c"}})
	s.expect("SELECT * FROM t", "1,2,3,4|2,-,-,-")
}

func TestANewKeyKeepsWhatTheUserHasAdded(t *testing.T) {
	s := newSite(t)
	s.create("t", "id", "id Int64", "a Int64")
	s.db.Query(`ALTER TABLE _plainrow_rows_t ADD COLUMN twice Nullable(Int64) MATERIALIZED 2 * id,
		ADD COLUMN note String DEFAULT 'none' CODEC(ZSTD(3)), ADD INDEX mine note TYPE set(9)`)
	s.db.Query("ALTER TABLE _plainrow_rows_t MODIFY SETTING merge_max_block_size = 4321")
	s.add("t", "id a", row{1, 7}, row{2, 7})
	s.commit()
	for columns, want := range map[string]bool{"a": false, "a id": true} {
		isUnique, err := s.IsUnique(t.Context(), s.opened("t"), strings.Fields(columns))
		s.must(err)
		if isUnique != want {
			t.Errorf("IsUnique gives %t for %s", isUnique, columns)
		}
	}
	for _, rekey := range []database.Rekey{{Identity: database.ByContent}, {Identity: database.ByKey, Key: []string{"a", "id"}}} {
		s.alter("t", database.Alteration{Rekey: &rekey})
		s.expect("SELECT * FROM t", "1,7,2,none|2,7,4,none")
	}
	statement := s.ask("SHOW CREATE TABLE _plainrow_rows_t")
	for _, part := range []string{"ZSTD(3)", "INDEX mine", "merge_max_block_size = 4321", "ORDER BY (a, id)"} {
		if !strings.Contains(statement, part) {
			t.Errorf("%s is not in %s", part, statement)
		}
	}
}

func TestAUsersIndexThatIsInTheWayIsNamed(t *testing.T) {
	s := newSite(t)
	s.create("indexed", "id", "id Int64", "a Int64", "b Int64")
	s.db.Query("ALTER TABLE _plainrow_rows_indexed ADD INDEX mine a TYPE minmax")
	s.alter("indexed", database.Alteration{Drop: []string{"b"}})
	err := s.Alter(t.Context(), s.opened("indexed"), database.Alteration{Drop: []string{"a"}})
	if err == nil || !strings.Contains(err.Error(), "of your own in _plainrow_rows_indexed") {
		t.Errorf("got %v", err)
	}
}
