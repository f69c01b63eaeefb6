package debezium

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/connect"
	"github.com/plainrow/plainrow/internal/pattern"
)

// TypeRule gives columns a type by hand.
type TypeRule struct {
	Columns pattern.List
	node    connect.Node
	hint    change.Type
}

var (
	decimalRule = regexp.MustCompile(`^decimal\((\d{1,4}),(\d{1,4})\)$`)
	namedRules  = map[string]TypeRule{
		"boolean": {node: connect.Node{Type: "boolean"}}, "string": {node: connect.Node{Type: "string"}}, "bytes": {node: connect.Node{Type: "bytes"}},
		"integer": {node: connect.Node{Type: "int64"}}, "double": {node: connect.Node{Type: "double"}},
		"unsigned-bigint": {node: connect.Node{Type: "int64"}, hint: change.Type{Kind: change.Uint, Precision: 64}},
		"decimal":         {node: connect.Named("struct", connect.VariableScaleDecimal)},
		"json":            {node: connect.Named("string", connect.JSON)},
		"set":             {node: connect.Named("string", connect.EnumSet)},
		"bits":            {node: connect.Named("bytes", connect.Bits, "length", "64")},
		"geometry":        {node: connect.Named("struct", connect.Geometry)},
		"date":            {node: connect.Named("int32", connect.Date)},
		"time-millis":     {node: connect.Temporal("Time", 3)}, "timestamp-millis": {node: connect.Temporal("Timestamp", 3)},
		"time-micros": {node: connect.Temporal("Time", 6)}, "timestamp-micros": {node: connect.Temporal("Timestamp", 6)},
		"time-nanos": {node: connect.Temporal("Time", 9)}, "timestamp-nanos": {node: connect.Temporal("Timestamp", 9)},
		"zoned-timestamp": {node: connect.Named("string", connect.ZonedTimestamp)},
		"interval":        {node: connect.Named("int64", connect.MicroDuration)},
	}
)

// ParseTypeRule reads REGEX=TYPE.
func ParseTypeRule(text string) (TypeRule, error) {
	at := strings.LastIndex(text, "=")
	name := strings.ToLower(strings.ReplaceAll(text[at+1:], " ", ""))
	rule, known := namedRules[name]
	if match := decimalRule.FindStringSubmatch(name); match != nil {
		rule.node, known = connect.Named("bytes", connect.Decimal, "connect.decimal.precision", match[1], "scale", match[2]), true
	}
	if at <= 0 || !known {
		return rule, fmt.Errorf("--types %s: write COLUMN=TYPE, with decimal(p,s) or one of %s", text, strings.Join(slices.Sorted(maps.Keys(namedRules)), ", "))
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
func hintOf(node *connect.Node) change.Type {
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
func mayBeFlag(node *connect.Node, system string) bool {
	if name := node.Parameters[sourceColumn+"type"]; name != "" && connect.IsMySQL(system) {
		return strings.HasPrefix(name, "TINYINT") || strings.HasPrefix(name, "BOOL")
	}
	return system != "postgresql" && (node.Type == "int8" || node.Type == "int16" && system != "oracle")
}
