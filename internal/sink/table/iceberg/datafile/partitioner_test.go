package datafile

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

func partitioner(t *testing.T, kind iceberg.Type, transform string) (*Partitioner, error) {
	t.Helper()
	spec := []catalog.PartitionField{{SourceID: 1, Transform: transform}, {SourceID: 2, Transform: transform}}
	return NewPartitioner(3, spec, []Field{fieldOf(t, 1, kind), fieldOf(t, 2, kind)})
}

func TestPartitionsOfTheSpecificationsExamples(t *testing.T) {
	text := func(s string) change.Value { return change.Value{Bytes: []byte(s)} }
	at := func(s string) change.Value {
		parsed, err := time.Parse("2006-01-02T15:04:05", s)
		must(t, err)
		return change.Value{Int: parsed.Unix(), Nanos: int32(parsed.Nanosecond())}
	}
	// With so many buckets, a bucket is the hash without its sign.
	const hash = "bucket[2147483647]"
	bucket := func(hash int32) iceberg.Literal { return iceberg.Int32Literal(hash & (1<<31 - 1)) }
	decimal, err := iceberg.LiteralFromBytes(iceberg.DecimalTypeOf(9, 2), []byte{0x04, 0x1a}) // 10.50
	must(t, err)
	before1970 := at("1969-12-31T23:59:59.999999")
	for _, c := range []struct {
		kind      iceberg.Type
		transform string
		value     change.Value
		want      iceberg.Literal
	}{
		{iceberg.Int32Type{}, hash, change.Value{Int: 34}, bucket(2017239379)},
		{iceberg.Int64Type{}, hash, change.Value{Int: 34}, bucket(2017239379)},
		{iceberg.DecimalTypeOf(9, 2), hash, text("14.20"), bucket(-500754589)},
		{iceberg.DateType{}, hash, change.Value{Int: 17486}, bucket(-653330422)},
		{iceberg.TimestampType{}, hash, at("2017-11-16T22:31:08"), bucket(-2047944441)},
		{iceberg.TimestampTzType{}, hash, at("2017-11-16T22:31:08.000001"), bucket(-1207196810)},
		{iceberg.StringType{}, hash, text("iceberg"), bucket(1210000089)},
		{iceberg.BinaryType{}, hash, text("\x00\x01\x02\x03"), bucket(-188683207)},
		{iceberg.Int32Type{}, "truncate[10]", change.Value{Int: 1}, iceberg.Int32Literal(0)},
		{iceberg.Int64Type{}, "truncate[10]", change.Value{Int: -1}, iceberg.Int64Literal(-10)},
		{iceberg.DecimalTypeOf(9, 2), "truncate[50]", text("10.65"), decimal},
		{iceberg.StringType{}, "truncate[3]", text("ïceberg"), iceberg.StringLiteral("ïce")},
		{iceberg.BinaryType{}, "truncate[3]", text("\x01\x02\x03\x04\x05"), iceberg.BinaryLiteral("\x01\x02\x03")},
		{iceberg.TimestampType{}, "year", at("2017-11-16T22:31:08"), iceberg.Int32Literal(47)},
		{iceberg.TimestampType{}, "year", before1970, iceberg.Int32Literal(-1)},
		{iceberg.TimestampType{}, "month", before1970, iceberg.Int32Literal(-1)},
		{iceberg.TimestampType{}, "day", before1970, iceberg.DateLiteral(-1)},
		{iceberg.TimestampTzType{}, "hour", before1970, iceberg.Int32Literal(-1)},
		{iceberg.TimestampTzType{}, "hour", at("1969-12-31T23:00:00"), iceberg.Int32Literal(-1)},
		{iceberg.DateType{}, "month", change.Value{Int: -365}, iceberg.Int32Literal(-12)},
		{iceberg.DateType{}, "year", change.Value{Int: -366}, iceberg.Int32Literal(-2)},
		{iceberg.DateType{}, "day", change.Value{State: change.Raw, Bytes: []byte("0000-00-00")}, nil},
		{iceberg.StringType{}, "identity", change.Value{}, iceberg.StringLiteral("")},
		{iceberg.Float64Type{}, "void", change.FloatValue(1), nil},
	} {
		p, err := partitioner(t, c.kind, c.transform)
		must(t, err)
		want := catalog.NewPartition(3, []iceberg.Literal{c.want, nil})
		if got := p.Partition([]change.Value{c.value, {State: change.Null}}); got != want {
			t.Errorf("%s of the %s %v is %v, and not %v", c.transform, c.kind, c.value, got, want)
		}
	}
}

