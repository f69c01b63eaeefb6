package expr

import (
	"cmp"
	"fmt"
	"math"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// MostDigits is the precision of Flink's widest DECIMAL.
const MostDigits = 38

// The kinds that only occur inside expressions. The zero Kind is that of NULL.
const (
	monthsKind change.Kind = 100 + iota // Int
	millisKind                          // Int
	unitKind                            // Bytes: its name
)

var (
	booleanType = change.Type{Kind: change.Bool}
	intType     = change.Type{Kind: change.Int, Precision: 32}
	bigintType  = change.Type{Kind: change.Int, Precision: 64}
	doubleType  = change.Type{Kind: change.Float64}
	numericType = change.Type{Kind: change.Decimal}
	textType    = change.Type{Kind: change.Text}
	bytesType   = change.Type{Kind: change.Binary}
	dateType    = change.Type{Kind: change.Date}
	instantType = change.Type{Kind: change.Instant, Scale: 3}
)

// namedTypes holds each type with its default parameters.
var namedTypes = map[string]change.Type{
	"BOOLEAN":       booleanType,
	"TINYINT":       {Kind: change.Int, Precision: 8},
	"SMALLINT":      {Kind: change.Int, Precision: 16},
	"INT":           intType,
	"INTEGER":       intType,
	"BIGINT":        bigintType,
	"FLOAT":         {Kind: change.Float32},
	"DOUBLE":        doubleType,
	"DECIMAL":       decimalType(10, 0),
	"DEC":           decimalType(10, 0),
	"NUMERIC":       decimalType(10, 0),
	"STRING":        textType,
	"VARCHAR":       textType,
	"CHAR":          textType,
	"JSON":          {Kind: change.JSON},
	"BYTES":         bytesType,
	"VARBINARY":     bytesType,
	"BINARY":        bytesType,
	"DATE":          dateType,
	"TIME":          {Kind: change.Time},
	"TIMESTAMP":     {Kind: change.DateTime, Scale: 6},
	"TIMESTAMP_LTZ": {Kind: change.Instant, Scale: 6},
}

func decimalType(precision, scale int) change.Type {
	return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}
}

// Resolve returns the meaning of a type that stands on a line.
func Resolve(written *syntax.Type, line int) (change.Type, error) {
	if written.Element != nil {
		element, err := Resolve(written.Element, line)
		return change.Type{Kind: change.Array, Element: &element}, err
	}
	t, known := namedTypes[written.Name]
	switch parameters := written.Parameters; {
	case !known:
		return t, syntax.Errorf(line, "%s is not a type of a column; "+
			"use BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, DECIMAL(p, s), "+
			"STRING, JSON, BYTES, DATE, TIME, TIMESTAMP, TIMESTAMP_LTZ or ARRAY<type>", written.Name)
	case len(parameters) == 0:
	case t.Kind == change.Decimal:
		const widest = 1000
		t.Precision = parameters[0]
		if len(parameters) > 1 {
			t.Scale = parameters[1]
		}
		if t.Precision < 1 || t.Precision > widest || t.Scale > t.Precision {
			return t, syntax.Errorf(line, "a DECIMAL has 1 to %d digits, and no more than those after the point",
				widest)
		}
	case t.Kind == change.Time || isTimestamp(t):
		if t.Scale = parameters[0]; t.Scale > 9 {
			return t, syntax.Errorf(line, "a %s has at most 9 digits of fraction", written.Name)
		}
	}
	return t, nil
}

// Signed returns the type that stands for t in SQL, which has no unsigned integers and none of 24 bits.
func Signed(t change.Type) change.Type {
	if !isInteger(t) {
		return t
	}
	bits := cmp.Or(t.Precision, 64)
	if t.Kind == change.Uint {
		bits++
	}
	for size := 8; size <= 64; size *= 2 {
		if bits <= size {
			return change.Type{Kind: change.Int, Precision: size}
		}
	}
	return decimalType(20, 0)
}

// TypeName spells a type as Flink does.
func TypeName(t change.Type) string {
	switch t = Signed(t); {
	case t.Form == change.Untyped:
		return "value of unknown type"
	case t.Kind == change.Int:
		return map[int]string{8: "TINYINT", 16: "SMALLINT", 32: "INT", 64: "BIGINT"}[t.Precision]
	case t.Kind == change.Decimal && t.Precision > 0:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case t.Kind == change.Array:
		return "ARRAY<" + TypeName(*t.Element) + ">"
	case t.Kind == change.Time || isTimestamp(t):
		return fmt.Sprintf("%s(%d)", kindNames[t.Kind], t.Scale)
	}
	return kindNames[t.Kind]
}

var kindNames = map[change.Kind]string{
	0:               "NULL",
	change.Bool:     "BOOLEAN",
	change.Float32:  "FLOAT",
	change.Float64:  "DOUBLE",
	change.Decimal:  "DECIMAL",
	change.Text:     "STRING",
	change.Binary:   "BYTES",
	change.JSON:     "JSON",
	change.Date:     "DATE",
	change.DateTime: "TIMESTAMP",
	change.Instant:  "TIMESTAMP_LTZ",
	change.Time:     "TIME",
	monthsKind:      "INTERVAL",
	millisKind:      "INTERVAL",
	unitKind:        "unit of time",
}

// Storable reports whether a column can have the type.
func Storable(t change.Type) bool {
	if t.Kind == change.Array {
		return Storable(*t.Element)
	}
	return t.Kind != 0 && t.Kind < monthsKind
}

