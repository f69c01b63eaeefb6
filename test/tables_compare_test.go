package test

import (
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/testenv"
)

// This file judges a destination's tables with the SELECT of both servers, and with none of plainrow's own readers.

const rawColumn = "_raw_values"

// isExtraColumn is true for those that a copy may add: plainrow's own, and those that the tests add as its user.
var isExtraColumn = regexp.MustCompile(`^(_raw_values|_key|_row|_row_number|user_\w+)$`).MatchString

// tableSet is the tables of a namespace, as one reader sees them.
type tableSet interface {
	tables() map[string]servedTable
	read(table servedTable) ([]textRow, error)
}

// tableReader is one session that reads the tables of a namespace.
type tableReader struct {
	*database
	namespace string
	db        *sql.DB
}

func openTableReader(d *database, namespace string) *tableReader {
	db, err := d.server.Open(d.name)
	must(d.t, err)
	db.SetMaxOpenConns(1)
	settings := "SET time_zone = '+00:00', sql_mode = ''"
	if d.server.Kind.IsPostgres() {
		settings = "SET timezone = 'UTC'; SET datestyle = 'ISO'; SET bytea_output = 'hex'; SET search_path = \"" + namespace + "\", public"
	}
	_, err = db.ExecContext(d.t.Context(), settings)
	must(d.t, err)
	return &tableReader{d, namespace, db}
}

func (r *tableReader) close() { must(r.t, r.db.Close()) }

func quoteName(kind testenv.Kind, name string) string {
	mark := "`"
	if kind.IsPostgres() {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// tables leaves out plainrow's state.
func (r *tableReader) tables() map[string]servedTable {
	query := servedTablesQuery(r.server.Kind, r.namespace)
	// Names that differ only in letter case must not be mixed.
	query = strings.Replace(query, "ORDER BY table_name", "ORDER BY CAST(table_name AS BINARY)", 1)
	rows, err := testenv.Rows(r.db, query)
	must(r.t, err)
	tables := map[string]servedTable{}
	for _, table := range parseServedTables(rows) {
		if !strings.HasPrefix(table.name, "_plainrow") {
			tables[table.name] = table
		}
	}
	return tables
}

func (c servedColumn) isBinary() bool {
	return c.base == "bytea" || strings.HasSuffix(c.base, "binary") || strings.HasSuffix(c.base, "blob")
}

func (r *tableReader) selection(column servedColumn) string {
	name := quoteName(r.server.Kind, column.name)
	if r.server.Kind.IsPostgres() {
		switch column.base {
		case "bytea":
			return name
		case "array":
			return "to_jsonb(" + name + ")::text"
		case "bit":
			return name + "::text"
		}
		// A cast to text would take the spaces from the end of a CHAR.
		return "CASE WHEN num_nonnulls(" + name + ") = 1 THEN concat(" + name + ") END"
	}
	switch column.base {
	case "float", "double":
		return name + " + 0e0"
	case "bit", "year":
		return name + " + 0"
	}
	return name
}

// textRow has a row's values that are not NULL. Bytes are in base64.
type textRow map[string]string

func (r *tableReader) read(table servedTable) (all []textRow, err error) {
	var selections []string
	for _, column := range table.columns {
		selections = append(selections, r.selection(column))
	}
	rows, err := testenv.Rows(r.db, "SELECT "+strings.Join(selections, ", ")+" FROM "+quoteName(r.server.Kind, table.name))
	for _, answers := range rows {
		all = append(all, table.textRow(answers))
	}
	return all, err
}

// textRow takes a server's answer for each column, with nil for NULL.
func (t servedTable) textRow(answers []*string) textRow {
	row := textRow{}
	for i, column := range t.columns {
		switch answer := answers[i]; {
		case answer == nil:
		case column.isBinary():
			row[column.name] = base64.StdEncoding.EncodeToString([]byte(*answer))
		case !utf8.ValidString(*answer):
			row[column.name] = hex.EncodeToString([]byte(*answer))
		default:
			row[column.name] = *answer
		}
	}
	return row
}

func (r *tableReader) readCopy(table servedTable) ([]textRow, error) { return readCopy(r, table) }

// readCopy puts each raw value in its column.
func readCopy(r tableSet, table servedTable) ([]textRow, error) {
	rows, err := r.read(table)
	for _, row := range rows {
		document, hasRaw := row[rawColumn]
		if !hasRaw {
			continue
		}
		var raw map[string]string
		if err := json.Unmarshal([]byte(document), &raw); err != nil || len(raw) == 0 {
			return nil, fmt.Errorf("%s has %s in the row %.300q", table.name, rawColumn, row)
		}
		for name, text := range raw {
			if _, hasValue := row[name]; hasValue || table.column(name) == nil {
				return nil, fmt.Errorf("%s has %s, which is no column that is NULL: %.200q", rawColumn, name, row)
			}
			row[name] = text
		}
	}
	return rows, err
}

func (t servedTable) column(name string) *servedColumn {
	i := slices.IndexFunc(t.columns, func(c servedColumn) bool { return c.name == name })
	if i < 0 {
		return nil
	}
	return &t.columns[i]
}

var endOfMoment = regexp.MustCompile(`(\.0*|(\.\d*[1-9])0*)?(Z|\+00)?$`)

// meaning gives one text to all the ways in which servers spell a value of a source's column.
func (c servedColumn) meaning(text string) string {
	switch c.base {
	case "boolean", "bit":
		if digit, isTruth := map[string]string{"t": "1", "true": "1", "f": "0", "false": "0"}[text]; isTruth {
			return digit
		}
		return exactNumber(text)
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "decimal", "numeric", "year":
		return exactNumber(text)
	case "float", "real", "double":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return text
		}
		if c.base != "double" {
			number = float64(float32(number))
		}
		return fmt.Sprint(number)
	case "time", "datetime", "timestamp":
		return endOfMoment.ReplaceAllString(strings.Replace(text, "T", " ", 1), "$2")
	case "json", "jsonb", "array":
		return c.normal(text)
	case "set":
		var labels []string
		if strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &labels) == nil {
			return strings.Join(labels, ",")
		}
	}
	return text
}

