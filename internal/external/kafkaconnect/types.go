package kafkaconnect

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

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

var plainTypes = map[change.Kind]string{
	change.Bool:    "boolean",
	change.Float32: "float",
	change.Float64: "double",
	change.Text:    "string",
	change.Binary:  "bytes",
}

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
		return Node{Type: plainTypes[t.Kind]}
	}
}

func (m Modes) decimalNode(t change.Type) Node {
	scale := strconv.Itoa(t.Scale)
	switch {
	case m.Decimals == decimal.AsString:
		return Node{Type: "string"}
	case m.Decimals == decimal.AsDouble:
		return Node{Type: "double"}
	case t.Precision == 0 && m.Decimals == decimal.AsPrecise:
		n := Named("struct", VariableScaleDecimal)
		n.Fields = Fields("scale:int32 value:bytes")
		n.Doc = "Variable scaled decimal"
		return n
	case t.Precision == 0 || t.Form == change.Money:
		return Named("bytes", Decimal, "scale", scale)
	default:
		return Named("bytes", Decimal, "scale", scale, "connect.decimal.precision", strconv.Itoa(t.Precision))
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `,`, `\,`)

func joinLabels(t change.Type, system string) string {
	var labels []string
	for _, label := range t.Labels {
		if IsMySQL(system) {
			label = labelEscapes.Replace(label)
		}
		labels = append(labels, label)
	}
	return strings.Join(labels, ",")
}

// formNode returns the schema of a form that Debezium has a type of its own for.
func formNode(t change.Type, system string) (_ Node, refined bool) {
	switch t.Form {
	case change.Enum:
		return Named("string", Enum, "allowed", joinLabels(t, system)), true
	case change.Set:
		return Named("string", EnumSet, "allowed", joinLabels(t, system)), true
	case change.UUID:
		return Named("string", UUID), true
	case change.XML:
		return Named("string", XML), true
	case change.ZonedTime:
		return Named("string", ZonedTime), true
	case change.Year:
		return Named("int32", Year), true
	case change.Interval:
		return Named("int64", MicroDuration), true
	case change.Bits:
		if t.Kind == change.Bool || t.Precision == 1 {
			return Node{Type: "boolean"}, true
		}
		return Named("bytes", Bits, "length", strconv.Itoa(t.Precision)), true
	case change.Point:
		fields := Fields("x:double y:double wkb:bytes? srid:int32?")
		return Node{Type: "struct", Fields: fields, Name: Point, Version: 1, Doc: "Geometry (POINT)"}, true
	case change.Geometry:
		extensions := Node{Type: "map", Optional: true, Field: "extensions"}
		extensions.Keys, extensions.Values = &Node{Type: "string"}, &Node{Type: "string"}
		fields := append(Fields("wkb:bytes srid:int32?"), extensions)
		return Node{Type: "struct", Fields: fields, Name: Geometry, Version: 2, Doc: "Geometry"}, true
	case change.Vector:
		return Node{Type: "array", Items: &Node{Type: "float"}, Name: FloatVector, Version: 1}, true
	default:
		return Node{}, false
	}
}
