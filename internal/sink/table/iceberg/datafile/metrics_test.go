package datafile

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func primitives() []iceberg.Type {
	return []iceberg.Type{
		iceberg.BooleanType{}, iceberg.Int32Type{}, iceberg.Int64Type{}, iceberg.Float32Type{}, iceberg.Float64Type{},
		iceberg.DecimalTypeOf(4, 2), iceberg.DecimalTypeOf(18, 0), iceberg.DecimalTypeOf(38, 10), iceberg.StringType{},
		iceberg.BinaryType{}, iceberg.DateType{}, iceberg.TimestampType{}, iceberg.TimestampTzType{},
	}
}

func fieldOf(t testing.TB, id int, kind iceberg.Type) Field {
	t.Helper()
	field, err := FieldOf(iceberg.NestedField{ID: id, Name: "c" + string(rune('a'+id)), Type: kind})
	must(t, err)
	return field
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomValue favours edges. It makes the value and the literal each in its own way.
func randomValue(random *rand.Rand, kind iceberg.Type) (change.Value, iceberg.Literal) {
	n := int64(random.Uint64()) >> random.IntN(64)
	f := pick(random, 0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), float64(n)/7)
	switch kind := kind.(type) {
	case iceberg.BooleanType:
		return change.Value{Int: n & 1}, iceberg.BoolLiteral(n&1 == 1)
	case iceberg.Int32Type:
		return change.Value{Int: int64(int32(n))}, iceberg.Int32Literal(n)
	case iceberg.Int64Type:
		return change.Value{Int: n}, iceberg.Int64Literal(n)
	case iceberg.Float32Type:
		return change.FloatValue(float64(float32(f))), iceberg.Float32Literal(f)
	case iceberg.Float64Type:
		return change.FloatValue(f), iceberg.Float64Literal(f)
	case iceberg.DateType:
		return change.Value{Int: n % 700_000}, iceberg.DateLiteral(n % 700_000)
	case iceberg.TimestampType, iceberg.TimestampTzType:
		at := time.UnixMicro(n >> 8)
		return change.Value{Int: at.Unix(), Nanos: int32(at.Nanosecond())}, iceberg.TimestampLiteral(n >> 8)
	case iceberg.DecimalType:
		return randomDecimal(random, kind, n)
	case iceberg.StringType:
		text := strings.Repeat(pick(random, "a", "é", "\U0010ffff"), pick(random, 0, 14, 15, 16))
		for range random.IntN(4) {
			text += pick(random, "\x00", "z", "\x7f", "\u07ff", "\ud7ff", "\ufffd", "\uffff", "\U0010ffff")
		}
		return change.Value{Bytes: []byte(text)}, iceberg.StringLiteral(text)
	default:
		data := bytes.Repeat([]byte{pick[byte](random, 0, 0x7f, 0xff)}, pick(random, 0, 14, 15, 16))
		for range random.IntN(4) {
			data = append(data, pick[byte](random, 0, 0x80, 0xfe, 0xff))
		}
		return change.Value{Bytes: data}, iceberg.BinaryLiteral(data)
	}
}

func randomDecimal(random *rand.Rand, kind iceberg.DecimalType, n int64) (change.Value, iceberg.Literal) {
	power := func(digits int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil) }
	unscaled := new(big.Int).Lsh(big.NewInt(n), pick[uint](random, 0, 7, 63))
	unscaled.Rem(unscaled, power(kind.Precision()))
	text := new(big.Rat).SetFrac(unscaled, power(kind.Scale())).FloatString(kind.Scale())
	twosComplement := new(big.Int).Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), 128))
	literal, _ := iceberg.LiteralFromBytes(kind, twosComplement.FillBytes(make([]byte, 16)))
	return change.Value{Bytes: []byte(text)}, literal
}

func floatOf(literal iceberg.Literal) (_ float64, isFloat bool) {
	switch f := literal.(type) {
	case iceberg.Float32Literal:
		return float64(f), true
	case iceberg.Float64Literal:
		return float64(f), true
	}
	return 0, false
}

