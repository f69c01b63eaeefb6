package format_test

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
)

// sample is a column with values that are worth trying. The first value is an ordinary one.
type sample struct {
	name string
	of   change.Type
	// values are spelled as valueOf takes them.
	values []any
}

type (
	raw     string
	missing struct{}
	reread  struct{ value any }
	list    = []any
)

func valueOf(batch *change.Batch, given any) change.Value {
	switch v := given.(type) {
	case nil:
		return change.Value{State: change.Null}
	case missing:
		return change.Value{State: change.Missing}
	case raw:
		return change.Value{State: change.Raw, Bytes: []byte(v)}
	case reread:
		value := valueOf(batch, v.value)
		value.Reread = true
		return value
	case int:
		return change.Value{Int: int64(v)}
	case uint64:
		return change.Value{Int: int64(v)}
	case float32:
		return change.FloatValue(float64(v))
	case float64:
		return change.FloatValue(v)
	case string:
		return change.Value{Bytes: []byte(v)}
	case time.Duration:
		return change.Value{Int: int64(v)}
	case time.Time:
		return change.Value{Int: v.Unix(), Nanos: int32(v.Nanosecond())}
	case list:
		var items []change.Value
		for _, item := range v {
			items = append(items, valueOf(batch, item))
		}
		value, room := batch.NewList(len(items))
		copy(room, items)
		return value
	}
	panic(fmt.Sprintf("no value is spelled as a %T", given))
}

func moment(text string) time.Time {
	at, err := time.Parse(time.DateTime, text)
	if err != nil {
		panic(err)
	}
	return at
}

func day(text string) int { return int(moment(text+" 00:00:00").Unix() / 86400) }

func kind(k change.Kind) change.Type { return change.Type{Kind: k} }

func sized(k change.Kind, precision, scale int) change.Type {
	return change.Type{Kind: k, Precision: precision, Scale: scale}
}

func refined(t change.Type, form change.Form, labels ...string) change.Type {
	t.Form, t.Labels = form, labels
	return t
}

func arrayOf(element change.Type) change.Type {
	return change.Type{Kind: change.Array, Element: &element}
}

var (
	text    = kind(change.Text)
	integer = sized(change.Int, 32, 0)
	nines   = strings.Repeat("9", 35)
)

