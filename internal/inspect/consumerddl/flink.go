package consumerddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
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
	case o.Format != format.Flat && o.Format != format.Debezium:
		return fmt.Errorf("the statements for Flink read the formats flat and debezium, not %s", o.Format)
	case o.Decimals == decimal.AsPrecise:
		return errors.New("decimals in base64 cannot be read by Flink; use --decimals number or string")
	case o.Format != format.Flat && o.Kafka == nil:
		return errors.New("in files, only the flat format tells the order of changes; use --format flat, or write to Kafka")
	}
	return nil
}

func (o Output) flinkTable(table Table) (t *flinkTable, err error) {
	if t = (&flinkTable{Table: table, Output: o}); o.Format == format.Flat {
		err = t.readFlat()
	} else {
		t.readDebezium()
	}
	if o.Kafka != nil {
		t.physical = append(t.physical, partition+" INT METADATA FROM 'partition' VIRTUAL", offset+" BIGINT METADATA FROM 'offset' VIRTUAL")
		t.physical = append(t.physical, layoutColumns...)
		t.metadata = append(t.metadata, partition, offset)
	} else {
		t.physical = append(t.physical, filePath)
		t.metadata = append(t.metadata, inFile)
	}
	return t, err
}

const rawType, namesType = "MAP<STRING, STRING>", "ARRAY<STRING>"

func (t *flinkTable) readFlat() error {
	t.op, t.order, t.missing = quote(t.field("op")), quote(t.field("source_seq")), quote(t.Layout.Missing)
	for _, c := range t.Columns {
		column := t.flatColumn(c.Type, t.reading(c.Name, quote(c.Name), quote(t.Layout.Raw), t.op))
		t.columns, t.physical = append(t.columns, column), append(t.physical, quote(c.Name)+" "+column.physical)
	}
	for _, f := range t.Layout.Metadata {
		physical, value := plainType(f.Type), quote(f.Name)
		if f.Role == "source_seq" {
			// Flink reads the numbers inside nested JSON as doubles, unless the record has a DECIMAL.
			physical, value = "DECIMAL(19, 0)", cast(value, "BIGINT")
		}
		t.physical, t.metadata = append(t.physical, quote(f.Name)+" "+physical), append(t.metadata, aliased(value, f.Name))
	}
	t.physical = append(t.physical, quote(t.Layout.Raw)+" "+rawType, t.missing+" "+namesType)
	t.metadata = append(t.metadata, quote(t.Layout.Raw), t.missing)
	return t.requireOrder()
}

func (t *flinkTable) readDebezium() {
	path := ""
	if t.IncludeSchema {
		path = "payload."
	}
	var row []string
	for _, c := range t.Columns {
		field := fmt.Sprintf("CASE WHEN %sop = 'd' THEN %[1]s`before`.%[2]s ELSE %[1]s`after`.%[2]s END", path, quote(c.Name))
		column := t.debeziumColumn(c.Type, t.reading(c.Name, field, path+fields.RawValues, path+"op"))
		t.columns, row = append(t.columns, column), append(row, quote(c.Name)+" "+column.physical)
	}
	rowType := "ROW<" + strings.Join(row, ", ") + ">"
	t.physical = []string{
		"`before` " + rowType, "`after` " + rowType, "`source` ROW<ts_ms BIGINT>", "op STRING", "ts_ms BIGINT",
		fields.RawValues + " " + rawType, fields.MissingColumns + " " + namesType,
	}
	if t.IncludeSchema {
		t.physical = []string{"payload ROW<" + strings.Join(t.physical, ", ") + ">"}
	}
	named := func(value, name string) string {
		for slices.Contains(t.names(), quote(name)) {
			name = "__" + name
		}
		t.metadata = append(t.metadata, path+value+" AS "+quote(name))
		return quote(name)
	}
	t.op, t.order = named("op", "op"), offset
	named("ts_ms", "ts_ms")
	named("`source`.ts_ms", "source_ts_ms")
	named(fields.RawValues, fields.RawValues)
	t.missing = named(fields.MissingColumns, fields.MissingColumns)
}

func (t *flinkTable) names() (all []string) {
	for _, c := range t.Columns {
		all = append(all, quote(c.Name))
	}
	return all
}

