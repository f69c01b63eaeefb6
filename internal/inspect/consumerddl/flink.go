package consumerddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
)

// The names that the statements add. The dollar keeps them from those of users.
const (
	recordsSuffix, changesSuffix = "$records", "$changes"
	partition, offset, rank      = "`$partition`", "`$offset`", "`$rank`"
	eventTime                    = "`$time`"
)

// flinkTable is a Table on its way into three statements: the records as they are written, the changes
// with their types, and the present rows. Flink's own changelog formats would miss raw values and truncations.
type flinkTable struct {
	Table
	Output
	columns []flinkColumn
	// physical declares the records' fields, and metadata selects those that are not columns.
	physical, metadata []string
	// These are names in the view of the changes.
	op, order, missing string
	// watermark holds two entries of the CREATE TABLE if the rows have an event time.
	watermark []string
	// needed holds the places of the columns that a job uses. It is nil if all are.
	needed map[int]bool
}

// Flink returns the statements for one table.
func (o Output) Flink(table Table) (string, error) {
	t, err := o.flinkTable(table)
	if err != nil {
		return "", err
	}
	return t.statements(t.names()), nil
}

// CheckForFlink fails on an output that Flink cannot read exactly.
func (o Output) CheckForFlink() error {
	switch {
	case o.Format != format.Flat && o.Format.IsFlatRecord():
		return fmt.Errorf("the statements for Flink read the formats flat, debezium and canal, not %s", o.Format)
	case o.Decimals == decimal.AsPrecise && o.Format != format.Canal:
		return errors.New("decimals in base64 cannot be read by Flink; use --decimals number or string")
	case o.Format != format.Flat && o.Kafka == nil:
		return errors.New("in files, only the flat format tells the order of changes; " +
			"use --format flat, or write to Kafka")
	}
	return nil
}

func (o Output) flinkTable(table Table) (*flinkTable, error) {
	t := &flinkTable{Table: table, Output: o}
	switch o.Format {
	case format.Debezium:
		t.readDebezium()
	case format.Canal:
		t.readCanal()
	default:
		if err := t.requireOrder(); err != nil {
			return nil, err
		}
		t.readFlat()
	}
	if o.Kafka != nil {
		t.physical = append(t.physical,
			partition+" INT METADATA FROM 'partition' VIRTUAL",
			offset+" BIGINT METADATA FROM 'offset' VIRTUAL")
		t.physical = append(t.physical, layoutColumns...)
		t.metadata = append(t.metadata, partition, offset)
	} else {
		t.physical = append(t.physical, filePath)
		t.metadata = append(t.metadata, inFile)
	}
	return t, nil
}

const rawType, namesType = "MAP<STRING, STRING>", "ARRAY<STRING>"

func (t *flinkTable) readFlat() {
	t.op = quote(t.field("op"))
	t.order = quote(t.field("source_seq"))
	t.missing = quote(t.Layout.Missing)
	var row []string
	for _, c := range t.Columns {
		column := t.flatColumn(c.Type, t.reading(c.Name, quote(c.Name), quote(t.Layout.Raw), t.op))
		t.columns = append(t.columns, column)
		row = append(row, quote(c.Name)+" "+column.physical)
	}
	t.physical = slices.Clone(row)
	for _, f := range t.Layout.Metadata {
		physical, value := plainType(f.Type), quote(f.Name)
		if f.Role == "source_seq" {
			// Flink reads the numbers inside nested JSON as doubles, unless the record has a DECIMAL.
			physical, value = "DECIMAL(19, 0)", cast(value, "BIGINT")
		}
		t.physical = append(t.physical, quote(f.Name)+" "+physical)
		t.metadata = append(t.metadata, aliased(value, f.Name))
	}
	notes := []string{quote(t.Layout.Raw) + " " + rawType, t.missing + " " + namesType}
	if old := t.Layout.Old; old != nil { // the view of the changes lacks these, since Flink keeps its rows as state
		rowType := "ROW<" + strings.Join(slices.Concat(row, notes), ", ") + ">"
		t.physical = append(t.physical, quote(old.Name)+" "+rowType, quote(old.Changed)+" "+namesType)
	}
	t.physical = append(t.physical, notes...)
	t.metadata = append(t.metadata, quote(t.Layout.Raw), t.missing)
}

func (t *flinkTable) readDebezium() {
	path := ""
	if t.IncludeSchema {
		path = "payload."
	}
	var row []string
	for _, c := range t.Columns {
		field := fmt.Sprintf("CASE WHEN %sop = 'd' THEN %[1]s`before`.%[2]s ELSE %[1]s`after`.%[2]s END",
			path, quote(c.Name))
		column := t.debeziumColumn(c.Type, t.reading(c.Name, field, path+fields.RawValues, path+"op"))
		t.columns = append(t.columns, column)
		row = append(row, quote(c.Name)+" "+column.physical)
	}
	rowType := "ROW<" + strings.Join(row, ", ") + ">"
	t.physical = []string{
		"`before` " + rowType, "`after` " + rowType, "`source` ROW<ts_ms BIGINT>", "op STRING", "ts_ms BIGINT",
		fields.RawValues + " " + rawType, fields.MissingColumns + " " + namesType,
	}
	if t.IncludeSchema {
		t.physical = []string{"payload ROW<" + strings.Join(t.physical, ", ") + ">"}
	}
	t.selectEnvelope(path, path+"op", path+"ts_ms", path+"`source`.ts_ms")
}