var samples = []sample{
	{"bool", kind(change.Bool), list{1, 0, raw("2"), reread{1}}},
	{"next bool", kind(change.Bool), list{0, 1, 1}},
	{"a bool whose name is too long for one block", kind(change.Bool), list{1, 0}},

	{"int8", sized(change.Int, 8, 0), list{7, math.MinInt8, math.MaxInt8}},
	{"int32", integer, list{7, 0, -1, math.MinInt32, math.MaxInt32}},
	{"int64", sized(change.Int, 64, 0), list{7, math.MinInt64, math.MaxInt64, 1<<53 + 1}},
	{"uint16", sized(change.Uint, 16, 0), list{7, math.MaxUint16}},
	{"uint32", sized(change.Uint, 32, 0), list{7, math.MaxUint32}},
	{"uint64", sized(change.Uint, 64, 0), list{7, 0, uint64(1 << 63), uint64(math.MaxUint64)}},
	{"year", refined(sized(change.Int, 16, 0), change.Year), list{2024, 0, 2155}},
	{"bit", refined(sized(change.Bool, 1, 0), change.Bits), list{1, 0}},
	{"bits", refined(sized(change.Uint, 10, 0), change.Bits), list{5, 0, 1023}},
	{"bits64", refined(sized(change.Uint, 64, 0), change.Bits), list{5, uint64(math.MaxUint64)}},

	{"float32", kind(change.Float32), list{
		float32(1.1), float32(math.MaxFloat32), float32(math.SmallestNonzeroFloat32), math.NaN(), math.Inf(-1),
	}},
	{"float64", kind(change.Float64), list{
		-1.1, math.Copysign(0, -1), 1e-7, 1e21, math.MaxFloat64, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1),
	}},

	{"decimal", sized(change.Decimal, 10, 2), list{"12.50", "0.00", "-0.01", "99999999.99", "1.28", "-1.29", raw("NaN")}},
	{"decimal38", sized(change.Decimal, 38, 3), list{"1.000", nines + ".999", "-" + nines + ".999"}},
	{"decimal65", sized(change.Decimal, 65, 30), list{"1." + nines[:30], "-" + nines + "." + nines[:30]}},
	{"any scale", kind(change.Decimal), list{"1.50", "0", "-" + nines + nines, "0." + nines, raw("-Infinity")}},
	{"money", refined(sized(change.Decimal, 19, 2), change.Money), list{"1.00", "-92233720368547758.08"}},

	{"text", text, list{
		"Ann", "", " ", "null", `\N`, `"`, `'`, `\`, "a,b;c", "tab\t", "cr\r\nlf\n", "\x00\x1f\x7f", "=1+1", " @a", "张三😀",
		"\u2028", strings.Repeat("long ", 5000), reread{"again"},
	}},
	{`名 "quoted", _x0020_`, text, list{"a", raw(`a "raw" one`)}},
	{"enum", refined(text, change.Enum, "new", "a,b", ""), list{"new", "a,b", ""}},
	{"uuid", refined(text, change.UUID), list{"123e4567-e89b-12d3-a456-426614174000"}},
	{"xml", refined(text, change.XML), list{"<a/>", "<a b=\"'\">\n&amp;</a>"}},
	{"bit text", refined(sized(change.Text, 9, 0), change.Bits), list{"100000001", "000000000", "000000011"}},
	{"point", refined(text, change.Point), list{"POINT(1.5 -2)", "SRID=4326;POINT(-179.99999999999997 1e-300)"}},
	{"geometry", refined(text, change.Geometry), list{
		"LINESTRING(0 0,0.1 1)", "SRID=3857;POLYGON((0 0,1 0,1 1,0 0))", "GEOMETRYCOLLECTION EMPTY",
	}},
	{"zoned time", refined(text, change.ZonedTime), list{"03:04:05+00:00", "03:04:05.5+05:30", "24:00:00-15:59"}},
	{"interval", refined(text, change.Interval), list{"PT4H5M6.000001S", "PT0S", "PT-1.5S", "P1Y2M", "P-178000000Y"}},

	{"binary", kind(change.Binary), list{"\x00\xff", "", "\xfb\xef\xbe", strings.Repeat("\x80", 200)}},
	{"json", kind(change.JSON), list{`{"a":[1,null,"张"]}`, "[]", `"null"`, `"=\"\n"`, "1e400", "-1.50", raw("null")}},

	{"date", kind(change.Date), list{
		day("2024-02-29"), -1, day("0001-01-01"), day("1582-10-10"), day("9999-12-31"), raw("0000-00-00"), raw("infinity"),
	}},
	{"datetime0", kind(change.DateTime), list{moment("2024-02-29 01:02:03"), moment("1969-12-31 23:59:59")}},
	{"datetime6", sized(change.DateTime, 0, 6), list{
		moment("2024-02-29 01:02:03.000001"), moment("0001-01-01 00:00:00"), moment("9999-12-31 23:59:59.999999"),
		moment("1969-12-31 23:59:59.5"), raw("-infinity"),
	}},
	{"datetime9", sized(change.DateTime, 0, 9), list{
		moment("2024-02-29 01:02:03.000000001"), moment("9999-12-31 23:59:59.999999999"),
	}},
	{"instant3", sized(change.Instant, 0, 3), list{
		moment("2024-02-29 01:02:03.004"), moment("0001-01-01 00:00:00"), moment("1969-12-31 23:59:59.999"),
		raw("infinity"),
	}},
	{"instant9", sized(change.Instant, 0, 9), list{moment("2024-02-29 01:02:03.000000001")}},
	{"time0", kind(change.Time), list{time.Hour, time.Duration(0), 24 * time.Hour}},
	{"time6", sized(change.Time, 0, 6), list{time.Hour + time.Microsecond, -time.Microsecond, -838 * time.Hour}},

	{"set", refined(arrayOf(text), change.Set, "a", "b"), list{list{"a", "b"}, list{}, list{"b"}}},
	{"vector", refined(arrayOf(kind(change.Float32)), change.Vector), list{list{float32(0.1), -2.0}, list{}}},
	{"ints", arrayOf(integer), list{list{1, nil, -3}, list{}, list{list{1, 2}, list{nil, 4}}, raw("[0:1]={1,2}")}},
	{"texts", arrayOf(text), list{list{"a", "b"}, list{"", "null", nil, `"`, ","}}},
	{"decimals", arrayOf(sized(change.Decimal, 5, 2)), list{list{"1.50", "-999.99"}}},
	{"binaries", arrayOf(kind(change.Binary)), list{list{"\xff", ""}}},
	{"instants", arrayOf(sized(change.Instant, 0, 6)), list{list{moment("2024-02-29 01:02:03.000004"), nil}}},
}

// untyped stands apart, since formats with a schema refuse it.
var untyped = sample{"untyped", refined(kind(change.JSON), change.Untyped), list{"1.50", `"=a\"b"`, `{"a":[1]}`, "true"}}
