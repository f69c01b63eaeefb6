package kafka

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// ColumnsHeader is the header that says which columns the table of a JSON record had. A reader of the value
// alone may not tell a renamed column from NULL, or one unit of time from another.
const ColumnsHeader = "plainrow.columns"

// Columns is the value of ColumnsHeader: each column's code, and then its mark.
func Columns(table *change.Table) []byte {
	var text []byte
	for _, c := range table.Columns {
		text = append(text, ColumnCode(c.Name)...)
		text = append(text, ColumnMark(c.Type, table.System)...)
	}
	return text
}

// ColumnCode is a comma and four characters that stand for a name. Statements that users have stored rest on it.
func ColumnCode(name string) string {
	sum := sha256.Sum256([]byte(name))
	return "," + base64.RawURLEncoding.EncodeToString(sum[:3])
}

// The marks that are not digits.
const (
	DateMark   = "D"
	DoubleMark = "d"
)

// ColumnMark is one character for what a value does not show of its type, or else empty.
// For a time it is the digits of the unit in which Debezium's format counts it.
func ColumnMark(t change.Type, system string) string {
	switch t.Kind {
	case change.Array:
		return ColumnMark(*t.Element, system)
	case change.Date:
		return DateMark
	case change.Time, change.DateTime:
		return strconv.Itoa(kafkaconnect.Modes{}.Digits(t, system))
	case change.Float64:
		return DoubleMark
	}
	return ""
}