// selectEnvelope gives the view of the changes the metadata of another tool's events, whose members are at a path.
func (t *flinkTable) selectEnvelope(path, op, handled, committed string) {
	named := func(value, name string) string {
		for slices.Contains(t.names(), quote(name)) {
			name = "__" + name
		}
		t.metadata = append(t.metadata, value+" AS "+quote(name))
		return quote(name)
	}
	t.order = offset
	t.op = named(op, "op")
	named(handled, "ts_ms")
	named(committed, "source_ts_ms")
	named(path+fields.RawValues, fields.RawValues)
	t.missing = named(path+fields.MissingColumns, fields.MissingColumns)
}

func (t *flinkTable) names() (all []string) {
	for _, c := range t.Columns {
		all = append(all, quote(c.Name))
	}
	return all
}

// statements ends with a view that has these columns of the changes.
func (t *flinkTable) statements(selected []string) string {
	text := comment(t.String())
	var values []string
	for i, c := range t.columns {
		values = append(values, aliased(c.value, t.Columns[i].Name))
		if c.note != "" {
			text += comment(t.Columns[i].Name + " " + c.note)
		}
	}
	values = append(values, t.metadata...)
	if t.watermark != nil {
		values = append(values, eventTime)
		selected = append(selected, eventTime)
	}
	records := quote(t.As + recordsSuffix)
	from := records
	if t.Kafka == nil {
		text += t.linesTable()
	} else {
		from += "\nWHERE " + t.layoutFits()
	}
	declarations := slices.Concat(t.physical, t.watermark)
	return text + fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s);\n", records, list(declarations), list(t.options())) +
		fmt.Sprintf("CREATE VIEW %s AS SELECT%sFROM %s;\n", quote(t.As+changesSuffix), list(values), from) +
		fmt.Sprintf("CREATE VIEW %s AS\n%s;\n", quote(t.As), t.rows(strings.Join(selected, ", ")))
}

// rows takes each key's last change. Without a key, a delete takes away one equal row.
func (t *flinkTable) rows(selected string) string {
	changes := quote(t.As + changesSuffix)
	isRow, isCurrent := t.truncateConditions(changes)
	// The join is on the last changes, so that Flink need not keep every record.
	join := ""
	if t.Kafka == nil {
		join = fmt.Sprintf(" JOIN (\n  %s\n) AS f ON f.%s = c.%[2]s", t.checkedFiles(), inFile)
	}
	lacks := failure("a record of "+t.String()+" lacks columns; have the database log whole rows", t.op)
	if len(t.Key) == 0 {
		part := fmt.Sprintf("SELECT %s FROM %s AS c%s WHERE %s AND (%s IS NULL OR %s)%s AND %s",
			selected, changes, join, isRow, t.missing, lacks, isCurrent, t.op)
		return part + " <> 'd'\nEXCEPT ALL\n" + part + " = 'd'"
	}
	var key []string
	for _, i := range t.Key {
		key = append(key, quote(t.Columns[i].Name))
	}
	ranked := fmt.Sprintf("SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC) AS %s FROM %s",
		strings.Join(key, ", "), t.order, rank, changes)
	isWhole := fmt.Sprintf("%s IS NULL OR %s = 'd' OR %s", t.missing, t.op, lacks)
	return fmt.Sprintf("SELECT %s FROM (\n  %s\n  WHERE %s AND (%s)\n) AS c%s WHERE %s = 1 AND %s <> 'd'%s",
		selected, ranked, isRow, isWhole, join, rank, t.op, isCurrent)
}

// truncateConditions leave out t records, and what they void. The second is empty or begins with AND.
func (t *flinkTable) truncateConditions(changes string) (isRow, isCurrent string) {
	isRow = t.op + " <> 't'"
	if t.watermark != nil {
		truncated := failure(t.String()+" was truncated, which a table with a watermark cannot follow", t.op)
		return "(" + isRow + " OR " + truncated + ")", ""
	}
	// A t record is in every partition, and voids what precedes it there.
	later := fmt.Sprintf("t.%s = 't' AND t.%s > c.%[2]s", t.op, t.order)
	if t.Kafka != nil {
		later += fmt.Sprintf(" AND t.%s = c.%[1]s", partition)
	}
	if format.IsShard(t.Table.Table) {
		// One with no shard is from before the table was merged.
		later += fmt.Sprintf(" AND COALESCE(t.%s, c.%[1]s) = c.%[1]s", quote(change.ShardColumn))
	}
	return isRow, fmt.Sprintf("\n  AND NOT EXISTS (SELECT 1 FROM %s AS t WHERE %s)", changes, later)
}
