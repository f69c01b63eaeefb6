package debezium

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

// canalTypes is what a message says of its columns: MySQL's types, and the codes of java.sql.Types.
type canalTypes struct {
	native map[string]string
	codes  map[string]int
}

func parseCanalTypes(e *event) (types canalTypes, err error) {
	if e.mysqlTypes != nil {
		err = json.Unmarshal(e.mysqlTypes, &types.native)
	}
	if e.sqlTypes != nil && err == nil {
		err = json.Unmarshal(e.sqlTypes, &types.codes)
	}
	if err != nil {
		return types, fmt.Errorf("this message's mysqlType or sqlType is not Canal's: %w", err)
	}
	return types, nil
}

// typesOfCodes serves a message with no mysqlType. The code of an unsigned integer depends on its value.
var typesOfCodes = map[int]string{
	-6: "bigint", 5: "bigint", 4: "bigint", -5: "bigint", -7: "bit(64)", 3: "decimal", 7: "float", 8: "double",
	91: "date", 92: "time(6)", 93: "datetime(6)", 2004: "blob", -2: "blob", -3: "blob", -4: "blob",
}

// of returns a column's type, or nothing.
func (t canalTypes) of(column string) string {
	if code, has := t.codes[column]; has && t.native[column] == "" {
		return cmp.Or(typesOfCodes[code], "text")
	}
	const boolean = 16
	if t.codes[column] == boolean && strings.HasPrefix(t.native[column], "bool") {
		return "bit(1)" // MySQL's own BOOLEAN is a TINYINT, and has its code
	}
	return t.native[column]
}

// comesAsText reports whether an ENUM, a SET or a geometry has its text in the row.
// Canal itself writes the numbers of the first two, and the bytes of the third.
func (t canalTypes) comesAsText(column string) bool {
	const char, varchar, longVarchar = 1, 12, -1
	return slices.Contains([]int{char, varchar, longVarchar}, t.codes[column])
}

// mysqlType is a type as MySQL spells it, such as decimal(10,2) unsigned.
type mysqlType struct {
	name      string
	arguments []string
	// words are what follows, with a space before each.
	words string
}

// parseMySQLType takes a backslash as it stands, since Canal has undone the server's escapes.
func parseMySQLType(text string) (t mysqlType) {
	end := strings.IndexAny(text+" ", "( ")
	t.name, text = strings.ToLower(text[:end]), text[end:]
	if !strings.HasPrefix(text, "(") {
		t.words = strings.ToLower(text)
		return t
	}
	var argument []byte
	quoted := false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && strings.HasPrefix(text[i:], "''"):
			argument = append(argument, c)
			i++
		case c == '\'':
			quoted = !quoted
		case quoted || c != ',' && c != ')' && c != ' ':
			argument = append(argument, c)
		case c == ',':
			t.arguments, argument = append(t.arguments, string(argument)), nil
		case c == ')':
			t.arguments, t.words = append(t.arguments, string(argument)), strings.ToLower(text[i+1:])
			return t
		}
	}
	return t
}

// number returns an argument, which is 0 if it is left out.
func (t mysqlType) number(i, most int) int {
	if i >= len(t.arguments) {
		return 0
	}
	n, _ := strconv.Atoi(t.arguments[i])
	return min(max(n, 0), most)
}

var integerBits = map[string]int{
	"tinyint": 8, "bool": 8, "boolean": 8, "int1": 8, "smallint": 16, "int2": 16, "mediumint": 24, "int3": 24,
	"int": 32, "integer": 32, "int4": 32, "bigint": 64, "int8": 64, "serial": 64,
}

var kindsOfTypes = map[string]change.Kind{
	"float": change.Float32, "double": change.Float64, "real": change.Float64, "json": change.JSON,
	"decimal": change.Decimal, "numeric": change.Decimal, "dec": change.Decimal, "fixed": change.Decimal,
	"date": change.Date, "time": change.Time, "datetime": change.DateTime, "timestamp": change.Instant,
	"binary": change.Binary, "varbinary": change.Binary,
	"tinyblob": change.Binary, "blob": change.Binary, "mediumblob": change.Binary, "longblob": change.Binary,
}