func TestPartitionsAreThoseOfIcebergsTransforms(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	allowed := 0
	for _, name := range []string{"identity", "year", "month", "day", "hour", "bucket[5]", "truncate[15]"} {
		transform, err := iceberg.ParseTransform(name)
		must(t, err)
		for _, kind := range primitives() {
			p, err := partitioner(t, kind, name)
			if err != nil {
				continue
			}
			allowed++
			row, results := make([]change.Value, 2), make([]iceberg.Literal, 2)
			for range 2000 {
				for i := range row {
					value, literal := randomValue(random, kind)
					isValid := random.IntN(4) > 0
					if !isValid {
						value.State = change.Null
					}
					row[i], results[i] = value, nil
					if isValid {
						results[i] = transform.Apply(iceberg.Optional[iceberg.Literal]{Val: literal, Valid: true}).Val
					}
				}
				if got, want := p.Partition(row), catalog.NewPartition(3, results); got != want {
					t.Fatalf("%s of the %s %v is %v, and not %v", name, kind, row, got, want)
				}
			}
		}
	}
	if want := 11 + 3*3 + 2 + 10 + 7; allowed != want {
		t.Errorf("%d pairs of transform and type are allowed, and not %d", allowed, want)
	}
}

func TestTransformsThatDoNotSuitAreRefused(t *testing.T) {
	for _, c := range []struct {
		kind            iceberg.Type
		transform, want string
	}{
		{iceberg.Float64Type{}, "identity", "floats and lists"},
		{&iceberg.ListType{Element: iceberg.Int32Type{}}, "identity", "floats and lists"},
		{iceberg.DateType{}, "hour", "takes a timestamp"},
		{iceberg.StringType{}, "day", "takes a date or a timestamp"},
		{iceberg.DateType{}, "truncate[2]", "takes an integer"},
		{iceberg.Int32Type{}, "truncate[2000000000]", "at most"},
		{iceberg.BooleanType{}, "bucket[2]", "does not allow"},
		{iceberg.Int32Type{}, "zorder", "unknown transform"},
	} {
		if _, err := partitioner(t, c.kind, c.transform); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %s gives %v", c.transform, c.kind, err)
		}
	}
	if _, err := NewPartitioner(0, []catalog.PartitionField{{SourceID: 1, Transform: "day"}}, nil); err == nil {
		t.Error("a column that is not there is taken")
	}
}

func TestAKnownPartitionAllocatesNothing(t *testing.T) {
	fields := []Field{fieldOf(t, 1, iceberg.Int64Type{}), fieldOf(t, 2, iceberg.TimestampType{})}
	for _, spec := range [][]catalog.PartitionField{
		nil,
		{{SourceID: 1, Transform: "bucket[4]"}, {SourceID: 2, Transform: "month"}},
	} {
		p, err := NewPartitioner(0, spec, fields)
		must(t, err)
		row := make([]change.Value, 2)
		allocations := testing.AllocsPerRun(1, func() {
			for n := range int64(1000) {
				row[0].Int, row[1].Int = n, n*10_000
				p.Partition(row)
			}
		})
		if allocations > 0 {
			t.Errorf("%v takes %v allocations", spec, allocations)
		}
	}
}
