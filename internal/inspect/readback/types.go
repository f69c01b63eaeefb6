package readback

import (
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Types names the type that a consumer sees for each column. Avro and Protobuf need the schema that was written,
// and for Parquet a file must have been read.
func (r *Reader) Types(name format.Name, schema *record.Schema) ([]string, error) {
	declared, err := declaredTypes(schema)
	if err != nil {
		return nil, err
	}
	modes := kafkaconnect.Modes{Decimals: r.options.Decimals, HexBinary: r.options.HexBinary}
	var types []string
	for i, c := range r.table.Columns {
		switch {
		case name == format.Parquet:
			types = append(types, r.fileTypes[c.Name])
		case schema != nil:
			types = append(types, declared[r.escaped.columns[i]])
		case name == format.Debezium:
			types = append(types, connectType(modes.Node(c.Type, r.table.System)))
		case name == format.Canal:
			types = append(types, canalType(c.Type))
		default:
			types = append(types, r.flatType(c.Type))
		}
	}
	return types, nil
}

// declaredTypes names the type of each field of a schema.
func declaredTypes(schema *record.Schema) (map[string]string, error) {
	switch {
	case schema == nil:
		return nil, nil
	case schema.Type == "AVRO":
		return avroTypes(schema.Text)
	}
	return protobufTypes(schema.Text)
}

func protobufTypes(schema string) (map[string]string, error) {
	message, err := compileProtobuf(schema)
	if err != nil {
		return nil, err
	}
	types := map[string]string{}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		name := field.Kind().String()
		if field.Message() != nil {
			name = string(field.Message().Name())
		}
		types[string(field.Name())] = name
	}
	return types, nil
}

func avroTypes(schema string) (map[string]string, error) {
	parsed, err := avro.Parse(schema)
	if err != nil {
		return nil, err
	}
	types := map[string]string{}
	for _, field := range parsed.Root().Fields {
		types[field.Name] = avroType(field.Type)
	}
	return types, nil
}

func avroType(node avro.SchemaNode) string {
	switch {
	case len(node.Branches) > 0:
		return avroType(node.Branches[len(node.Branches)-1])
	case node.Items != nil:
		return "array of " + avroType(*node.Items)
	case node.LogicalType == "decimal":
		return fmt.Sprintf("decimal(%d,%d)", node.Precision, node.Scale)
	case node.LogicalType != "":
		return node.LogicalType
	}
	return node.Type
}

func connectType(node kafkaconnect.Node) string {
	switch {
	case node.Name != "":
		return node.Type + " (" + node.Name[strings.LastIndex(node.Name, ".")+1:] + ")"
	case node.Items != nil:
		return "array of " + connectType(*node.Items)
	}
	return node.Type
}

// canalType says what the string holds.
func canalType(t change.Type) string {
	switch {
	case t.Kind == change.Binary:
		return "string (ISO-8859-1)"
	case t.Form == change.Set:
		return "string (labels)"
	case t.Kind == change.Array:
		return "string (JSON)"
	case t.Kind == change.Decimal:
		return flatDecimalTypes[decimal.AsString]
	case strings.HasPrefix(flatTypes[t.Kind], "string"):
		return flatTypes[t.Kind]
	}
	return "string (" + flatTypes[t.Kind] + ")"
}

var flatTypes = map[change.Kind]string{
	change.Bool:     "boolean",
	change.Int:      "integer",
	change.Uint:     "integer",
	change.Float32:  "float",
	change.Float64:  "double",
	change.Text:     "string",
	change.Binary:   "string (base64)",
	change.JSON:     "JSON",
	change.Date:     "string (date)",
	change.DateTime: "string (local time)",
	change.Instant:  "string (UTC time)",
	change.Time:     "string (time)",
}

var flatDecimalTypes = map[decimal.Form]string{
	decimal.AsNumber:  "exact number",
	decimal.AsString:  "string (decimal)",
	decimal.AsDouble:  "double",
	decimal.AsPrecise: "string (unscaled base64)",
}

func (r *Reader) flatType(t change.Type) string {
	switch {
	case t.Kind == change.Array:
		return "array of " + r.flatType(*t.Element)
	case t.Kind == change.Decimal:
		return flatDecimalTypes[r.options.Decimals]
	case t.Kind == change.Binary && r.options.HexBinary:
		return "string (hex)"
	}
	return flatTypes[t.Kind]
}
