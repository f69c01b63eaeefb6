package clickhouse

import "fmt"

// The server's own casts round and clamp. So a value goes to a narrower type by way of its text,
// and a test compares the texts before and after.

// conversion returns the expression that gives a column's values another type. It takes the quoted name.
func conversion(column string, from, to sqlType) string {
	switch {
	case losesZeros(from, to):
		return fmt.Sprintf("toDecimalString(%s, %d)", column, from.scale)
	case to.holds(from), from.family == float && to.family == float:
		return fmt.Sprintf("CAST(%s, %s)", column, literal(wrap(to.String(), true)))
	case to.family == float:
		return fmt.Sprintf("to%sOrNull(toString(%s))", to, column)
	}
	return fmt.Sprintf("accurateCastOrNull(%s, %s)", plainText(column, from, to), literal(to.String()))
}

// losesZeros holds where the server's cast would drop those at the end of a fraction, which plainrow writes.
func losesZeros(from, to sqlType) bool { return from.family == fixedPoint && to.family == text }

// isConverted returns the test of whether conversion keeps a value that is not NULL.
func isConverted(column string, from, to sqlType) string {
	converted := conversion(column, from, to)
	test := plainText(converted, to, to) + " = " + plainText(column, from, to)
	switch {
	case to.holds(from):
		return "true"
	case from.family == float && to.family == float:
		test = fmt.Sprintf("isNaN(%s) OR toFloat64(%s) = %[1]s", column, converted)
	case to.family == float:
		test = significantDigits(converted) + " = " + significantDigits(column)
	case to.family == fixedPoint:
		// The server lets a decimal have as many digits as its bytes hold.
		pattern := fmt.Sprintf(`^-?(0|\d{0,%d})(\.|$)`, to.wholeDigits())
		test += " AND match(" + plainText(column, from, to) + ", " + literal(pattern) + ")"
	}
	return "ifNull(" + test + ", false)"
}

// plainText gives the same for a value as the server spells it, and as plainrow does, if it is to have a type.
func plainText(value string, from, to sqlType) string {
	spelled := "toString(" + value + ")"
	switch {
	case to.isExactNumber():
		if from.family == boolean || from.family == text {
			spelled = replace(replace(spelled, `^true$`, "1"), `^false$`, "0")
		}
		return withoutZeroFraction(spelled)
	case to.family == date, to.family == dateTime:
		spelled = replace(spelled, `^([\d-]+)T([\d:.]+)Z?$`, `\1 \2`)
		return replace(withoutZeroFraction(spelled), ` 00:00:00$`, "")
	}
	return spelled
}

func withoutZeroFraction(spelled string) string {
	return replace(replace(spelled, `(\.\d*?)0*$`, `\1`), `\.$`, "")
}

// significantDigits leaves out the sign, the point, the exponent and the zeros at both ends.
func significantDigits(value string) string {
	digits := fmt.Sprintf("replaceRegexpAll(toString(%s), %s, '')", value, literal(`[eE][-+]?\d+$|\D`))
	return replace(digits, `^0*(.*?)0*$`, `\1`)
}

func replace(spelled, pattern, with string) string {
	return fmt.Sprintf("replaceRegexpOne(%s, %s, %s)", spelled, literal(pattern), literal(with))
}
