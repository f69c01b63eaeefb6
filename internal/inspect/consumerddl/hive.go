package consumerddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/avro"
	"github.com/plainrow/plainrow/internal/format/fields"
)

// CheckForHive fails on an output that Hive cannot read exactly.
func (o Output) CheckForHive() error {
	switch {
	case o.Format != format.Flat && o.Format != format.Avro && o.Format != format.Parquet:
		return fmt.Errorf("the statements for Hive read the formats avro, parquet and flat, not %s", o.Format)
	case o.Format == format.Flat && o.Decimals == decimal.AsPrecise:
		return errors.New("decimals in base64 cannot be read by Hive; use --decimals string")
	}
	return nil
}

// Hive returns the statements for one table, whose rows are the records.
func (o Output) Hive(t Table) (string, error) {
	if o.Format == format.Avro {
		return hiveAvro(t), nil
	}
	if o.Format == format.Parquet {
		return o.hiveParquet(t)
	}
	var columns, members []string
	for _, c := range t.Columns {
		kind, fix := o.hiveType(c.Type)
		if fix != "" {
			return "", fmt.Errorf("column %s of %s would lose digits, "+
				"since Hive reads the numbers in JSON as doubles; use %s", c.Name, t.Table, fix)
		}
		members = append(members, quote(c.Name)+":"+kind)
		if c.Comment != "" {
			kind += " COMMENT " + hiveString(c.Comment)
		}
		columns = append(columns, quote(c.Name)+" "+kind)
	}
	for _, f := range t.Layout.Metadata {
		kind, _ := o.hiveType(f.Type) // metadata has no fractions
		columns = append(columns, quote(f.Name)+" "+kind)
	}
	columns = append(columns, t.hiveLastFields(members)...)
	return comment(t.String()) + fmt.Sprintf(hiveJSONTable, quote(t.As), list(columns), hiveLocation(t)), nil
}

// lastNames lists the fields that follow the metadata.
func (t Table) lastNames() (names []string) {
	if old := t.Layout.Old; old != nil {
		names = []string{old.Name, old.Changed}
	}
	return append(names, t.Layout.Raw, t.Layout.Missing, t.Layout.Reread)
}

// hiveLastFields declares them. It takes the columns as members of a struct.
func (t Table) hiveLastFields(members []string) (declared []string) {
	notes := func(between string) []string {
		return []string{
			quote(t.Layout.Raw) + between + rawType,
			quote(t.Layout.Missing) + between + namesType,
			quote(t.Layout.Reread) + between + namesType,
		}
	}
	if old := t.Layout.Old; old != nil {
		row := "STRUCT<" + strings.Join(slices.Concat(members, notes(":")), ", ") + ">"
		declared = []string{quote(old.Name) + " " + row, quote(old.Changed) + " " + namesType}
	}
	return append(declared, notes(" ")...)
}

const hiveJSONTable = `CREATE EXTERNAL TABLE %s (%s)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.JsonSerDe'
WITH SERDEPROPERTIES ('timestamp.formats' = 'iso8601')
STORED AS TEXTFILE LOCATION %s;
`

const hiveAvroTable = `CREATE EXTERNAL TABLE %s STORED AS AVRO LOCATION %s
TBLPROPERTIES ('avro.schema.literal' = %s);
`

// doubleDigits is the most that any decimal keeps on its way through a double.
const doubleDigits = 15

// hiveType returns the flags to use instead if no type will do.
func (o Output) hiveType(t change.Type) (name, fix string) {
	exceedsDouble := t.Precision == 0 || t.Precision > doubleDigits && t.Scale > 0
	switch {
	case t.Kind == change.Array:
		name, fix = o.hiveType(*t.Element)
		return "ARRAY<" + name + ">", fix
	case t.Kind == change.JSON:
		return "STRING", "--format avro"
	case t.Kind == change.Decimal && o.Decimals == decimal.AsDouble:
		return "DOUBLE", ""
	case t.Kind == change.Decimal && o.Decimals == decimal.AsNumber && exceedsDouble:
		return "", "--decimals string or --format avro"
	case t.Kind == change.Binary && o.HexBinary:
		return "STRING", ""
	case t.Kind == change.Binary:
		return "BINARY", ""
	case t.Kind == change.DateTime, t.Kind == change.Instant:
		return "TIMESTAMP", ""
	}
	return plainType(t), ""
}

// hiveAvro adds a view if there are timestamps, which Hive takes for plain numbers when they count microseconds.
func hiveAvro(t Table) string {
	var values []string
	name := t.As
	for _, c := range t.Columns {
		value := quote(fields.Identifier(c.Name))
		if avro.CountsMicros(c.Type) {
			value = fmt.Sprintf(hiveTimestamp, value)
			name = t.As + "_avro"
		}
		values = append(values, aliased(value, fields.Identifier(c.Name)))
	}
	text := comment(t.String()) + fmt.Sprintf(hiveAvroTable, quote(name), hiveLocation(t), hiveString(t.Avro.Text))
	if name == t.As {
		return text
	}
	for _, f := range t.Layout.Metadata {
		values = append(values, quote(fields.Identifier(f.Name)))
	}
	for _, name := range t.lastNames() {
		values = append(values, quote(fields.Identifier(name)))
	}
	return text + fmt.Sprintf("CREATE VIEW %s AS SELECT%sFROM %s;\n", quote(t.As), list(values), quote(name))
}

// hiveTimestamp goes by way of text, since Hive's own conversions from numbers depend on its settings.
const hiveTimestamp = "CAST(printf('%%s %%02d:%%02d:%%02d.%%06d', " +
	"CAST(date_add(DATE '1970-01-01', CAST((%[1]s - pmod(%[1]s, 86400000000)) DIV 86400000000 AS INT)) AS STRING), " +
	"pmod(%[1]s, 86400000000) DIV 3600000000, pmod(%[1]s, 3600000000) DIV 60000000, " +
	"pmod(%[1]s, 60000000) DIV 1000000, pmod(%[1]s, 1000000)) AS TIMESTAMP)"

// hiveEscapes also keeps Hive's clients from ending a statement or putting in a variable.
var hiveEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, ";", `\073`, "$", `\044`)

func hiveString(text string) string { return "'" + hiveEscapes.Replace(text) + "'" }

func hiveLocation(t Table) string {
	if rest, inBucket := strings.CutPrefix(t.Place, "s3://"); inBucket {
		return hiveString("s3a://" + rest) // Hadoop's name for it
	}
	return hiveString("file:" + t.Place)
}
