package debezium

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// TypeRule gives columns a type by hand.
type TypeRule struct {
	Columns pattern.List
	node    kafkaconnect.Node
	hint    change.Type
}

var (
	decimalRule = regexp.MustCompile(`^decimal\((\d{1,4}),(\d{1,4})\)$`)
	namedRules  = map[string]TypeRule{
		"boolean": {node: kafkaconnect.Node{Type: "boolean"}},
		"string":  {node: kafkaconnect.Node{Type: "string"}},
		"bytes":   {node: kafkaconnect.Node{Type: "bytes"}},
		"integer": {node: kafkaconnect.Node{Type: "int64"}},
		"double":  {node: kafkaconnect.Node{Type: "double"}},
		"unsigned-bigint": {
			node: kafkaconnect.Node{Type: "int64"},
			hint: change.Type{Kind: change.Uint, Precision: 64},
		},
		"decimal":          {node: kafkaconnect.Named("struct", kafkaconnect.VariableScaleDecimal)},
		"json":             {node: kafkaconnect.Named("string", kafkaconnect.JSON)},
		"set":              {node: kafkaconnect.Named("string", kafkaconnect.EnumSet)},
		"bits":             {node: kafkaconnect.Named("bytes", kafkaconnect.Bits, "length", "64")},
		"geometry":         {node: kafkaconnect.Named("struct", kafkaconnect.Geometry)},
		"date":             {node: kafkaconnect.Named("int32", kafkaconnect.Date)},
		"time-millis":      {node: kafkaconnect.Temporal("Time", 3)},
		"timestamp-millis": {node: kafkaconnect.Temporal("Timestamp", 3)},
		"time-micros":      {node: kafkaconnect.Temporal("Time", 6)},
		"timestamp-micros": {node: kafkaconnect.Temporal("Timestamp", 6)},
		"time-nanos":       {node: kafkaconnect.Temporal("Time", 9)},
		"timestamp-nanos":  {node: kafkaconnect.Temporal("Timestamp", 9)},
		"zoned-timestamp":  {node: kafkaconnect.Named("string", kafkaconnect.ZonedTimestamp)},
		"interval":         {node: kafkaconnect.Named("int64", kafkaconnect.MicroDuration)},
	}
)

// ParseTypeRule reads REGEX=TYPE.
func ParseTypeRule(text string) (TypeRule, error) {
	at := strings.LastIndex(text, "=")
	name := strings.ToLower(strings.ReplaceAll(text[at+1:], " ", ""))
	rule, known := namedRules[name]
	if match := decimalRule.FindStringSubmatch(name); match != nil {
		rule.node = kafkaconnect.Named("bytes", kafkaconnect.Decimal,
			"connect.decimal.precision", match[1], "scale", match[2])
		known = true
	}
	if at <= 0 || !known {
		names := strings.Join(slices.Sorted(maps.Keys(namedRules)), ", ")
		return rule, fmt.Errorf("--types %s: write COLUMN=TYPE, with decimal(p,s) or one of %s", text, names)
	}
	var err error
	rule.Columns, err = pattern.Compile("--types", []string{text[:at]})
	return rule, err
}

// KeyRule names the key of some tables, or of all.
type KeyRule struct {
	Tables  pattern.List
	Columns []string
}

// ParseKeyRule reads [REGEX=]COLUMN,COLUMN.
func ParseKeyRule(text string) (rule KeyRule, err error) {
	at := strings.LastIndex(text, "=")
	for name := range strings.SplitSeq(text[at+1:], ",") {
		rule.Columns = append(rule.Columns, strings.TrimSpace(name))
	}
	if slices.Contains(rule.Columns, "") {
		return rule, fmt.Errorf("--key %s: write COLUMN,COLUMN or TABLE=COLUMN,COLUMN", text)
	}
	if at >= 0 {
		rule.Tables, err = pattern.Compile("--key", []string{text[:at]})
	}
	return rule, err
}

// sourceColumn begins the parameters that Debezium adds under column.propagate.source.type.
const sourceColumn = "__debezium.source.column."

// hintOf reads what those parameters say that the schema's type does not.
func hintOf(node *kafkaconnect.Node) change.Type {
	name := node.Parameters[sourceColumn+"type"]
	base, _, _ := strings.Cut(name, " ")
	scale, _ := strconv.Atoi(node.Parameters[sourceColumn+"scale"]) // none is 0
	switch {
	case strings.HasPrefix(name, "BIGINT UNSIGNED"):
		return change.Type{Kind: change.Uint, Precision: 64}
	case slices.Contains([]string{"DECIMAL", "NUMERIC", "NUMBER", "MONEY", "SMALLMONEY"}, base):
		return change.Type{Kind: change.Decimal, Scale: max(scale, 0)}
	case strings.HasSuffix(base, "BLOB"), strings.HasSuffix(base, "BINARY"), base == "BYTEA", base == "RAW":
		return change.Type{Kind: change.Binary}
	}
	return change.Type{}
}

// mayBeFlag picks the types that a MySQL TINYINT or an Oracle NUMBER(1) arrives as.
func mayBeFlag(node *kafkaconnect.Node, system string) bool {
	if name := node.Parameters[sourceColumn+"type"]; name != "" && kafkaconnect.IsMySQL(system) {
		return strings.HasPrefix(name, "TINYINT") || strings.HasPrefix(name, "BOOL")
	}
	return system != "postgresql" && (node.Type == "int8" || node.Type == "int16" && system != "oracle")
}
