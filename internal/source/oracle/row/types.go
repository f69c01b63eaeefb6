// Package row turns the text of Oracle's values, which the log and a query share, into values.
package row

import (
	"reflect"
	"regexp"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// Column is a column as the catalog describes it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Precision is 0 and Scale nil where the type states none.
	Precision int  `json:"precision,omitempty"`
	Scale     *int `json:"scale,omitempty"`
	// Extended marks a string or RAW of the 32K kind, which is stored as a LOB.
	Extended bool `json:"extended,omitempty"`
	// Bytewise says that the server orders this text as its UTF-8.
	Bytewise bool   `json:"bytewise,omitempty"`
	Comment  string `json:"comment,omitempty"`

	// These are as in change.Column, and absent from older states. They have no bearing on how a value is read.
	NotNull bool   `json:"not_null,omitempty"`
	Length  int    `json:"length,omitempty"`
	Native  string `json:"native,omitempty"`
}

// Equal reports whether a layout of one column serves the other.
func (c Column) Equal(other Column) bool { return reflect.DeepEqual(c, other) }

func (c Column) mayBeFlag() bool { return c.Type == "NUMBER" && c.Precision == 1 && c.scale() == 0 }

// model has no ID, since Oracle numbers a table's columns afresh when one is dropped.
func (c Column) model(logical change.Type) change.Column {
	return change.Column{
		Name:      c.Name,
		Type:      logical,
		Comment:   c.Comment,
		NotNull:   c.NotNull,
		Length:    c.Length,
		Native:    c.Native,
		MaybeFlag: c.mayBeFlag(),
	}
}

// codec is all that follows from a column's type.
type codec struct {
	logical change.Type
	form    redo.Form
	decode  decoder
	// selection gives the text of the column %s, and length tells an empty LOB from NULL.
	selection, length string
	// large marks a value that the log only carries when it is written.
	large bool
	// quotesUnsure says that LogMiner may fail to double a quote, so that two would read as one.
	quotesUnsure bool
	// order is nil unless keys can be compared here as the server compares them.
	order *ordering
}

var parameters = regexp.MustCompile(`\(\d+\)`)

// Supported reports whether LogMiner can give the column's values.
func (c Column) Supported() bool { return c.codec().decode != nil }

// IsLarge reports whether the log leaves the column out of a change that does not write it.
func (c Column) IsLarge() bool { return c.codec().large }

func (c Column) codec() codec {
	const lobLength = "DBMS_LOB.GETLENGTH(%s)"
	text := codec{
		logical: change.Type{Kind: change.Text}, form: redo.Text, decode: decodeText,
		selection: "%s", large: c.Extended, quotesUnsure: c.Extended,
	}
	binary := codec{
		logical: change.Type{Kind: change.Binary}, form: redo.Bytes, decode: decodeBinary,
		selection: "%s", large: c.Extended,
	}
	switch name := parameters.ReplaceAllString(c.Type, ""); name {
	case "CHAR", "VARCHAR2":
		if c.Bytewise {
			text.order = &textOrder
		}
	case "NCHAR", "NVARCHAR2":
	case "ROWID":
		text.selection = "CAST(%s AS VARCHAR2(4000))"
	case "LONG":
		text.large = true
	case "CLOB", "NCLOB":
		text.large, text.length = true, lobLength
	case "XMLTYPE":
		text.large = true
		text.logical.Form = change.XML
		text.selection = "XMLSERIALIZE(CONTENT %s AS CLOB)"
	case "RAW":
		binary.order = &binaryOrder
		return binary
	case "LONG RAW":
		binary.large = true
		return binary
	case "BLOB":
		binary.large, binary.length = true, lobLength
		return binary
	case "NUMBER", "FLOAT":
		return c.number()
	case "BINARY_FLOAT":
		text.logical.Kind, text.decode = change.Float32, floatDecoder(32)
	case "BINARY_DOUBLE":
		text.logical.Kind, text.decode = change.Float64, floatDecoder(64)
	case "INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND":
		text.logical.Form = change.Interval
		text.form = redo.Interval
		text.decode = decodeInterval
		text.selection = "TO_CHAR(%s)"
	default:
		return c.moment(name)
	}
	return text
}

func (c Column) scale() int {
	if c.Scale == nil {
		return 0
	}
	return *c.Scale
}

func (c Column) number() codec {
	n := codec{
		logical: change.Type{Kind: change.Decimal}, form: redo.Text, decode: decimalDecoder(max(c.scale(), 0)),
		selection: "%s", order: &numberOrder,
	}
	if c.Scale == nil {
		return n
	}
	precision := c.Precision
	if precision == 0 {
		precision = 38
	}
	digits := precision - c.scale()
	for _, integer := range [...]struct{ digits, bits int }{{2, 8}, {4, 16}, {9, 32}, {18, 64}} {
		if c.scale() <= 0 && digits <= integer.digits {
			n.logical, n.decode = change.Type{Kind: change.Int, Precision: integer.bits}, decodeInteger
			return n
		}
	}
	n.logical.Precision, n.logical.Scale = max(precision, digits, c.scale()), max(c.scale(), 0)
	return n
}

func (c Column) moment(name string) codec {
	m := codec{logical: change.Type{Kind: change.Instant, Scale: c.scale()}, form: redo.Moment, decode: decodeMoment}
	switch name {
	case "DATE":
		m.logical.Kind = change.DateTime
		m.selection = "TO_CHAR(%s, '" + wire.DateMask + "')"
		m.order = momentOrder("TO_DATE", wire.DateMask)
	case "TIMESTAMP":
		m.logical.Kind = change.DateTime
		m.selection = "TO_CHAR(%s, '" + wire.TimestampMask + "')"
		m.order = momentOrder("TO_TIMESTAMP", wire.TimestampMask)
	case "TIMESTAMP WITH TIME ZONE":
		m.selection = "TO_CHAR(%s, '" + wire.ZonedMask + "')"
	case "TIMESTAMP WITH LOCAL TIME ZONE":
		m.selection = "TO_CHAR(SYS_EXTRACT_UTC(%s), '" + wire.TimestampMask + "')"
	default:
		return codec{}
	}
	return m
}