func isInteger(t change.Type) bool { return t.Kind == change.Int || t.Kind == change.Uint }

func isFloat(t change.Type) bool { return t.Kind == change.Float32 || t.Kind == change.Float64 }

func isNumber(t change.Type) bool { return isInteger(t) || isFloat(t) || t.Kind == change.Decimal }

func isTimestamp(t change.Type) bool { return t.Kind == change.DateTime || t.Kind == change.Instant }

func hasDate(t change.Type) bool { return t.Kind == change.Date || isTimestamp(t) }

func isText(t change.Type) bool {
	return t.Kind == change.Text || t.Kind == change.JSON && t.Form != change.Untyped
}

// isOpen is true of a type that takes its meaning from what it meets.
func isOpen(t change.Type) bool { return t.Kind == 0 || t.Form == change.Untyped }

// isWide is true of a decimal that Flink has no type for.
func isWide(t change.Type) bool { return t.Precision == 0 || t.Precision > MostDigits }

func asDecimalType(t change.Type) change.Type {
	if t.Kind == change.Int {
		return decimalType(len(fmt.Sprint(int64(math.MaxInt64)>>(64-t.Precision))), 0)
	}
	return t
}

// commonType returns the type that two types are compared in.
func commonType(a, b change.Type) (t change.Type, exists bool) {
	a, b = Signed(a), Signed(b)
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == 0:
		return b, true
	case a.Form == change.Untyped || b.Form == change.Untyped:
		return commonWithUntyped(a, b)
	case a.Kind == change.Bool && (b.Kind == change.Bool || isNumber(b)):
		return b, true
	case isNumber(a) && isNumber(b):
		return commonNumber(a, b), true
	case isText(a) && isText(b):
		return textType, true
	case hasDate(a) && hasDate(b), a.Kind == b.Kind && a.Kind != change.Array:
		return change.Type{Kind: b.Kind, Scale: max(a.Scale, b.Scale)}, true
	}
	return a, a.Kind == b.Kind && TypeName(a) == TypeName(b)
}

func commonWithUntyped(a, b change.Type) (change.Type, bool) {
	if a.Form == change.Untyped {
		a = b
	}
	if isNumber(a) && !isFloat(a) {
		return numericType, true
	}
	return a, true
}

// commonNumber takes its types in the order of their kinds.
func commonNumber(a, b change.Type) change.Type {
	switch {
	case b.Kind == change.Int:
		return change.Type{Kind: change.Int, Precision: max(a.Precision, b.Precision)}
	case b.Kind == change.Float32:
		return b
	case isFloat(a) || isFloat(b):
		return doubleType
	}
	if a = asDecimalType(a); a.Precision == 0 || b.Precision == 0 {
		return numericType
	}
	scale := max(a.Scale, b.Scale)
	return decimalType(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale)
}

// unify converts all to their common type. With it, a string literal may be a date or a time.
func (c *compiler) unify(all []*Expr) (change.Type, []*Expr) {
	var common change.Type
	for _, textLiterals := range []bool{false, true} {
		for _, e := range all {
			if (e.constant && e.Type.Kind == change.Text) != textLiterals {
				continue
			}
			if textLiterals && (isTimestamp(common) || common.Kind == change.Time) {
				common.Scale = max(common.Scale, fractionDigits(string(e.value().Bytes)))
				continue
			}
			t, exists := commonType(common, e.Type)
			if !exists && (!textLiterals || common.Kind != change.Date) {
				c.failf("%s and %s do not go together; CAST one of them", TypeName(common), TypeName(e.Type))
			} else if exists {
				common = t
			}
		}
	}
	return common, c.allAs(all, common)
}

func (c *compiler) allAs(all []*Expr, t change.Type) (converted []*Expr) {
	for _, e := range all {
		converted = append(converted, c.as(e, t))
	}
	return converted
}

// as converts without a CAST. Flags are booleans to one format and integers to another, so each passes for the other.
func (c *compiler) as(e *Expr, t change.Type) *Expr {
	from := e.Type
	switch {
	case from.Form == change.Untyped && t.Form != change.Untyped:
		return c.typed(e, t)
	case isInteger(from) && t.Kind == change.Bool:
		source := c.source()
		return mapped(t, e, func(r *Row, v change.Value) change.Value {
			if uint64(v.Int) > 1 {
				return r.failf("%s: an integer other than 0 and 1 is not a BOOLEAN; compare it with a number", source)
			}
			return v
		})
	case e.constant && from.Kind == change.Text && (hasDate(t) || t.Kind == change.Time):
		if e = fold(c.cast(e, t)); !e.constant {
			return c.failf("the string is not a %s such as '2024-01-02' or '2024-01-02 03:04:05'", kindNames[t.Kind])
		}
		return e
	}
	_, related := commonType(from, t)
	mayLoseDigits := isNumber(from) && (t.Kind == change.Bool || t.Kind == change.Int && !isInteger(from))
	if !related || mayLoseDigits {
		return c.failf("expected %s, not %s", TypeName(t), TypeName(from))
	}
	if e.constant {
		return fold(c.cast(e, t))
	}
	return c.cast(e, t)
}

// numeric converts to whichever type of number fits.
func (c *compiler) numeric(e *Expr) *Expr {
	switch t := Signed(e.Type); {
	case isNumber(t):
		return c.as(e, t)
	case t.Form == change.Untyped:
		return c.as(e, numericType)
	case t.Kind == 0, t.Kind == change.Bool:
		return c.as(e, intType)
	}
	return c.as(c.failf("expected a number, not %s", TypeName(e.Type)), intType)
}