// compare has Iceberg's order, where -0.0 comes before 0.0.
func compare(a, b iceberg.Literal) int {
	if x, isFloat := floatOf(a); isFloat {
		y, _ := floatOf(b)
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	}
	switch x := a.(type) {
	case iceberg.BoolLiteral:
		return cmp.Compare(x.String(), b.String())
	case iceberg.Int32Literal:
		return cmp.Compare(x, b.(iceberg.Int32Literal))
	case iceberg.Int64Literal:
		return cmp.Compare(x, b.(iceberg.Int64Literal))
	case iceberg.DateLiteral:
		return cmp.Compare(x, b.(iceberg.DateLiteral))
	case iceberg.TimestampLiteral:
		return cmp.Compare(x, b.(iceberg.TimestampLiteral))
	case iceberg.DecimalLiteral:
		return x.Val.BigInt().Cmp(b.(iceberg.DecimalLiteral).Val.BigInt())
	case iceberg.StringLiteral:
		return cmp.Compare(x, b.(iceberg.StringLiteral))
	default:
		return bytes.Compare(a.(iceberg.BinaryLiteral), b.(iceberg.BinaryLiteral))
	}
}

func measure(t *testing.T, field Field, batch *change.Batch, values ...change.Value) []catalog.ColumnMetrics {
	t.Helper()
	writer, err := parquetfile.NewWriter(io.Discard, []Field{field})
	must(t, err)
	for i, value := range values {
		must(t, writer.Write(batch, []change.Value{value}))
		if i == 1 {
			must(t, writer.Flush())
		}
	}
	summary, err := writer.Close()
	must(t, err)
	return metricsOf([]Field{field}, summary.Columns, int64(len(values)))
}

func TestMetricsHoldForEveryValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range primitives() {
		t.Run(kind.String(), func(t *testing.T) {
			for range 300 {
				checkRandomMetrics(t, random, kind)
			}
		})
	}
}

func checkRandomMetrics(t *testing.T, random *rand.Rand, kind iceberg.Type) {
	var values []change.Value
	var ordered []iceberg.Literal
	var nulls, nans int64
	for range 1 + random.IntN(5) {
		value, literal := randomValue(random, kind)
		f, _ := floatOf(literal)
		switch {
		case random.IntN(5) == 0:
			value = change.Value{State: change.Null}
			nulls++
		case math.IsNaN(f):
			nans++
		default:
			ordered = append(ordered, literal)
		}
		values = append(values, value)
	}

	got := measure(t, fieldOf(t, 7, kind), new(change.Batch), values...)[0]
	isFloat := kind.Equals(iceberg.Float32Type{}) || kind.Equals(iceberg.Float64Type{})
	if got.ID != 7 || got.Values != int64(len(values)) || got.Nulls != nulls || got.Size == 0 {
		t.Fatalf("%v has the metrics %+v", values, got)
	}
	if (got.NaNs != nil) != isFloat || isFloat && *got.NaNs != nans {
		t.Fatalf("%v has a wrong count of NaNs", values)
	}
	if (got.Lower != nil) != (len(ordered) > 0) || got.Lower == nil && got.Upper != nil {
		t.Fatalf("%v has the bounds %x and %x", ordered, got.Lower, got.Upper)
	}
	requireBound(t, kind, got.Lower, -1, ordered)
	requireBound(t, kind, got.Upper, 1, ordered)
}

func requireBound(t *testing.T, kind iceberg.Type, data []byte, side int, values []iceberg.Literal) {
	t.Helper()
	if data == nil {
		return
	}
	bound, err := iceberg.LiteralFromBytes(kind, data)
	must(t, err)
	length := len(data)
	if kind.Equals(iceberg.StringType{}) {
		length = utf8.RuneCount(data)
		if !utf8.Valid(data) {
			t.Fatalf("%x is not text", data)
		}
	}
	if length > 16 {
		t.Fatalf("%x is too long", data)
	}
	for _, value := range values {
		if compare(value, bound)*side > 0 {
			t.Fatalf("%q is outside of the bound %q", value, bound)
		}
	}
}

