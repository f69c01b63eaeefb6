package consumerddl

import (
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format"
)

// Flink's JSON parser gives NULL for a field that a record lacks, so it cannot see that a column was renamed.
// A column counts as renamed in a record whose table lacked it and had one that the statements do not know.
// That leaves alone a column that was only added or only dropped. On Kafka a header tells the table's columns.
// Files have none, so their lines are read a second time, as text.
//
// A record is checked once, not once for each column: Flink's time to compile a query grows with its size squared.

// The names that these checks add.
const (
	linesSuffix             = "$lines"
	headers, layout, inFile = "`$headers`", "`$columns`", "`$file`"
)

const filePath = inFile + " STRING METADATA FROM 'file.path' VIRTUAL"

// layoutColumns declares the header of a record on Kafka.
var layoutColumns = []string{
	headers + " MAP<STRING, BYTES> METADATA FROM 'headers' VIRTUAL",
	fmt.Sprintf("%s AS DECODE(%s['%s'], 'UTF-8')", layout, headers, kafka.ColumnsHeader),
}

// layoutFits is a condition that fails on a record whose header shows that a needed column would be misread.
func (t *flinkTable) layoutFits() string {
	var known, needed, retyped []string
	for i, c := range t.Columns {
		code := kafka.ColumnCode(c.Name)
		known = append(known, code)
		if t.needed != nil && !t.needed[i] {
			continue
		}
		needed = append(needed, code)
		if marks := t.wrongMarks(c.Type); marks != "" {
			retyped = append(retyped, code+marks)
		}
	}
	hasNoUnknown := fmt.Sprintf("NOT REGEXP(%s, '(?!%s),')", layout, strings.Join(known, "|"))
	hasAllNeeded := fmt.Sprintf("REGEXP(%s, '^(?=.*%s)')", layout, strings.Join(needed, ")(?=.*"))
	fits := fmt.Sprintf("(%s\n  OR %s\n  OR %s)", hasNoUnknown, hasAllNeeded, t.renamed(layout))
	if retyped != nil {
		message := "a column of " + t.String() + " has another type than in these statements: " +
			"a DOUBLE, or another unit of time"
		fits += fmt.Sprintf("\n  AND (NOT REGEXP(%s, '%s')\n  OR %s)",
			layout, strings.Join(retyped, "|"), failure(message, layout))
	}
	return layout + " IS NULL OR " + fits
}

func (t *flinkTable) renamed(text string) string {
	return failure("a column of "+t.String()+" may have been renamed: a record lacks one and has an unknown one", text)
}

// wrongMarks matches the marks under which a value of a type would be misread. A value shows all else by itself.
func (t *flinkTable) wrongMarks(of change.Type) string {
	if of.Kind == change.Array {
		of = *of.Element
	}
	switch mark := kafka.ColumnMark(of, t.System); {
	case of.Kind == change.Float32:
		return kafka.DoubleMark
	case t.Format != format.Debezium, mark == "", mark == kafka.DoubleMark:
		return ""
	default:
		return "(?!" + mark + ")"
	}
}

// linesTable declares a directory's records as text.
func (t *flinkTable) linesTable() string {
	options := spellOptions(append(t.connector(), [2]string{"format", "raw"}))
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s);\n",
		quote(t.As+linesSuffix), list([]string{"line STRING", filePath}), list(options))
}

// checkedFiles is a query for the files in which no column is renamed. The rows of a file wait for its answer.
// A file's records all have the same columns, but for a t record, which has none.
func (t *flinkTable) checkedFiles() string {
	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, quoteString(c.Name))
	}
	others := []string{quoteString(t.Layout.Raw), quoteString(t.Layout.Missing), quoteString(t.Layout.Reread)}
	for _, f := range t.Layout.Metadata {
		others = append(others, quoteString(f.Name))
	}
	if old := t.Layout.Old; old != nil {
		others = append(others, quoteString(old.Name), quoteString(old.Changed))
	}
	names := "ARRAY[" + strings.Join(columns, ", ") + "]"
	member := func(name string) string { return quoteString(`$["` + pathEscapes.Replace(name) + `"]`) }
	// Flink cannot make an array of the keys directly.
	keys := "JSON_QUERY(JSON_QUERY(line, '$.keys()'), '$' RETURNING ARRAY<STRING>)"
	missing := "JSON_QUERY(line, " + member(t.Layout.Missing) + " RETURNING ARRAY<STRING>)"
	unknown := fmt.Sprintf("ARRAY_EXCEPT(ARRAY_EXCEPT(%s, %s), ARRAY[%s])", keys, names, strings.Join(others, ", "))
	lacking := fmt.Sprintf("ARRAY_EXCEPT(ARRAY_EXCEPT(%s, %s), COALESCE(%s, ARRAY['']))", names, keys, missing)
	return fmt.Sprintf("SELECT DISTINCT %s FROM %s\n  WHERE COALESCE(JSON_VALUE(line, %s), '') <> 't' AND (\n"+
		"    COALESCE(CARDINALITY(%s), 0) = 0\n    OR CARDINALITY(%s) = 0\n    OR %s)",
		inFile, quote(t.As+linesSuffix), member(t.field("op")), unknown, lacking, t.renamed("line"))
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
