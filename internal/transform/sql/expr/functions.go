package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"math"

	"github.com/cockroachdb/apd/v3"
	"golang.org/x/text/cases"

	"github.com/plainrow/plainrow/change"
)

// compile is given a call's arguments, which are as many as the function takes.
type compile func(c *compiler, arguments []*Expr) *Expr

type function struct {
	least, most int
	compile     compile
}

const many = math.MaxInt

// typed makes a strict function whose parameters have fixed types.
func typed(result change.Type, apply func(*Row, []change.Value) change.Value, parameters ...change.Type) function {
	return function{len(parameters), len(parameters), func(c *compiler, a []*Expr) *Expr {
		for i, e := range a {
			a[i] = c.as(e, parameters[i])
		}
		return strict(result, a, apply)
	}}
}

func (f function) lastOptional() function {
	f.least--
	return f
}

// literal returns an argument that must be known before any row is.
func (c *compiler) literal(e *Expr, t change.Type) change.Value {
	if e = c.as(e, t); !e.constant || e.value().State == change.Null {
		c.needsFlink(c.node.Name + " with a pattern or a precision that is not a literal")
		return change.Value{}
	}
	return e.value()
}

func (c *compiler) literalText(e *Expr) string { return string(c.literal(e, textType).Bytes) }

func not(_ *Row, v []change.Value) change.Value { return boolean(v[0].Int == 0) }

var (
	substringFunction  = typed(textType, substring, textType, bigintType, bigintType).lastOptional()
	charLengthFunction = typed(intType, charLength, textType)
	locateFunction     = typed(intType, locate, textType, textType, bigintType).lastOptional()
	ceilFunction       = function{1, 1, toWhole(math.Ceil, apd.RoundCeiling)}
)