func TestBoundsHaveTheFormOfTheSpecification(t *testing.T) {
	text := func(s string) change.Value { return change.Value{Bytes: []byte(s)} }
	a15, top := strings.Repeat("a", 15), strings.Repeat("\U0010ffff", 16)
	const none = "none"
	for _, c := range []struct {
		kind         iceberg.Type
		value        change.Value
		lower, upper string
	}{
		{iceberg.Int32Type{}, change.Value{Int: -2}, "\xfe\xff\xff\xff", "\xfe\xff\xff\xff"},
		{iceberg.Float32Type{}, change.FloatValue(0), "\x00\x00\x00\x80", "\x00\x00\x00\x00"},
		{iceberg.Float64Type{}, change.FloatValue(math.NaN()), none, none},
		{iceberg.DecimalTypeOf(9, 2), text("1.28"), "\x00\x80", "\x00\x80"},
		{iceberg.DecimalTypeOf(38, 2), text("-1.28"), "\x80", "\x80"},
		{iceberg.DecimalTypeOf(9, 2), text("0.00"), "\x00", "\x00"},
		{iceberg.StringType{}, text(""), "", ""},
		{iceberg.StringType{}, text(a15 + "é"), a15 + "é", a15 + "é"},
		{iceberg.StringType{}, text(a15 + "éx"), a15 + "é", a15 + "ê"},
		{iceberg.StringType{}, text(a15 + "\ud7ffx"), a15 + "\ud7ff", a15 + "\ue000"},
		{iceberg.StringType{}, text(a15 + "\U0010ffffx"), a15 + "\U0010ffff", a15[1:] + "b"},
		{iceberg.StringType{}, text(top + "x"), top, none},
		{iceberg.BinaryType{}, text(a15 + "\xffx"), a15 + "\xff", a15[1:] + "b"},
		{iceberg.BinaryType{}, text(strings.Repeat("\xff", 17)), strings.Repeat("\xff", 16), none},
	} {
		got := measure(t, fieldOf(t, 1, c.kind), new(change.Batch), c.value)[0]
		is := func(bound []byte, want string) bool {
			return bound == nil && want == none || bound != nil && string(bound) == want
		}
		if !is(got.Lower, c.lower) || !is(got.Upper, c.upper) {
			t.Errorf("%s %v has the bounds %q and %q", c.kind, c.value, got.Lower, got.Upper)
		}
	}
}

func TestAListHasNoMetrics(t *testing.T) {
	var batch change.Batch
	list, items := batch.NewList(1)
	items[0] = change.Value{Int: 5}
	field := fieldOf(t, 1, &iceberg.ListType{ElementID: 2, Element: iceberg.Int32Type{}})
	if got := measure(t, field, &batch, list); len(got) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestTypesGoBothWays(t *testing.T) {
	for _, primitive := range primitives() {
		for _, kind := range []iceberg.Type{primitive, &iceberg.ListType{ElementID: 2, Element: primitive}} {
			if got := TypeOf(fieldOf(t, 1, kind)); !got.Equals(kind) {
				t.Errorf("%s comes back as %s", kind, got)
			}
		}
	}
	for _, kind := range []iceberg.Type{
		iceberg.UUIDType{}, iceberg.TimeType{}, iceberg.TimestampNsType{}, iceberg.FixedTypeOf(3), &iceberg.StructType{},
		&iceberg.ListType{Element: iceberg.Int32Type{}, ElementRequired: true},
		&iceberg.ListType{Element: &iceberg.ListType{Element: iceberg.Int32Type{}}},
	} {
		if _, err := FieldOf(iceberg.NestedField{Type: kind}); err == nil {
			t.Errorf("%s is taken", kind)
		}
	}
}