func exactNumber(text string) string {
	number, isNumber := new(big.Rat).SetString(strings.TrimLeft(text, "0"))
	if strings.Trim(text, "0.") == "" && text != "" {
		return "0"
	}
	if !isNumber {
		return text
	}
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

// countRows counts the equal rows, by the source's columns.
func countRows(rows []textRow, columns []servedColumn) map[string]int {
	counts := map[string]int{}
	for _, row := range rows {
		var text strings.Builder
		for _, column := range columns {
			value, hasValue := row[column.name]
			if !hasValue {
				fmt.Fprintf(&text, " %s=NULL", column.name)
				continue
			}
			value = column.meaning(value)
			if len(value) > 100 {
				value = fmt.Sprintf("%.20s... %d bytes %.8x", value, len(value), sha256.Sum256([]byte(value)))
			}
			fmt.Fprintf(&text, " %s=%q", column.name, value)
		}
		counts[text.String()]++
	}
	return counts
}

// differences compares some tables. With none it compares all, and those that only the copy has must be empty.
func (f *follower) differences(names ...string) (differences []string) {
	source := openTableReader(f.source, "public")
	defer source.close()
	f.destination.eachReader(names, func(reader string, target tableSet) {
		for _, difference := range compareTables(source, target, names) {
			differences = append(differences, reader+": "+difference)
		}
	})
	return differences
}

func compareTables(source, target tableSet, names []string) (differences []string) {
	originals, copies := source.tables(), target.tables()
	restoreNames(copies, originals)
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(originals))
		for name, table := range copies {
			if _, exists := originals[name]; exists || strings.HasPrefix(name, "user_") {
				continue
			}
			if rows, err := target.read(table); err != nil || len(rows) > 0 {
				differences = append(differences, fmt.Sprintf("%s is only in the copy, with %d rows (%v)", name, len(rows), err))
			}
		}
	}
	for _, name := range names {
		if err := compareTable(source, target, originals[name], copies[name]); err != nil {
			differences = append(differences, name+": "+err.Error())
		}
	}
	return differences
}

// restoreNames finds the tables whose names a lake cannot hold, by the hash at the end of their names there.
func restoreNames(copies, originals map[string]servedTable) {
	for name := range originals {
		ending := fmt.Sprintf("_x%.6x", sha256.Sum256([]byte(name)))
		for place, table := range copies {
			if strings.HasSuffix(place, ending) {
				delete(copies, place)
				copies[name] = table
			}
		}
	}
}

func compareTable(source, target tableSet, original, copied servedTable) error {
	if copied.name == "" {
		return errors.New("the copy lacks the table")
	}
	for _, column := range original.columns {
		if copied.column(column.name) == nil {
			return fmt.Errorf("the copy lacks the column %s", column.name)
		}
	}
	for _, column := range copied.columns {
		if original.column(column.name) == nil && !isExtraColumn(column.name) {
			return fmt.Errorf("only the copy has the column %s", column.name)
		}
	}
	wantRows, err := source.read(original)
	if err != nil {
		return err
	}
	gotRows, err := readCopy(target, copied)
	if err != nil {
		return err
	}
	got, want := countRows(gotRows, original.columns), countRows(wantRows, original.columns)
	if extra, lacking := surplusRows(got, want), surplusRows(want, got); extra != nil || lacking != nil {
		return fmt.Errorf("%d rows, want %d. Only in the copy:\n%s\nonly in the source:\n%s", len(gotRows), len(wantRows), extra, lacking)
	}
	return nil
}

var (
	// A destination lacks the types that the source's users have made, and MySQL cannot show or declare some labels.
	hasNoCounterpart = regexp.MustCompile(`^(mood|humour|pair|price|grid|moment|hstore)\b|^(enum|set)\((''|.*'\?'|.*,x')`).MatchString
	// These change neither a value nor the range of a type.
	decoration = regexp.MustCompile(`(int)\(\d+\)| zerofill| /\*.*\*/`)
	// longerText is for MySQL, where text can take more bytes in the destination's character set.
	longerText = map[string]string{"tinytext": "text", "text": "mediumtext", "mediumtext": "longtext"}
)

func keepsType(kind testenv.Kind, original, copied string) bool {
	want, got := decoration.ReplaceAllString(original, "$1"), decoration.ReplaceAllString(copied, "$1")
	return got == want || isMySQL(kind) && got == longerText[want] || hasNoCounterpart(want)
}

// typeDifferences lists the columns that have lost their types between two servers of one kind.
func (m *mirror) typeDifferences(keeps func(kind testenv.Kind, original, copied string) bool) (differences []string) {
	if m.source.server.Kind != m.target.server.Kind {
		return nil
	}
	source, target := openTableReader(m.source, "public"), openTableReader(m.target, m.namespace)
	defer source.close()
	defer target.close()
	copies := target.tables()
	for name, original := range source.tables() {
		for _, want := range original.columns {
			got := copies[name].column(want.name)
			if got != nil && !keeps(m.source.server.Kind, want.declaration, got.declaration) {
				differences = append(differences, fmt.Sprintf("%s.%s is %s, want %s", name, want.name, got.declaration, want.declaration))
			}
		}
	}
	slices.Sort(differences)
	return differences
}
