package test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

func (r *randomTable) randomType() columnType {
	if r.server.Kind.IsPostgres() {
		return postgresType(r.rng)
	}
	return pick(r.rng, mysqlInteger, mysqlDecimal, mysqlFloat, mysqlBit, mysqlTemporal, mysqlTemporal,
		mysqlText, mysqlText, mysqlBytes, mysqlLabels, mysqlJSON, mysqlJSON)(r.rng)
}

// write lets the server cut and adjust values as it likes, since it is the judge of what it stored.
func (r *randomTable) write(statement string) {
	if isMySQL(r.server.Kind) {
		statement = "SET sql_mode = 'ALLOW_INVALID_DATES'; " + statement
	}
	r.exec(statement)
}

// varyLogging picks settings that must not change any record.
func (r *randomTable) varyLogging() (restore func()) {
	settings := map[string]string{"binlog_row_metadata": pick(r.rng, "MINIMAL", "FULL", "DEFAULT")}
	switch r.server.Kind {
	case testenv.MySQL57, testenv.Postgres, testenv.Postgres14:
		return func() {}
	case testenv.MariaDB:
		settings["log_bin_compress"] = pick(r.rng, "ON", "OFF")
	default:
		settings["binlog_transaction_compression"] = pick(r.rng, "ON", "OFF")
	}
	for name, value := range settings {
		r.exec("SET GLOBAL " + name + " = " + value)
	}
	return func() {
		for name := range settings {
			r.exec("SET GLOBAL " + name + " = DEFAULT")
		}
	}
}

func mysqlString(text string) string { return fmt.Sprintf("_utf8mb4 x'%x'", text) }

