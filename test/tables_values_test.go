package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

// TestTableValues sends each line of types.txt through snapshot, insert, update and delete. A table with no key
// must also find each value again.
func TestTableValues(t *testing.T) {
	t.Parallel()
	eachPair(t, func(t *testing.T, source, destination *testenv.Server) {
		m := newMirror(newDatabase(t, source), destination)
		m.playValues()
		if differences := m.typeDifferences(keepsType); differences != nil {
			t.Error(strings.Join(differences, "\n"))
		}
	})
}

func (f *follower) playValues() valueTables {
	cases, _, _ := valueCases(f.source)
	tables := spreadValueCases(cases)
	f.execLoosely(tables.create(f.source.server.Kind) + tables.insert(1, 2))
	f.catchUp().expect()
	f.expectValues(tables, "5")

	f.execLoosely(tables.insert(3, 4) + tables.update(5) + tables.each("DELETE FROM %s WHERE id IN (2, 4);"))
	f.catchUp().expect()
	f.expectValues(tables, "")
	return tables
}

func (f *follower) execLoosely(statements string) {
	if isMySQL(f.source.server.Kind) {
		statements = "SET sql_mode = 'ALLOW_INVALID_DATES';" + statements
	}
	f.source.exec(statements)
}

// valueTables has the cases in the columns v0, v1, ... of each table, since making a table for each takes long.
type valueTables map[string][][]string

func spreadValueCases(cases [][]string) valueTables {
	const columns = 25
	tables := valueTables{}
	for some := range slices.Chunk(cases, columns) {
		number := len(tables) / 2
		tables[fmt.Sprint("keyed", number)], tables[fmt.Sprint("keyless", number)] = some, some
	}
	return tables
}

func (v valueTables) each(format string) string {
	var statements strings.Builder
	for name := range v {
		fmt.Fprintf(&statements, format, name)
	}
	return statements.String()
}

// list joins a text for each column of a table. The format gets the column's number, its type and its value.
func (v valueTables) list(name, format string) string {
	var items []string
	for i, parts := range v[name] {
		items = append(items, fmt.Sprintf(format, i, parts[0], parts[1]))
	}
	return strings.Join(items, ", ")
}

func (v valueTables) create(kind testenv.Kind) string {
	var statements strings.Builder
	for name := range v {
		key, identity := " PRIMARY KEY", ""
		if strings.HasPrefix(name, "keyless") {
			key, identity = "", fullIdentity(kind, name)
		}
		fmt.Fprintf(&statements, "CREATE TABLE %s (id INT%s, %s)%s;", name, key, v.list(name, "v%[1]d %[2]s"), identity)
		fmt.Fprintf(&statements, "INSERT INTO %s (id) VALUES (5);", name)
	}
	return statements.String()
}

func (v valueTables) insert(ids ...int) string {
	var statements strings.Builder
	for name := range v {
		for _, id := range ids {
			fmt.Fprintf(&statements, "INSERT INTO %s VALUES (%d, %s);", name, id, v.list(name, "%[3]s"))
		}
	}
	return statements.String()
}

// update gives a blank row its values.
func (v valueTables) update(id int) string {
	var statements strings.Builder
	for name := range v {
		fmt.Fprintf(&statements, "UPDATE %s SET %s WHERE id = %d;", name, v.list(name, "v%[1]d = %[3]s"), id)
	}
	return statements.String()
}

// expectValues requires the source's rows, and the cases' values in all but the one that waits for its update.
func (f *follower) expectValues(tables valueTables, blankID string) {
	source := openTableReader(f.source, "public")
	defer source.close()
	f.destination.eachReader(nil, func(reader string, target tableSet) {
		f.t.Run(reader, func(t *testing.T) { compareValues(t, source, target, tables, blankID) })
	})
}

func compareValues(t *testing.T, source, target tableSet, tables valueTables, blankID string) {
	originals, copies := source.tables(), target.tables()
	for name, cases := range tables {
		wantRows, err := source.read(originals[name])
		must(t, err)
		gotRows, err := readCopy(target, copies[name])
		must(t, err)
		ids := originals[name].columns[:1]
		if !maps.Equal(countRows(gotRows, ids), countRows(wantRows, ids)) {
			t.Fatalf("%s has the rows %v, want %v", name, countRows(gotRows, ids), countRows(wantRows, ids))
		}
		original := wantRows[slices.IndexFunc(wantRows, func(row textRow) bool { return row["id"] == "1" })]
		for _, row := range gotRows {
			if row["id"] == blankID {
				continue
			}
			for i, parts := range cases {
				column := originals[name].columns[i+1]
				if !holdsCase(column, row, original, parts) {
					t.Errorf("%s, row %s: %s %s is %.100q in %s", name, row["id"], parts[0], parts[1], row[column.name], copies[name].column(column.name).declaration)
				}
			}
		}
	}
}