var geometryTypes = setOf("geometry", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
	"geometrycollection", "geomcollection")

// packedTypes are those of MariaDB that lie in the log as bytes, which Canal takes for text.
var packedTypes = setOf("uuid", "inet4", "inet6")

// logical returns the type that plainrow's own reading of MySQL gives.
func (t mysqlType) logical() change.Type {
	kind := kindsOfTypes[t.name]
	isUnsigned := strings.Contains(t.words, " unsigned") || strings.Contains(t.words, " zerofill") || t.name == "serial"
	switch {
	case integerBits[t.name] > 0 && isUnsigned:
		return change.Type{Kind: change.Uint, Precision: integerBits[t.name]}
	case integerBits[t.name] > 0:
		return change.Type{Kind: change.Int, Precision: integerBits[t.name]}
	case kind == change.Decimal:
		precision := t.number(0, decimal.MostDigits)
		return change.Type{Kind: kind, Precision: precision, Scale: t.number(1, precision)}
	case kind >= change.DateTime:
		return change.Type{Kind: kind, Scale: t.number(0, 9)}
	case kind != 0:
		return change.Type{Kind: kind}
	case t.name == "year":
		return change.Type{Kind: change.Int, Form: change.Year, Precision: 16}
	case t.name == "bit" && t.number(0, 64) == 1:
		return change.Type{Kind: change.Bool, Form: change.Bits}
	case t.name == "bit":
		return change.Type{Kind: change.Uint, Form: change.Bits, Precision: cmp.Or(t.number(0, 64), 64)}
	case t.name == "enum" && t.arguments != nil:
		return change.Type{Kind: change.Text, Form: change.Enum, Labels: t.arguments}
	case t.name == "set" && t.arguments != nil:
		element := &change.Type{Kind: change.Text}
		return change.Type{Kind: change.Array, Form: change.Set, Labels: t.arguments, Element: element}
	case t.name == "point":
		return change.Type{Kind: change.Text, Form: change.Point}
	case geometryTypes[t.name]:
		return change.Type{Kind: change.Text, Form: change.Geometry}
	}
	return change.Type{Kind: change.Text}
}

// addCanalColumn takes a column's type from the user, else from the message.
func (b *layoutBuilder) addCanalColumn(name string, native mysqlType) (err error) {
	config := &b.source.config
	c := change.Column{Name: name, Type: native.logical(), MaybeFlag: integerBits[native.name] == 8}
	if known := b.columnInDatabase(name); known != nil {
		c.Comment = known.Comment
		if native.arguments == nil && known.Type.Kind == c.Type.Kind && c.Type.Kind >= change.DateTime {
			c.Type.Scale = known.Type.Scale // TiCDC leaves the digits out
		}
	}
	r := resolver{Config: config, system: b.table.System, assumed: true}
	if rule := b.ruleFor(name); rule != nil {
		r.hint = rule.hint
		if c.Type, _, err = r.resolve(&rule.node); err != nil {
			return err
		}
		c.MaybeFlag = c.MaybeFlag && c.Type.Kind == change.Int
	} else if b.matches(config.JSON, name) {
		c.Type, c.MaybeFlag = change.Type{Kind: change.JSON}, false
	} else if c.Type.Kind == change.Instant && config.TimeZone == nil {
		b.source.sayOnce("Canal writes a TIMESTAMP in its own time zone, so such columns have no zone here; " +
			"name that zone with --time-zone to get instants")
		c.Type.Kind = change.DateTime
	}
	decode := r.canalDecoder(c.Type)
	isGeometry := c.Type.Form == change.Point || c.Type.Form == change.Geometry
	if isGeometry && b.canal.comesAsText(name) {
		decode = decodeText
	}
	if native.name == "binary" && c.Type.Kind == change.Binary {
		decode = padded(native.number(0, 255), decode)
	}
	if packedTypes[native.name] && c.Type.Kind == change.Text {
		decode = decodeUnpacked
	}
	if c.Type.Labels != nil && !b.canal.comesAsText(name) {
		decode = labelDecoder(c.Type, decode)
	}
	b.defaults = append(b.defaults, nil)
	b.add(c, decode)
	return nil
}