func mysqlInteger(rng *rand.Rand) columnType {
	return columnType{
		declaration: pick(rng, "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "INTEGER(4)", "BIGINT", "INT8") + pick(rng, "", " SIGNED", " UNSIGNED", " ZEROFILL"),
		literal:     func() string { return pick(rng, "", "-") + fmt.Sprint(rng.Uint64()>>rng.IntN(64)) },
		query:       "CAST(%s AS DECIMAL(30))", judge: verbatim,
	}
}

func mysqlDecimal(rng *rand.Rand) columnType {
	precision := 1 + rng.IntN(65)
	scale := rng.IntN(min(precision, 30) + 1)
	return columnType{
		declaration: fmt.Sprintf("%s(%d,%d)%s", pick(rng, "DECIMAL", "NUMERIC"), precision, scale, pick(rng, "", "", " ZEROFILL")),
		literal: func() string {
			return "'" + pick(rng, "0", "-0") + randomDigits(rng, rng.IntN(precision-scale+1)) + "." + randomDigits(rng, scale) + "'"
		},
		query: fmt.Sprintf("CAST(%%s AS DECIMAL(65,%d))", scale), judge: verbatim,
	}
}

func mysqlFloat(rng *rand.Rand) columnType {
	c := columnType{declaration: pick(rng, "DOUBLE", "DOUBLE PRECISION", "REAL", "FLOAT(30)"), query: "%s * 1e0", judge: verbatim, floatBits: 64}
	if rng.IntN(2) == 0 {
		c.declaration, c.floatBits = pick(rng, "FLOAT", "FLOAT(10)", "FLOAT(12,3)"), 32
	}
	c.literal = func() string {
		return fmt.Sprintf("%.17e", rng.NormFloat64()*math.Pow(10, float64(rng.IntN(c.floatBits)-c.floatBits/2)))
	}
	return c
}

func mysqlBit(rng *rand.Rand) columnType {
	bits := pick(rng, 1, 64, 1+rng.IntN(64))
	c := columnType{declaration: fmt.Sprintf("BIT(%d)", bits), query: "CAST(%s AS UNSIGNED)", judge: verbatim}
	if c.literal = func() string { return fmt.Sprint(rng.Uint64() >> (64 - bits)) }; bits == 1 {
		c.query = "IF(%s IS NULL, NULL, IF(%s, 'true', 'false'))"
	}
	return c
}

func mysqlTemporal(rng *rand.Rand) columnType {
	name := pick(rng, "DATE", "DATETIME", "TIMESTAMP", "TIME", "YEAR")
	c := columnType{declaration: fmt.Sprintf("%s(%d) NULL", name, rng.IntN(7)), query: "CAST(%s AS CHAR)"}
	c.literal = func() string {
		year := pick(rng, 0, 1, 9999, rng.IntN(10000), 1970+rng.IntN(68), 1970+rng.IntN(68))
		return fmt.Sprintf("'%04d-%02d-%02d %02d:%02d:%02d.%s'", year, rng.IntN(13), rng.IntN(32), rng.IntN(24), rng.IntN(60), rng.IntN(60), randomDigits(rng, 6))
	}
	c.judge = func(text string) (string, string) {
		day, err := time.Parse(time.DateOnly, text[:10])
		if err != nil || day.Year() == 0 {
			return "null", text
		}
		if name == "TIMESTAMP" {
			local, _ := time.Parse(time.DateTime, text[:19])
			text = local.Add(-8*time.Hour).Format(time.DateTime) + text[19:] + "Z"
		}
		return quoted(strings.Replace(text, " ", "T", 1))
	}
	switch name {
	case "DATE":
		c.declaration = name
	case "YEAR":
		c = columnType{declaration: name, query: "%s + 0", judge: verbatim, literal: func() string { return fmt.Sprint(1895 + rng.IntN(270)) }}
	case "TIME":
		c.judge, c.literal = quoted, func() string {
			return fmt.Sprintf("'%s%d:%02d:%02d.%s'", pick(rng, "", "-"), pick(rng, 0, rng.IntN(839)), pick(rng, 0, 59), pick(rng, 0, rng.IntN(60)), randomDigits(rng, 6))
		}
	}
	return c
}

func mysqlCharset(rng *rand.Rand) string {
	return pick(rng, "", "", " COLLATE utf8mb4_bin", " CHARSET utf8", " CHARACTER SET latin1", " COLLATE gbk_bin",
		" CHARACTER SET sjis", " CHARACTER SET utf16", " CHARACTER SET ucs2", " CHARACTER SET koi8r")
}

func mysqlText(rng *rand.Rand) columnType {
	length := pick(rng, 1, 20, 64, 100)
	return columnType{
		declaration: pick(rng, fmt.Sprintf("CHAR(%d)", length), fmt.Sprintf("VARCHAR(%d)", length), "TEXT", "MEDIUMTEXT", "LONGTEXT") + mysqlCharset(rng),
		literal:     func() string { return mysqlString(randomText(rng, length)) },
		query:       "CONVERT(%s USING utf8mb4)", judge: quoted,
	}
}

func mysqlBytes(rng *rand.Rand) columnType {
	length := pick(rng, 1, 16, 255)
	return columnType{
		declaration: pick(rng, fmt.Sprintf("BINARY(%d)", length), fmt.Sprintf("VARBINARY(%d)", length+1), "TINYBLOB", "BLOB", "TEXT CHARACTER SET binary"),
		literal:     func() string { return fmt.Sprintf("x'%x'", randomBytes(rng, length)) },
		query:       "%s", judge: func(text string) (string, string) { return quoted(base64.StdEncoding.EncodeToString([]byte(text))) },
	}
}

func mysqlLabels(rng *rand.Rand) columnType {
	isSet, count := rng.IntN(2) == 0, pick(rng, 1, 9, 64)
	if !isSet {
		count = pick(rng, 3, 300)
	}
	var labels []string
	for i := range count {
		labels = append(labels, fmt.Sprintf("'%s%d%s'", pick(rng, "a", "é", `it''s`, `\\`, ` "`, ")"), i, pick(rng, "", " ")))
	}
	c := columnType{
		declaration: "(" + strings.Join(labels, ",") + ")" + pick(rng, "", " CHARACTER SET latin1", " CHARSET utf8"),
		query:       "CONVERT(%s USING utf8mb4)", judge: quoted, literal: func() string { return fmt.Sprint(rng.IntN(count + 1)) },
	}
	if !isSet {
		c.declaration = "ENUM" + c.declaration
		return c
	}
	c.declaration, c.literal = "SET"+c.declaration, func() string { return fmt.Sprint(rng.Uint64() >> (64 - count)) }
	c.judge = func(text string) (string, string) {
		out, _ := json.Marshal(strings.FieldsFunc(text, func(r rune) bool { return r == ',' }))
		return string(out), ""
	}
	return c
}

func judgeJSON(text string) (spelled, raw string) {
	if text == "null" {
		return text, text
	}
	return text, ""
}

func mysqlJSON(rng *rand.Rand) columnType {
	return columnType{declaration: "JSON", query: "%s", judge: judgeJSON, literal: func() string { return mysqlString(randomJSON(rng, 3)) }}
}

// TestEveryCharacterSet stores every character that a set can hold.
func TestEveryCharacterSet(t *testing.T) {
	t.Parallel()
	var all []rune
	for r := rune(1); r < 0x11000; r++ {
		// The last is what servers give for a character that they cannot convert.
		if (r < 0xd800 || r > 0xdfff) && r != 0xfffd {
			all = append(all, r)
		}
	}
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		var columns, values, queries []string
		sets := d.rows("SELECT character_set_name FROM information_schema.character_sets WHERE character_set_name != 'binary'")
		for _, set := range sets {
			columns, values = append(columns, fmt.Sprintf("c_%[1]s LONGTEXT CHARACTER SET %[1]s", *set[0])), append(values, "CONVERT(@all USING "+*set[0]+")")
			queries = append(queries, "CONVERT(c_"+*set[0]+" USING utf8mb4)")
		}
		insert := "SET sql_mode = '', @all = " + mysqlString(string(all)) + "; INSERT INTO t VALUES (" + strings.Join(values, ", ") + ")"
		d.exec("CREATE TABLE t (" + strings.Join(columns, ", ") + "); " + insert)
		records := d.catchUp().records()
		d.exec(insert)
		if records = append(records, d.catchUp().records()...); len(records) != 2 {
			t.Fatalf("got %d records", len(records))
		}
		for i, want := range d.rows("SELECT " + strings.Join(queries, ", ") + " FROM t LIMIT 1")[0] {
			for _, r := range records {
				if fault := (columnType{declaration: *sets[i][0], judge: quoted}).check(r, "c_"+*sets[i][0], want); fault != "" {
					t.Error(fault)
				}
			}
		}
	})
}

