// Package kafkaconnect holds what reading and writing Debezium's events share:
// Kafka Connect's schemas, and Debezium's mapping of types into them.
package kafkaconnect

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// Placeholder stands for a value that the log does not carry.
const Placeholder = "__debezium_unavailable_value"

// The names of logical types.
const (
	kafka, data, temporal = "org.apache.kafka.connect.data.", "io.debezium.data.", "io.debezium.time."

	Decimal              = kafka + "Decimal"
	VariableScaleDecimal = data + "VariableScaleDecimal"
	Bits                 = data + "Bits"
	JSON                 = data + "Json"
	Enum                 = data + "Enum"
	EnumSet              = data + "EnumSet"
	UUID                 = data + "Uuid"
	XML                  = data + "Xml"
	FloatVector          = data + "FloatVector"
	Point                = data + "geometry.Point"
	Geometry             = data + "geometry.Geometry"
	Geography            = data + "geometry.Geography"
	Year                 = temporal + "Year"
	Date                 = temporal + "Date"
	ZonedTime            = temporal + "ZonedTime"
	ZonedTimestamp       = temporal + "ZonedTimestamp"
	MicroDuration        = temporal + "MicroDuration"
	Interval             = temporal + "Interval"
)

// Node is a schema, with its members in the order that Kafka's converter writes.
type Node struct {
	Type       string            `json:"type"`
	Fields     []Node            `json:"fields,omitzero"`
	Items      *Node             `json:"items,omitempty"`
	Keys       *Node             `json:"keys,omitempty"`
	Values     *Node             `json:"values,omitempty"`
	Optional   bool              `json:"optional"`
	Name       string            `json:"name,omitempty"`
	Version    int               `json:"version,omitempty"`
	Doc        string            `json:"doc,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Default    json.RawMessage   `json:"default,omitempty"`
	Field      string            `json:"field,omitempty"`
}

// Child returns a struct's field, or nil.
func (n *Node) Child(name string) *Node {
	for i := 0; n != nil && i < len(n.Fields); i++ {
		if n.Fields[i].Field == name {
			return &n.Fields[i]
		}
	}
	return nil
}

// Fields reads a list such as "id:int32 note:string?", where ? marks an optional field.
func Fields(list string) (fields []Node) {
	for field := range strings.FieldsSeq(list) {
		name, literal, _ := strings.Cut(field, ":")
		literal, optional := strings.CutSuffix(literal, "?")
		fields = append(fields, Node{Type: literal, Optional: optional, Field: name})
	}
	return fields
}

// Named returns a logical type, with its parameters given in pairs.
func Named(literal, name string, parameters ...string) Node {
	n := Node{Type: literal, Name: name, Version: 1}
	for i := 0; i < len(parameters); i += 2 {
		if i == 0 {
			n.Parameters = map[string]string{}
		}
		n.Parameters[parameters[i]] = parameters[i+1]
	}
	return n
}

// Temporal returns the type of a Time or a Timestamp that counts so many digits of a second.
func Temporal(base string, digits int) Node {
	n := Named("int64", temporal+map[int]string{6: "Micro", 9: "Nano"}[digits]+base)
	if base == "Time" && digits == 3 {
		n.Type = "int32"
	}
	return n
}

// Modes are the connector's settings that change types.
type Modes struct {
	// Decimals is precise, string or double; or number, which is precise under decimal.format=NUMERIC.
	Decimals  decimal.Form
	HexBinary bool
	// TimeDigits is 0 to follow each column, or else 3, 6 or 9.
	TimeDigits int
}

// Digits is the digits of a second that Debezium counts for a Time or a DateTime.
func (m Modes) Digits(t change.Type, system string) int {
	if m.TimeDigits == 0 && t.Kind == change.Time && IsMySQL(system) {
		return 6
	}
	return cmp.Or(m.TimeDigits, max(3, (t.Scale+2)/3*3))
}

// IsMySQL includes MariaDB.
func IsMySQL(system string) bool { return system == "mysql" || system == "mariadb" }

// Unsigned64 is what an unsigned BIGINT becomes, since it would wrap in an int64.
var Unsigned64 = change.Type{Kind: change.Decimal, Precision: 20}

// Node returns the schema that Debezium gives a type.
func (m Modes) Node(t change.Type, system string) Node {
	if n, refined := formNode(t, system); refined {
		return n
	}
	if t.Kind == change.Binary && m.HexBinary {
		return Node{Type: "string"}
	}
	switch t.Kind {
	case change.Int, change.Uint:
		bits := t.Precision
		if t.Kind == change.Uint {
			bits++
		}
		for size := 8; size <= 64; size *= 2 {
			if bits <= size {
				return Node{Type: "int" + strconv.Itoa(size)}
			}
		}
		return Modes{}.decimalNode(Unsigned64)
	case change.Decimal:
		return m.decimalNode(t)
	case change.JSON:
		return Named("string", JSON)
	case change.Date:
		return Named("int32", Date)
	case change.Time:
		return Temporal("Time", m.Digits(t, system))
	case change.DateTime:
		return Temporal("Timestamp", m.Digits(t, system))
	case change.Instant:
		return Named("string", ZonedTimestamp)
	case change.Array:
		items := m.Node(*t.Element, system)
		items.Optional = t.Element.Form != change.Enum
		return Node{Type: "array", Items: &items}
	default:
		return Node{Type: map[change.Kind]string{change.Bool: "boolean", change.Float32: "float", change.Float64: "double", change.Text: "string", change.Binary: "bytes"}[t.Kind]}
	}
}

func (m Modes) decimalNode(t change.Type) Node {
	switch scale := strconv.Itoa(t.Scale); {
	case m.Decimals == decimal.AsString || m.Decimals == decimal.AsDouble:
		return Node{Type: string(m.Decimals)}
	case t.Precision == 0 && m.Decimals == decimal.AsPrecise:
		return Node{Type: "struct", Fields: Fields("scale:int32 value:bytes"), Name: VariableScaleDecimal, Version: 1, Doc: "Variable scaled decimal"}
	case t.Precision == 0 || t.Form == change.Money:
		return Named("bytes", Decimal, "scale", scale)
	default:
		return Named("bytes", Decimal, "scale", scale, "connect.decimal.precision", strconv.Itoa(t.Precision))
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `,`, `\,`)

func formNode(t change.Type, system string) (n Node, refined bool) {
	switch t.Form {
	case change.Enum, change.Set:
		var labels []string
		for _, label := range t.Labels {
			if IsMySQL(system) {
				label = labelEscapes.Replace(label)
			}
			labels = append(labels, label)
		}
		n = Named("string", map[change.Form]string{change.Enum: Enum, change.Set: EnumSet}[t.Form], "allowed", strings.Join(labels, ","))
	case change.UUID, change.XML, change.ZonedTime:
		n = Named("string", map[change.Form]string{change.UUID: UUID, change.XML: XML, change.ZonedTime: ZonedTime}[t.Form])
	case change.Year:
		n = Named("int32", Year)
	case change.Interval:
		n = Named("int64", MicroDuration)
	case change.Bits:
		if n = Named("bytes", Bits, "length", strconv.Itoa(t.Precision)); t.Kind == change.Bool || t.Precision == 1 {
			n = Node{Type: "boolean"}
		}
	case change.Point:
		n = Node{Type: "struct", Fields: Fields("x:double y:double wkb:bytes? srid:int32?"), Name: Point, Version: 1, Doc: "Geometry (POINT)"}
	case change.Geometry:
		extensions := Node{Type: "map", Keys: &Node{Type: "string"}, Values: &Node{Type: "string"}, Optional: true, Field: "extensions"}
		n = Node{Type: "struct", Fields: append(Fields("wkb:bytes srid:int32?"), extensions), Name: Geometry, Version: 2, Doc: "Geometry"}
	case change.Vector:
		n = Node{Type: "array", Items: &Node{Type: "float"}, Name: FloatVector, Version: 1}
	default:
	}
	return n, n.Type != ""
}
