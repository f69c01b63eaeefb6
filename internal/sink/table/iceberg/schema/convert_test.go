package schema

import (
	"math"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
)

var (
	intType  = change.Type{Kind: change.Int, Precision: 32}
	longType = change.Type{Kind: change.Int, Precision: 64}
)

func decimalOf(precision, scale int) change.Type {
	return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}
}

func TestAValueIsExactOrRaw(t *testing.T) {
	digits := func(text string) change.Value { return change.Value{Bytes: []byte(text)} }
	unsigned := change.Type{Kind: change.Uint, Precision: 64}
	nanos := change.Type{Kind: change.DateTime, Scale: 9}
	micros := change.Type{Kind: change.DateTime, Scale: 6}
	for _, c := range []struct {
		from, to change.Type
		value    change.Value
		want     string
	}{
		{unsigned, StoredType(unsigned), change.Value{Int: -1}, "18446744073709551615"},
		{unsigned, longType, change.Value{Int: -1}, "raw 18446744073709551615"},
		{longType, intType, change.Value{Int: math.MinInt32}, "-2147483648"},
		{longType, intType, change.Value{Int: math.MaxInt32 + 1}, "raw 2147483648"},
		{decimalOf(10, 4), decimalOf(10, 2), digits("-1.2000"), "-1.20"},
		{decimalOf(10, 4), decimalOf(10, 2), digits("1.2345"), "raw 1.2345"},
		{decimalOf(10, 0), decimalOf(3, 1), digits("100"), "raw 100"},
		{decimalOf(10, 2), longType, digits("100.00"), "100"},
		{decimalOf(10, 2), longType, digits("100.50"), "raw 100.50"},
		{decimalOf(65, 30), textType, digits("1.500"), "1.500"},
		{intType, change.Type{Kind: change.Bool}, change.Value{Int: 2}, "raw 2"},
		{textType, intType, digits("12"), "raw 12"},
		{change.Type{Kind: change.Float64}, change.Type{Kind: change.Float32}, change.FloatValue(0.1), "raw 0.1"},
		{change.Type{Kind: change.Float64}, change.Type{Kind: change.Float32}, change.FloatValue(0.5), "0.5"},
		{nanos, micros, change.Value{Nanos: 1}, "raw 1970-01-01T00:00:00.000000001"},
		{nanos, micros, change.Value{Nanos: 1000}, "1970-01-01T00:00:00.000001"},
	} {
		batch, value := new(change.Batch), c.value
		NewConverter(c.from, c.to)(batch, &value)
		got := string(table.AppendText(nil, c.to, batch, &value))
		if value.State == change.Raw {
			got = "raw " + got
		}
		if got != c.want {
			t.Errorf("%+v from %+v to %+v is %s, want %s", c.value, c.from, c.to, got, c.want)
		}
	}
}

func TestAUnionHoldsBothTypes(t *testing.T) {
	flag := change.Type{Kind: change.Bool}
	for _, c := range [][3]change.Type{
		{intType, longType, longType},
		{flag, intType, intType},
		{longType, decimalOf(5, 2), decimalOf(21, 2)},
		{decimalOf(38, 0), decimalOf(5, 2), textType},
		{{Kind: change.Float32}, {Kind: change.Float64}, {Kind: change.Float64}},
		{longType, {Kind: change.Float64}, textType},
		{{Kind: change.Array, Element: &intType}, {Kind: change.Array, Element: &textType}, {Kind: change.Array, Element: &textType}},
	} {
		if !IsSame(union(c[0], c[1]), c[2]) || !IsSame(union(c[1], c[0]), c[2]) {
			t.Errorf("%+v and %+v give %+v, want %+v", c[0], c[1], union(c[0], c[1]), c[2])
		}
	}
}