// TestRandomDDL alters a table while plainrow is stopped, and drops it, so that only the history can tell its layouts.
func TestRandomDDL(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		for round := range *rounds / 2 {
			table, create := newRandomTable(newDatabase(t, server), random(uint64(round)), 4)
			table.exec(create)
			table.catchUp().expect()
			history, checks := []string{create}, []func(record){}
			for id := range 6 {
				history = append(history, table.randomAlter())
				table.write("DELETE FROM t; " + history[len(history)-1])
				table.insert(id)
				checks = append(checks, table.expectation(id))
			}
			table.exec("DROP TABLE t")
			done := table.catchUp()
			created := slices.DeleteFunc(parseRecords(t, done.stdout), func(r record) bool { return r.text("op") != "c" })
			for i := 0; i < len(checks) && len(created) == len(checks); i++ {
				checks[i](created[i])
			}
			if t.Failed() || len(created) != len(checks) {
				t.Fatalf("round %d of seed %d: %s\n%s", round, *seed, done.stderr, strings.Join(history, ";\n"))
			}
		}
	})
}

func (r *randomTable) randomAlter() string {
	rng, untouched := r.rng, slices.Clone(r.names)
	rng.Shuffle(len(untouched), func(i, j int) { untouched[i], untouched[j] = untouched[j], untouched[i] })
	anchor, untouched := untouched[0], untouched[1:]
	var clauses []string
	for range 1 + rng.IntN(3) {
		place := pick(rng, "", " FIRST", " AFTER id", " AFTER "+anchor)
		if len(untouched) == 0 || rng.IntN(3) == 0 {
			name, definition := r.newColumn()
			r.names, clauses = append(r.names, name), append(clauses, pick(rng, "ADD ", "ADD COLUMN ")+definition+place)
			continue
		}
		old := untouched[0]
		untouched = untouched[1:]
		switch at := slices.Index(r.names, old); rng.IntN(3) {
		case 0:
			r.names, clauses = slices.Delete(r.names, at, at+1), append(clauses, "DROP `"+strings.ToUpper(old)+"`")
		case 1:
			r.columns[old] = r.randomType()
			clauses = append(clauses, "MODIFY "+old+" "+r.columns[old].declaration+place)
		default:
			name, definition := r.newColumn()
			r.names[at], clauses = name, append(clauses, "CHANGE COLUMN "+old+" "+definition+place)
		}
	}
	option := pick(rng, "", "", "", ", DEFAULT CHARSET = latin1", ", COLLATE utf8mb4_bin", ", ADD INDEX (id)", ", COMMENT 'drop c1' ENGINE = InnoDB")
	return "ALTER TABLE t " + strings.Join(clauses, ", ") + option
}

