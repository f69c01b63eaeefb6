package clickhouse

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// dialect is a database.Dialect. Its types are spelled without Nullable and LowCardinality.
type dialect struct {
	database string
	// isOld says that the database has the limits of an older server.
	isOld bool
}

type family int

const (
	// unknown is that of a type that only a user would choose.
	unknown family = iota
	boolean
	signed
	unsigned
	float
	fixedPoint
	date
	dateTime
	uuid
	text
	// hash is the type of database.HashColumn.
	hash
)

// sqlType has only the parameters that its family uses.
type sqlType struct {
	family           family
	bits             int
	precision, scale int
}

const mostDigits = 76

var textType = sqlType{family: text}

func (t sqlType) String() string {
	switch t.family {
	case boolean:
		return "Bool"
	case signed:
		return fmt.Sprint("Int", t.bits)
	case unsigned:
		return fmt.Sprint("UInt", t.bits)
	case float:
		return fmt.Sprint("Float", t.bits)
	case fixedPoint:
		return fmt.Sprintf("Decimal(%d, %d)", t.precision, t.scale)
	case date:
		return "Date32"
	case dateTime:
		return fmt.Sprintf("DateTime64(%d, 'UTC')", t.scale)
	case uuid:
		return "UUID"
	case hash:
		return fmt.Sprintf("FixedString(%d)", database.HashSize)
	}
	return "String"
}

var (
	numberType   = regexp.MustCompile(`^(?:(Int|UInt)(8|16|32|64)|(Float)(32|64))$`)
	decimalType  = regexp.MustCompile(`^Decimal\((\d+), (\d+)\)$`)
	dateTimeType = regexp.MustCompile(`^DateTime64\((\d), 'UTC'\)$`)
)

func parseType(name string) sqlType {
	if match := numberType.FindStringSubmatch(name); match != nil {
		families := map[string]family{"Int": signed, "UInt": unsigned, "Float": float}
		return sqlType{family: families[match[1]+match[3]], bits: int(number(match[2] + match[4]))}
	}
	if match := decimalType.FindStringSubmatch(name); match != nil {
		return sqlType{family: fixedPoint, precision: int(number(match[1])), scale: int(number(match[2]))}
	}
	if match := dateTimeType.FindStringSubmatch(name); match != nil {
		return sqlType{family: dateTime, scale: int(number(match[1]))}
	}
	for _, f := range []family{boolean, date, uuid, text, hash} {
		if t := (sqlType{family: f}); t.String() == name {
			return t
		}
	}
	return sqlType{}
}

// unwrap takes a type as the server spells it.
func unwrap(name string) (inner string, isNullable bool) {
	cut := func(wrapper string) bool {
		rest, isWrapped := strings.CutPrefix(name, wrapper+"(")
		if isWrapped {
			name = strings.TrimSuffix(rest, ")")
		}
		return isWrapped
	}
	cut("LowCardinality")
	isNullable = cut("Nullable")
	return name, isNullable
}

func wrap(inner string, isNullable bool) string {
	if isNullable {
		return "Nullable(" + inner + ")"
	}
	return inner
}

func (dialect) CommitsDDL() bool { return true }

func (dialect) Design(layout *change.Table) (design database.Design, _ error) {
	for _, column := range layout.Columns {
		design.Types = append(design.Types, typeFor(column.Type).String())
	}
	return design, nil
}

// KeepKey is never asked, since no design hashes its key.
func (dialect) KeepKey([]database.KeyColumn) []string { return nil }

// typeFor gives text for an array, since an Array cannot be NULL.
func typeFor(t change.Type) sqlType {
	switch t.Kind {
	case change.Bool:
		return sqlType{family: boolean}
	case change.Int:
		return sqlType{family: signed, bits: wholeBytes(t.Precision)}
	case change.Uint:
		return sqlType{family: unsigned, bits: wholeBytes(t.Precision)}
	case change.Float32:
		return sqlType{family: float, bits: 32}
	case change.Float64:
		return sqlType{family: float, bits: 64}
	case change.Decimal:
		if t.Precision > 0 {
			return decimalOf(max(t.Precision-t.Scale, 0), max(t.Scale, 0))
		}
	case change.Date:
		return sqlType{family: date}
	case change.DateTime, change.Instant:
		return sqlType{family: dateTime, scale: t.Scale}
	case change.Text:
		if t.Form == change.UUID {
			return sqlType{family: uuid}
		}
	}
	return textType
}

// wholeBytes rounds bits up to those of one of the server's integers.
func wholeBytes(bits int) int {
	for _, size := range []int{8, 16, 32} {
		if bits > 0 && bits <= size {
			return size
		}
	}
	return 64
}

// decimalOf takes the digits before and after the point.
func decimalOf(whole, scale int) sqlType {
	if whole+scale > mostDigits {
		return textType
	}
	return sqlType{family: fixedPoint, precision: whole + scale, scale: scale}
}