// functions holds the operators and the special forms too, under the names that the parser gives them.
var functions = map[string]function{
	"AND":              connective(false),
	"OR":               connective(true),
	"NOT":              typed(booleanType, not, booleanType),
	"=":                comparison(0),
	"<>":               comparison(-1, 1, unordered),
	"<":                comparison(-1),
	"<=":               comparison(-1, 0),
	">":                comparison(1),
	">=":               comparison(0, 1),
	"IN":               {2, many, in},
	"BETWEEN":          {3, 3, between},
	"LIKE":             {2, 3, like},
	"IS NULL":          {1, 1, isNull},
	"IS TRUE":          isTruth(true),
	"IS FALSE":         isTruth(false),
	"IS DISTINCT FROM": {2, 2, isDistinct},

	"CASE":     {3, many, searchedCase},
	"CASE OF":  {4, many, simpleCase},
	"IF":       {3, 3, searchedCase},
	"COALESCE": {1, many, coalesce},
	"IFNULL":   {2, 2, coalesce},
	"NULLIF":   {2, 2, nullIf},
	"GREATEST": extreme(1),
	"LEAST":    extreme(-1),
	"CAST":     {1, 1, castCall},
	"TRY_CAST": {1, 1, tryCast},

	"+":        {2, 2, plus.compile},
	"-":        {2, 2, minus.compile},
	"*":        {2, 2, times.compile},
	"/":        {2, 2, divide.compile},
	"%":        {2, 2, modulo.compile},
	"MOD":      {2, 2, modulo.compile},
	"UNARY +":  {1, 1, func(c *compiler, a []*Expr) *Expr { return c.numeric(a[0]) }},
	"UNARY -":  {1, 1, sameType(func(f float64) float64 { return -f }, (*apd.Decimal).Neg)},
	"ABS":      {1, 1, sameType(math.Abs, (*apd.Decimal).Abs)},
	"SIGN":     {1, 1, sameType(floatSign, decimalSign)},
	"FLOOR":    {1, 1, toWhole(math.Floor, apd.RoundFloor)},
	"CEIL":     ceilFunction,
	"CEILING":  ceilFunction,
	"ROUND":    {1, 2, toDigits(apd.RoundHalfUp)},
	"TRUNCATE": {1, 2, toDigits(apd.RoundDown)},
	"POWER":    typed(doubleType, power, doubleType, doubleType),
	"SQRT":     ofDouble(math.Sqrt),
	"EXP":      ofDouble(math.Exp),
	"LN":       ofDouble(math.Log),

	"||":               {2, 2, concat},
	"CONCAT":           {1, many, concat},
	"CONCAT_WS":        {2, many, concatWithSeparator},
	"UPPER":            letterCase(bytes.ToUpper, cases.Upper),
	"LOWER":            letterCase(bytes.ToLower, cases.Lower),
	"CHAR_LENGTH":      charLengthFunction,
	"CHARACTER_LENGTH": charLengthFunction,
	"SUBSTRING":        substringFunction,
	"SUBSTR":           substringFunction,
	"BTRIM":            trimming(bytes.Trim),
	"LTRIM":            trimming(bytes.TrimLeft),
	"RTRIM":            trimming(bytes.TrimRight),
	"LPAD":             padding(true),
	"RPAD":             padding(false),
	"LEFT":             typed(textType, left, textType, bigintType),
	"RIGHT":            typed(textType, right, textType, bigintType),
	"POSITION":         locateFunction,
	"LOCATE":           locateFunction,
	"INSTR":            typed(intType, instr, textType, textType),
	"REPLACE":          typed(textType, replace, textType, textType, textType),
	"REPEAT":           typed(textType, repeat, textType, bigintType),
	"REVERSE":          typed(textType, reverse, textType),
	"SPLIT_INDEX":      typed(textType, splitIndex, textType, textType, bigintType),
	"REGEXP":           {2, 2, regexpMatch},
	"REGEXP_REPLACE":   {3, 3, regexpReplace},
	"REGEXP_EXTRACT":   {2, 3, regexpExtract},
	"MD5":              digest(md5.New),
	"SHA256":           digest(sha256.New),
	"TO_BASE64":        {1, 1, toBase64},
	"X LITERAL":        {1, 1, bytesLiteral},

	"DATE LITERAL":          temporalLiteral(change.Date),
	"TIME LITERAL":          temporalLiteral(change.Time),
	"TIMESTAMP LITERAL":     temporalLiteral(change.DateTime),
	"INTERVAL LITERAL":      {2, 2, intervalLiteral},
	"TIMESTAMPADD":          {3, 3, timestampAdd},
	"TIMESTAMPDIFF":         {3, 3, timestampDiff},
	"FLOOR TO":              {2, 2, floorTo},
	"EXTRACT":               {2, 2, extract},
	"YEAR":                  extracting("YEAR"),
	"QUARTER":               extracting("QUARTER"),
	"MONTH":                 extracting("MONTH"),
	"WEEK":                  extracting("WEEK"),
	"DAYOFYEAR":             extracting("DOY"),
	"DAYOFMONTH":            extracting("DAY"),
	"DAYOFWEEK":             extracting("DOW"),
	"HOUR":                  extracting("HOUR"),
	"MINUTE":                extracting("MINUTE"),
	"SECOND":                extracting("SECOND"),
	"DATE_FORMAT":           {2, 2, dateFormat},
	"FROM_UNIXTIME":         {1, 2, fromUnixTime},
	"TO_TIMESTAMP_LTZ":      {1, 2, fromEpoch},
	"TO_DATE":               parsing(dateType),
	"TO_TIMESTAMP":          parsing(change.Type{Kind: change.DateTime, Scale: 3}),
	"PROCTIME":              now(instantType),
	"NOW":                   now(instantType),
	"CURRENT_TIMESTAMP":     now(instantType),
	"CURRENT_ROW_TIMESTAMP": now(instantType),
	"CURRENT_DATE":          now(dateType),
	"LOCALTIMESTAMP":        now(change.Type{Kind: change.DateTime, Scale: 3}),

	"ARRAY":          {1, many, array},
	"[]":             {2, 2, item},
	"CARDINALITY":    {1, 1, cardinality},
	"ARRAY_CONTAINS": {2, 2, arrayContains},
	"JSON_VALUE":     {2, 2, jsonValue},
}