// TestPartialJSON edits documents in the ways that the server logs as edits.
func TestPartialJSON(t *testing.T) {
	t.Parallel()
	logsEdits := func(k testenv.Kind) bool { return isMySQL(k) && k != testenv.MariaDB && k != testenv.MySQL57 }
	paths := []string{"$.a", "$.b", "$.b[0]", "$.b[1].c", "$.b[last]", "$.b[last-1]", "$.b[9]", "$.a[0]", `$."k \\"é"`, "$.new", "$.o.p", "$.o.zz", "$.o[0].p", "$.o[1]"}
	eachServer(t, logsEdits, func(t *testing.T, server *testenv.Server) {
		d, rng := newDatabase(t, server), random(0)
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, untouched JSON, j JSON)")
		d.catchUp().expect()
		var script strings.Builder
		for id := range 10 * *rounds {
			edit := "j"
			for range 1 + rng.IntN(3) {
				if function := pick(rng, "SET", "SET", "REPLACE", "REMOVE"); function == "REMOVE" {
					edit = fmt.Sprintf("JSON_REMOVE(%s, '%s')", edit, pick(rng, paths...))
				} else {
					edit = fmt.Sprintf("JSON_%s(%s, '%s', %s)", function, edit, pick(rng, paths...), pick(rng, "7", "'x'", "1.50", "JSON_ARRAY(1)"))
				}
			}
			fmt.Fprintf(&script, `INSERT INTO t VALUES (%d, '[]', JSON_OBJECT('a', 1, 'b', JSON_ARRAY(1, JSON_OBJECT('c', 2), 3), 'k "é', 4,
				'o', JSON_OBJECT('p', 5), 'pad', REPEAT('x', 300))); UPDATE t SET j = %s WHERE id = %[1]d;`, id, edit)
		}
		d.exec("SET binlog_row_value_options = 'PARTIAL_JSON'; " + script.String())
		last := map[string]record{}
		for _, r := range d.catchUp().records() {
			last[r.field("id")] = r
		}
		for _, row := range d.rows("SELECT id, j FROM t") {
			if fault := mysqlJSON(rng).check(last[*row[0]], "j", row[1]); fault != "" {
				t.Errorf("row %s: %s", *row[0], strings.ReplaceAll(fault, "xxx", ""))
			}
		}
	})
}
