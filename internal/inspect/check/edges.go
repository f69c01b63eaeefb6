package check

import (
	"math"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
)

var texts = []string{
	"", " ", "a", "null", "NULL", `\N`, "0", "-1.50", "true", `"`, `'`, `''quoted`, `\`, "a,b;c",
	"tab\there", "line\nfeed", "cr\r\nlf\r", "\x00\x01\x1f\x7f",
	"=1+1", "+1", "-", "@sum", " =a", "＝1",
	"张三", "😀", "é\u0301", "\u2028\u2029", "\ufeff", "\ufffd",
	"<&>", `{"a":1}`, "[1]", " padded ", strings.Repeat("long ", 1000),
}

var textsOfForm = map[change.Form][]string{
	change.UUID: {
		"00000000-0000-0000-0000-000000000000",
		"ffffffff-ffff-ffff-ffff-ffffffffffff",
		"123e4567-e89b-12d3-a456-426614174000",
	},
	change.XML:   {"<a/>", "<a b=\"'\">\n张 &amp;</a>"},
	change.Point: {"POINT(0 0)", "POINT(-179.99999999999997 1e-300)", "SRID=4326;POINT(1.5 -2)"},
	change.Geometry: {
		"POINT(1 2)",
		"SRID=3857;POLYGON((0 0,1 0,1 1,0 0))",
		"GEOMETRYCOLLECTION(MULTIPOINT((1 2),(3 4)),LINESTRING(0 0,0.1 1))",
		"GEOMETRYCOLLECTION EMPTY",
	},
	change.ZonedTime: {"00:00:00+00:00", "03:04:05+05:30", "24:00:00-15:59"},
	change.Interval:  {"PT0S", "PT-1.5S", "PT4H5M6.000001S", "P3DT4H", "P1Y2M", "P-178000000Y"},
}

var documents = []string{
	"{}", "[]", "0", "-1.50", "true", `""`, `"null"`, `"=a\"\\\n"`, `{"a":[1,null,{"b":"张三😀"}],"":{}}`,
	"123456789012345678901234567890.123456789012345678901234567890", "1e400",
	strings.Repeat("[", 90) + strings.Repeat("]", 90),
}

var floats = []float64{
	0, math.Copysign(0, -1), 1, -1.1, 0.1 + 0.2, 1e-7, 1e21, 1<<53 + 2, math.MaxFloat32, math.SmallestNonzeroFloat32,
	math.MaxFloat64, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1), math.Inf(-1),
}

func unix(year int, month time.Month, day, second int) int64 {
	return time.Date(year, month, day, 0, 0, second, 0, time.UTC).Unix()
}

var moments = []int64{
	unix(1, 1, 1, 0), unix(10000, 1, 1, -1), // the first and the last
	0, -1, unix(1582, 10, 10, 0), unix(2024, 2, 29, 9000), math.MaxInt32 + 1,
}

var binaries = []string{"", "\x00", "\xff\xfe\x00", "\xfb\xef\xbe", texts[len(texts)-1]}
