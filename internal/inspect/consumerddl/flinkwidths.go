package consumerddl

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
)

// A column may be widened after the statements were made. Flink would then round its values, cut them or make
// them NULL. So numbers are parsed as text and timestamps with all digits, and each is checked before its cast.

// mostTimeDigits is the longest fraction of a second that Flink holds.
const mostTimeDigits = 9

func unfit(column string, t change.Type, op string) string {
	return failure(column+" has a value that does not fit "+typeName(t), op)
}

// fitting gives value unless text, which spells it, holds a match of excess.
func (r reading) fitting(value string, t change.Type, text, excess string) string {
	fits := fmt.Sprintf("%s IS NULL OR NOT REGEXP(%s, '%s')", r.field, text, excess)
	return checked(value, fits, unfit(r.column, t, r.op))
}

// longerFraction matches a fraction that needs more than some digits.
func longerFraction(digits int) string { return fmt.Sprintf("[.][0-9]{%d}0*[1-9]", digits) }

// asDecimal is the type of a number that Flink holds as a DECIMAL.
func asDecimal(t change.Type) (decimal change.Type, is bool) {
	if t.Kind == change.Uint && t.Precision == 64 {
		return change.Type{Kind: change.Decimal, Precision: 20}, true
	}
	return t, t.Kind == change.Decimal
}

// exactDecimal converts a number's text.
func exactDecimal(text string, t change.Type, column, op string) string {
	fits := fmt.Sprintf(`%s IS NULL OR REGEXP(%[1]s, '^-?0?[0-9]{0,%d}([.][0-9]{0,%d}0*)?$')`,
		text, t.Precision-t.Scale, t.Scale)
	value := text
	if t.Precision == t.Scale { // Flink would count the zero before the point as a digit
		value = cast(text, fmt.Sprintf("DECIMAL(%d, %d)", expr.MostDigits, t.Scale))
	}
	return checked(cast(value, typeName(t)), fits, unfit(column, t, op))
}

// exactInteger converts a number's text. The cast fails by itself on one that is too large.
func (r reading) exactInteger(t change.Type) string {
	if decimal, is := asDecimal(t); is {
		return r.unlessRaw(exactDecimal(r.field, decimal, r.column, r.op))
	}
	whole := fmt.Sprintf("NOT REGEXP(COALESCE(%s, %s, ''), '[^-0-9]')", r.raw, r.field)
	otherwise := failure(r.column+" has a value with a fraction, or one that is no number", r.op)
	return checked(cast(r.field, typeName(t)), whole, otherwise)
}

// exactFloat converts text that the nearest float matches up to its last digit. The float's own text cannot
// decide that, since Java does not always print the shortest. Beside a power of two, the shortest text may be
// off by more than half a digit.
func (r reading) exactFloat(t change.Type) string {
	value, wide := cast(r.field, typeName(t)), cast(r.field, "DOUBLE")
	digits := fmt.Sprintf("CHAR_LENGTH(REGEXP_REPLACE(REGEXP_REPLACE(%s, '[eE].*|[-.]', ''), '^0+|0+$', ''))", r.field)
	lastDigit := fmt.Sprintf("POWER(10E0, FLOOR(LOG10(ABS(%s)) + 1E-12) + 1 - %s)", wide, digits)
	fits := fmt.Sprintf("%s IS NULL OR NOT REGEXP(%[1]s, '[1-9]') OR ABS(%s - %s) < 0.75E0 * %s",
		r.field, wide, cast(value, "DOUBLE"), lastDigit)
	return checked(value, fits, unfit(r.column, t, r.op))
}

// withAllDigits is the type that a timestamp, or an array of them, is parsed as.
func withAllDigits(t change.Type) change.Type {
	if t.Kind == change.Array {
		t.Element = new(withAllDigits(*t.Element))
	} else {
		t.Scale = mostTimeDigits
	}
	return t
}

// exactTimestamp reads a timestamp, or an array of them, whose fraction has some digits.
func (r reading) exactTimestamp(t change.Type, digits int) flinkColumn {
	value := r.fitting(cast(r.field, plainType(t)), t, cast(r.field, "STRING"), longerFraction(digits))
	return flinkColumn{physical: plainType(withAllDigits(t)), value: value}
}

// exactNumbers converts an array of numbers as text.
func (r reading) exactNumbers(t change.Type) string {
	value, excess := cast(r.field, plainType(t)), "[.]"
	switch decimal, isDecimal := asDecimal(*t.Element); {
	case isDecimal:
		excess = fmt.Sprintf("(^|,)-?[1-9][0-9]{%d}|[eE]|%s",
			decimal.Precision-decimal.Scale, longerFraction(decimal.Scale))
		if decimal.Precision == decimal.Scale { // as in exactDecimal
			wide := fmt.Sprintf("ARRAY<DECIMAL(%d, %d)>", expr.MostDigits, decimal.Scale)
			value = cast(cast(r.field, wide), plainType(t))
		}
	case t.Element.Kind == change.Float32:
		// Flink has no way to apply exactFloat to each item. No float needs ten digits, or so large an exponent.
		excess = "[1-9]([.]?[0-9]){8}[.]?0*[.]?0*[1-9]|e[+](39|4[0-9])|e-4[6-9]|e[-+]([0-9]{3}|[5-9][0-9])"
	case t.Element.Kind == change.Float64:
		return value
	}
	return r.fitting(value, t, "ARRAY_JOIN("+r.field+", ',')", excess)
}
