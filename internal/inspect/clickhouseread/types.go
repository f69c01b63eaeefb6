package clickhouseread

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
)

// reader is the way to read one of the server's types exactly.
type reader struct {
	as change.Type
	// expression has %s for the column. The server spells its result as text.
	expression string
	parse      parser
}

// parser turns lent text into a value, and reports whether it could.
type parser func(batch *change.Batch, text []byte) (change.Value, bool)

// declaration finds a type's name and its first number, inside any wrappers.
var declaration = regexp.MustCompile(`^(?:LowCardinality\(|Nullable\()*(\w*)(?:\((\d))?`)

// readerOf reads dates and times as numbers, since a server may spell a distant year as the nearest that it knows.
func readerOf(native string) reader {
	parts := declaration.FindStringSubmatch(native)
	switch name := parts[1]; {
	case name == "Bool":
		return reader{change.Type{Kind: change.Bool}, "toUInt8(%s)", parseInteger}
	case name == "Decimal", strings.HasPrefix(strings.TrimPrefix(name, "U"), "Int"):
		// Any precision says that the zeros after the point are the column's, and not the value's.
		return reader{change.Type{Kind: change.Decimal, Precision: 1}, "%s", keepBytes}
	case name == "Float32":
		return reader{change.Type{Kind: change.Float32}, "reinterpretAsUInt64(toFloat64(%s))", parseFloatBits}
	case name == "Float64":
		return reader{change.Type{Kind: change.Float64}, "reinterpretAsUInt64(%s)", parseFloatBits}
	case name == "Date", name == "Date32":
		return reader{change.Type{Kind: change.Date}, "toInt32(%s)", parseInteger}
	case name == "DateTime":
		return reader{change.Type{Kind: change.Instant}, "toUInt32(%s)", parseInteger}
	case name == "DateTime64":
		scale, _ := strconv.Atoi(parts[2]) // the catalog always spells it
		return reader{change.Type{Kind: change.Instant, Scale: scale}, "reinterpretAsInt64(%s)", tickParser(scale)}
	case name == "String":
		// It has the source's bytes as they are. In a column of text they would be taken for base64.
		return reader{change.Type{Kind: change.Binary}, "%s", keepBytes}
	}
	return reader{change.Type{Kind: change.Text}, "%s", keepBytes}
}

func keepBytes(batch *change.Batch, text []byte) (change.Value, bool) {
	return change.Value{Bytes: batch.Keep(append(batch.Scratch, text...))}, true
}

func parseInteger(_ *change.Batch, text []byte) (change.Value, bool) {
	n, err := strconv.ParseInt(string(text), 10, 64)
	return change.Value{Int: n}, err == nil
}

func parseFloatBits(_ *change.Batch, text []byte) (change.Value, bool) {
	bits, err := strconv.ParseUint(string(text), 10, 64)
	return change.FloatValue(math.Float64frombits(bits)), err == nil
}

// tickParser reads the ticks since 1970 of a DateTime64 with that many digits after the point.
func tickParser(scale int) parser {
	perSecond := int64(math.Pow10(scale))
	return func(_ *change.Batch, text []byte) (change.Value, bool) {
		ticks, err := strconv.ParseInt(string(text), 10, 64)
		at := time.Unix(ticks/perSecond, ticks%perSecond*(int64(time.Second)/perSecond))
		return change.Value{Int: at.Unix(), Nanos: int32(at.Nanosecond())}, err == nil
	}
}