// connector is the options that say where the records are.
func (t *flinkTable) connector() [][2]string {
	if t.Kafka == nil {
		return [][2]string{{"connector", "filesystem"}, {"path", t.Place}, {"source.monitor-interval", "10s"}}
	}
	return append([][2]string{
		{"connector", "kafka"}, {"topic", t.Place}, {"properties.bootstrap.servers", strings.Join(t.Kafka.Brokers, ",")},
		{"properties.isolation.level", "read_committed"}, {"scan.startup.mode", "earliest-offset"},
	}, t.security()...)
}

func (t *flinkTable) options() []string {
	format := [][2]string{{"format", "json"}, {"json.timestamp-format.standard", "ISO-8601"}}
	return spellOptions(append(t.connector(), format...))
}

func spellOptions(options [][2]string) (lines []string) {
	for _, option := range options {
		lines = append(lines, quoteString(option[0])+" = "+quoteString(option[1]))
	}
	return lines
}

func (t *flinkTable) security() [][2]string {
	encrypted, mechanism := t.Kafka.Security()
	protocol, module := "PLAINTEXT", "scram.Scram"
	if encrypted {
		protocol = "SSL"
	}
	if mechanism == "PLAIN" {
		module = "plain.Plain"
	}
	switch {
	case mechanism != "":
		login := fmt.Sprintf(`org.apache.kafka.common.security.%sLoginModule required username="FILL IN" password="FILL IN";`, module)
		return [][2]string{{"properties.security.protocol", "SASL_" + protocol}, {"properties.sasl.mechanism", mechanism}, {"properties.sasl.jaas.config", login}}
	case encrypted:
		return [][2]string{{"properties.security.protocol", protocol}}
	}
	return nil
}

// statements ends with a view that has these columns of the changes.
func (t *flinkTable) statements(selected []string) string {
	text := comment(t.String())
	var values []string
	for i, c := range t.columns {
		if values = append(values, aliased(c.value, t.Columns[i].Name)); c.note != "" {
			text += comment(t.Columns[i].Name + " " + c.note)
		}
	}
	if values = append(values, t.metadata...); t.watermark != nil {
		values, selected = append(values, eventTime), append(selected, eventTime)
	}
	records := quote(t.As + recordsSuffix)
	from := records
	if t.Kafka == nil {
		text += t.linesTable()
	} else {
		from += "\nWHERE " + t.layoutFits()
	}
	return text + fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s);\n", records, list(slices.Concat(t.physical, t.watermark)), list(t.options())) +
		fmt.Sprintf("CREATE VIEW %s AS SELECT%sFROM %s;\n", quote(t.As+changesSuffix), list(values), from) +
		fmt.Sprintf("CREATE VIEW %s AS\n%s;\n", quote(t.As), t.rows(strings.Join(selected, ", ")))
}

// rows takes each key's last change. Without a key, a delete takes away one equal row.
func (t *flinkTable) rows(selected string) string {
	changes := quote(t.As + changesSuffix)
	// A t record is in every partition, and voids what precedes it there.
	later := fmt.Sprintf("t.%s = 't' AND t.%s > c.%[2]s", t.op, t.order)
	if t.Kafka != nil {
		later += fmt.Sprintf(" AND t.%s = c.%[1]s", partition)
	}
	isRow, isCurrent := t.op+" <> 't'", fmt.Sprintf("\n  AND NOT EXISTS (SELECT 1 FROM %s AS t WHERE %s)", changes, later)
	if t.watermark != nil {
		isRow, isCurrent = "("+isRow+" OR "+failure(t.String()+" was truncated, which a table with a watermark cannot follow", t.op)+")", ""
	}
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
	return fmt.Sprintf("SELECT %s FROM (\n  SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC) AS %s FROM %s\n"+
		"  WHERE %s AND (%s IS NULL OR %s = 'd' OR %s)\n) AS c%[11]s WHERE %[4]s = 1 AND %[8]s <> 'd'%[10]s",
		selected, strings.Join(key, ", "), t.order, rank, changes, isRow, t.missing, t.op, lacks, isCurrent, join)
}

// failure is a condition that ends the job with a message. It uses some text of the row, so that Flink cannot evaluate it before one reaches it.
func failure(message, text string) string {
	return cast(quoteString("plainrow: "+message)+" || LEFT("+text+", 0)", "BOOLEAN")
}

func cast(value, to string) string { return "CAST(" + value + " AS " + to + ")" }

// checked is a value that needs a condition to hold.
func checked(value, condition, otherwise string) string {
	return "CASE WHEN " + condition + " OR " + otherwise + " THEN " + value + " END"
}

var typeName = expr.TypeName