// holdsCase takes the source's own spelling of a value, or that of the flat record.
func holdsCase(column servedColumn, row, original textRow, parts []string) bool {
	got, hasValue := row[column.name]
	want, isWanted := original[column.name]
	if !hasValue || !isWanted {
		return hasValue == isWanted
	}
	if got == want {
		return true
	}
	if len(parts) > 3 {
		return got == parts[3]
	}
	var text string
	if json.Unmarshal([]byte(parts[2]), &text) != nil || column.base == "json" {
		text = parts[2]
	}
	var documents []string
	if column.declaration == "jsonb[]" && json.Unmarshal([]byte(got), &documents) == nil {
		got = "[" + strings.Join(documents, ",") + "]" // a lake has a list of texts
	}
	if strings.HasPrefix(parts[2], "{") || strings.HasPrefix(parts[2], "[") && column.base != "set" {
		column.base = "json"
	}
	if base, isRenamed := map[string]string{"money": "numeric", "price": "numeric", "moment": "timestamp"}[column.base]; isRenamed {
		column.base = base
	}
	return column.meaning(got) == column.meaning(text)
}

// TestTableValuesFromOracle has each value come from the snapshot, an insert and an update.
func TestTableValuesFromOracle(t *testing.T) {
	source := anyOracle(t, simulator.Settings{}, `t\d+`)
	declarations := slices.Sorted(maps.Keys(oracleTypes))
	eachValue := func(visit func(table string, id int, literal, spelled string)) {
		for i, declaration := range declarations {
			for id, pair := range slices.Collect(slices.Chunk(oracleTypes[declaration], 2)) {
				visit(fmt.Sprint("T", i), id, pair[0], pair[1])
			}
		}
	}
	for i, declaration := range declarations {
		source.create(fmt.Sprint("t", i), "id NUMBER(9) PRIMARY KEY, v "+declaration)
	}
	eachValue(func(table string, id int, literal, _ string) {
		source.exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, id, literal))
	})

	var targets []*database
	var flags []string
	for name := range strings.SplitSeq(*serverList, ",") {
		target := newTarget(t, servers.Borrow(t, testenv.Kind(name)))
		targets, flags = append(targets, target), append(flags, "--to", target.url())
	}
	source.run(append(flags, "--until", "caught-up")...).expect()
	eachValue(func(table string, id int, literal, _ string) {
		source.exec(fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, 100+id, literal),
			fmt.Sprintf("INSERT INTO %s VALUES (%d, NULL)", table, 200+id), fmt.Sprintf("UPDATE %s SET v = %s WHERE id = %d", table, literal, 200+id),
			fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, 300+id, literal), fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, 300+id))
	})
	source.run(append(flags, "--until", "caught-up")...).expect()

	owner := "SELECT table_schema FROM information_schema.tables WHERE table_name = 'T0'"
	for _, target := range targets {
		reader := openTableReader(target, *target.rows(owner)[0][0])
		if target.server.Kind.IsPostgres() {
			_, err := reader.db.Exec("SET intervalstyle = iso_8601")
			must(t, err)
		}
		tables := reader.tables()
		for i, declaration := range declarations {
			rows, err := reader.readCopy(tables[fmt.Sprint("T", i)])
			must(t, err)
			columns := []servedColumn{{name: "ID", base: "int"}, {name: "V", base: baseOfOracleType(declaration)}}
			got, want := countRows(rows, columns), countRows(oracleRows(t, declaration), columns)
			if extra, lacking := surplusRows(got, want), surplusRows(want, got); extra != nil || lacking != nil {
				t.Errorf("%s in %s has\n%s\nwant\n%s", declaration, target.server.Kind, extra, lacking)
			}
		}
		reader.close()
	}
}

// oracleRows has each value of a type three times.
func oracleRows(t *testing.T, declaration string) (rows []textRow) {
	for id, pair := range slices.Collect(slices.Chunk(oracleTypes[declaration], 2)) {
		text := strings.TrimPrefix(pair[1], "raw:")
		if strings.HasPrefix(text, `"`) {
			must(t, json.Unmarshal([]byte(text), &text))
		}
		for first := 0; first < 300; first += 100 {
			row := textRow{"ID": fmt.Sprint(first + id), "V": text}
			if pair[1] == "null" {
				delete(row, "V")
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func baseOfOracleType(declaration string) string {
	for base, pattern := range map[string]string{
		"numeric": "^(NUMBER|INTEGER|FLOAT)", "real": "^BINARY_FLOAT", "double": "^BINARY_DOUBLE", "timestamp": "^(DATE|TIMESTAMP)",
	} {
		if regexp.MustCompile(pattern).MatchString(declaration) {
			return base
		}
	}
	return "text"
}
