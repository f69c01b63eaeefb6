package ddl

import (
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/kafka"
)

// Flink's JSON parser gives NULL for a field that a record lacks, so it cannot see that a column was renamed.
// A column counts as renamed in a record whose table lacked it and had one that the statements do not know.
// That leaves alone a column that was only added or only dropped. On Kafka a header tells the table's columns.
// Files have none, so their lines are read a second time, as text.

// The names that these checks add.
const (
	linesSuffix        = "$lines"
	headers, layout    = "`$headers`", "`$columns`"
	hasUnknown, inFile = "`$unknown`", "`$file`"
)

const filePath = inFile + " STRING METADATA FROM 'file.path' VIRTUAL"

// layoutColumns declares what the checks need of each record. Where it has no header, both are NULL.
func (t *flinkTable) layoutColumns() []string {
	var codes []string
	for _, c := range t.Columns {
		codes = append(codes, kafka.ColumnCode(c.Name))
	}
	text := fmt.Sprintf("DECODE(%s['%s'], 'UTF-8')", headers, kafka.ColumnsHeader)
	return []string{
		headers + " MAP<STRING, BYTES> METADATA FROM 'headers' VIRTUAL",
		layout + " AS " + text,
		fmt.Sprintf("%s AS REGEXP(%s, '(?!%s),')", hasUnknown, text, strings.Join(codes, "|")),
	}
}

// unlessRenamed fails on a NULL that may stand for a value under another name.
func (r reading) unlessRenamed(value string) string {
	isKnown := fmt.Sprintf("%s IS NOT NULL OR %s IS NULL OR POSITION('%s' IN %[2]s) > 0 OR NOT %[4]s",
		r.field, layout, r.code, hasUnknown)
	message := r.column + " may have been renamed: a record lacks it and has an unknown column"
	return checked(value, isKnown, failure(message, r.op))
}

// mark is the column's kafka.ColumnMark in the record. It is empty if there is none, and NULL with no header.
func (r reading) mark() string {
	return fmt.Sprintf("REGEXP_EXTRACT(%s, '%s([^,]?)', 1)", layout, r.code)
}

// unlessRetyped fails if a record's mark shows that its value would be misread. A value shows all else by itself.
func (t *flinkTable) unlessRetyped(value string, of change.Type, r reading) string {
	item := of
	if of.Kind == change.Array {
		item = *of.Element
	}
	mark := kafka.ColumnMark(of, t.System)
	var fits string
	switch {
	case item.Kind == change.Float32:
		fits = fmt.Sprintf("%s <> '%s'", r.mark(), kafka.DoubleMark)
	case t.Format == "flat" || mark == "" || mark == kafka.DoubleMark:
		return value
	case of.Kind == change.DateTime, of.Kind == change.Time:
		fits = fmt.Sprintf("%s BETWEEN '3' AND '%s'", r.mark(), mark) // inUnits converts the coarser ones
	default:
		fits = fmt.Sprintf("%s = '%s'", r.mark(), mark)
	}
	return checked(value, fmt.Sprintf("%s IS NULL OR %s IS NULL OR %s", r.field, layout, fits),
		failure(r.column+" has another type than in these statements", r.op))
}

// inUnits converts a count of time, which is in a coarser unit in records from before its column was widened.
func (r reading) inUnits(digits int, convert func(digits int) string) string {
	if digits == 3 {
		return convert(digits)
	}
	text := "CASE"
	for coarser := 3; coarser < digits; coarser += 3 {
		text += fmt.Sprintf(" WHEN %s = '%d' THEN %s", r.mark(), coarser, convert(coarser))
	}
	return text + " ELSE " + convert(digits) + " END"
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
	names := "ARRAY[" + strings.Join(columns, ", ") + "]"
	member := func(name string) string { return quoteString(`$["` + pathEscapes.Replace(name) + `"]`) }
	// Flink cannot make an array of the keys directly.
	keys := "JSON_QUERY(JSON_QUERY(line, '$.keys()'), '$' RETURNING ARRAY<STRING>)"
	missing := "JSON_QUERY(line, " + member(t.Layout.Missing) + " RETURNING ARRAY<STRING>)"
	unknown := fmt.Sprintf("ARRAY_EXCEPT(ARRAY_EXCEPT(%s, %s), ARRAY[%s])", keys, names, strings.Join(others, ", "))
	lacking := fmt.Sprintf("ARRAY_EXCEPT(ARRAY_EXCEPT(%s, %s), COALESCE(%s, ARRAY['']))", names, keys, missing)
	return fmt.Sprintf("SELECT DISTINCT %s FROM %s\n  WHERE COALESCE(JSON_VALUE(line, %s), '') <> 't' AND (\n"+
		"    COALESCE(CARDINALITY(%s), 0) = 0\n    OR CARDINALITY(%s) = 0\n    OR %s)",
		inFile, quote(t.As+linesSuffix), member(t.field("op")), unknown, lacking,
		failure("a column of "+t.String()+" may have been renamed: a record lacks one and has an unknown one", "line"))
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
