package consumerddl

import (
	"fmt"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// parquetDelimiters end a name in the text of a schema, which Hive makes and parses again for each query.
const parquetDelimiters = " ,;{}()\n\t="

// hiveParquet adds a view if there are instants, which Hive would give in the zone of its machine.
func (o Output) hiveParquet(t Table) (string, error) {
	var columns, values []string
	name := t.As
	for _, c := range t.recordColumns() {
		if strings.ContainsAny(c.Name, parquetDelimiters) {
			return "", fmt.Errorf("column %q of %s has a name that Hive cannot read from Parquet; "+
				"rename it with --columns, or use --format avro", c.Name, t.Table)
		}
		kind := o.hiveParquetType(c.Type)
		if c.Comment != "" {
			kind += " COMMENT " + hiveString(c.Comment)
		}
		columns = append(columns, quote(c.Name)+" "+kind)
		value := quote(c.Name)
		if c.Type.Kind == change.Instant && c.Type.Scale <= 6 {
			value = fmt.Sprintf(hiveTimestamp, value)
			name = t.As + "_parquet"
		}
		values = append(values, aliased(value, c.Name))
	}
	var members []string
	for _, c := range t.Columns {
		members = append(members, quote(c.Name)+":"+o.hiveParquetType(c.Type))
	}
	columns = append(columns, t.hiveLastFields(members)...)
	for _, name := range t.lastNames() {
		values = append(values, quote(name))
	}

	text := comment(t.String()) + fmt.Sprintf(hiveParquetTable, quote(name), list(columns), hiveLocation(t))
	if name == t.As {
		return text, nil
	}
	return text + fmt.Sprintf("CREATE VIEW %s AS SELECT%sFROM %s;\n", quote(t.As), list(values), quote(name)), nil
}

const hiveParquetTable = `CREATE EXTERNAL TABLE %s (%s)
STORED AS PARQUET LOCATION %s;
`

// recordColumns returns the columns and then the metadata.
func (t Table) recordColumns() []change.Column {
	columns := append([]change.Column{}, t.Columns...)
	for _, f := range t.Layout.Metadata {
		columns = append(columns, change.Column{Name: f.Name, Type: f.Type})
	}
	return columns
}

func (o Output) hiveParquetType(t change.Type) string {
	switch t.Kind {
	case change.Array:
		return "ARRAY<" + o.hiveParquetType(*t.Element) + ">"
	case change.Decimal:
		if o.Decimals == decimal.AsDouble {
			return "DOUBLE"
		}
		if o.Decimals == decimal.AsString || t.Scale < 0 || t.Scale > t.Precision {
			return "STRING"
		}
	case change.Binary:
		return "BINARY"
	case change.DateTime, change.Instant:
		if t.Scale > 6 {
			return "STRING"
		}
		if t.Kind == change.Instant {
			return "BIGINT"
		}
		return "TIMESTAMP"
	default:
	}
	return plainType(t)
}
