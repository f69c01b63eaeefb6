package parquetfile

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
)

func decimalType(precision, scale int) change.Type {
	return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}
}

func arrayOf(t change.Type) change.Type { return change.Type{Kind: change.Array, Element: &t} }

// everyField has each type, alone and in an array, required and not.
func everyField() []Field {
	types := []change.Type{
		{Kind: change.Bool}, {Kind: change.Float32}, {Kind: change.Float64}, {Kind: change.Text},
		{Kind: change.Binary}, {Kind: change.Date}, {Kind: change.Int, Precision: 32},
		{Kind: change.Int, Precision: 64},
		{Kind: change.DateTime, Scale: 6}, {Kind: change.Instant, Scale: 6},
		decimalType(1, 1), decimalType(9, 2), decimalType(10, 0), decimalType(18, 18), decimalType(19, 4),
		decimalType(26, 0), decimalType(38, 10),
	}
	var fields []Field
	for _, t := range types {
		for _, variant := range []Field{{Type: t}, {Type: t, Required: true}, {Type: arrayOf(t), Required: t.Scale == 6}} {
			variant.ID = len(fields) + 1
			variant.ElementID = variant.ID + 1000
			variant.Name = fmt.Sprintf("a.b, é %d", 100-variant.ID)
			fields = append(fields, variant)
		}
	}
	return fields
}

// sample is rows whose values vary little at first, so that dictionaries are used and then given up.
type sample struct {
	fields []Field
	batch  change.Batch
	rows   [][]change.Value
}

func newSample(seed uint64, fields []Field, rows int) *sample {
	s := &sample{fields: fields}
	random := rand.New(rand.NewPCG(seed, 1))
	source := rand.NewPCG(0, 0)
	for number := range rows {
		row := make([]change.Value, len(fields))
		for i, field := range fields {
			variety := uint64(math.MaxUint64)
			if number < rows/2 {
				variety = 20
			}
			source.Seed(seed+uint64(i), random.Uint64N(variety))
			row[i] = s.value(rand.New(source), field.Type, field.Required)
			if !field.Required && number > rows/8 && number < rows/3 {
				row[i] = change.Value{State: change.Null}
			}
		}
		s.rows = append(s.rows, row)
	}
	return s
}

func (s *sample) value(random *rand.Rand, t change.Type, required bool) change.Value {
	if !required && random.IntN(5) == 0 {
		return change.Value{State: change.Null}
	}
	number := int64(random.Uint64()) >> random.IntN(64)
	if random.IntN(8) == 0 {
		number = []int64{math.MinInt64, math.MaxInt64, math.MinInt32, math.MaxInt32}[random.IntN(4)]
	}
	switch t.Kind {
	case change.Bool:
		return change.Value{Int: number & 1}
	case change.Float32, change.Float64:
		f := float64(number) / 7
		if random.IntN(4) == 0 {
			f = []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1)}[random.IntN(4)]
		}
		if !required && random.IntN(20) == 0 {
			f = math.Float64frombits(0x7ff8 << 48) // the one NaN that Java writes
		}
		if t.Kind == change.Float32 {
			f = float64(float32(f))
		}
		return change.FloatValue(f)
	case change.Text, change.Binary:
		pieces := []string{"a", "é", "\x00", "\U0010FFFF", "\uD7FF", "\uFFFD", "日"}
		if t.Kind == change.Binary {
			pieces = []string{"\xff", "\x00", "\x80"}
		}
		text := strings.Repeat(pieces[random.IntN(len(pieces))], random.IntN(1<<random.IntN(10)))
		return change.Value{Bytes: []byte(text + fmt.Sprint(number)[:random.IntN(2)])}
	case change.Decimal:
		digits := []byte("0")
		for range random.IntN(t.Precision + 1) {
			digits = append(digits, "01234567899999"[random.IntN(14)])
		}
		unscaled, _ := new(big.Int).SetString(string(digits), 10)
		if number < 0 {
			unscaled.Neg(unscaled)
		}
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
		return change.Value{Bytes: []byte(new(big.Rat).SetFrac(unscaled, unit).FloatString(t.Scale))}
	case change.DateTime, change.Instant:
		seconds, micros := new(big.Int).DivMod(big.NewInt(number), big.NewInt(1e6), new(big.Int))
		return change.Value{Int: seconds.Int64(), Nanos: int32(micros.Int64()) * 1e3}
	case change.Array:
		made := make([]change.Value, random.IntN(4))
		for i := range made {
			made[i] = s.value(random, *t.Element, false)
		}
		list, items := s.batch.NewList(len(made))
		copy(items, made)
		return list
	default:
		if t.Precision == 64 {
			return change.Value{Int: number}
		}
		return change.Value{Int: int64(int32(number))}
	}
}

// write makes small pages and row groups.
func (s *sample) write(t testing.TB, codec Codec) ([]byte, Summary) {
	t.Helper()
	var file bytes.Buffer
	w, err := NewWriter(&file, s.fields)
	must(t, err)
	w.Codec = codec
	w.pagesLimit = 100_000
	for i, row := range s.rows {
		must(t, w.Write(&s.batch, row))
		if i == len(s.rows)*3/4 {
			must(t, w.Flush())
		}
	}
	summary, err := w.Close()
	must(t, err)
	return file.Bytes(), summary
}

// check reads rows that are up to stride apart.
func (s *sample) check(t *testing.T, file []byte, stride int) {
	t.Helper()
	r, err := NewReader(bytes.NewReader(file), int64(len(file)), s.fields)
	must(t, err)
	defer r.Close()
	if r.Rows() != int64(len(s.rows)) {
		t.Fatalf("%d rows, want %d", r.Rows(), len(s.rows))
	}
	random := rand.New(rand.NewPCG(uint64(stride), 2))
	var batch change.Batch
	row := make([]change.Value, len(s.fields))
	for position := random.IntN(stride); position < len(s.rows); position += 1 + random.IntN(stride) {
		batch.Reset()
		must(t, r.Read(int64(position), &batch, row))
		for i := range row {
			if !same(&batch, &row[i], &s.batch, &s.rows[position][i]) {
				t.Fatalf("row %d of %+v is %v, want %v", position, s.fields[i], row[i], s.rows[position][i])
			}
		}
	}
}

func same(aBatch *change.Batch, a *change.Value, bBatch *change.Batch, b *change.Value) bool {
	if a.State != b.State || a.Nanos != b.Nanos {
		return false
	}
	if a.State != change.List {
		return a.Int == b.Int && bytes.Equal(a.Bytes, b.Bytes)
	}
	for i := range aBatch.Items(a) {
		if !same(aBatch, &aBatch.Items(a)[i], bBatch, &bBatch.Items(b)[i]) {
			return false
		}
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRoundTrip(t *testing.T) {
	for seed, rows := range []int{3000, 2000, 1500, 1000, 0, 1, 9} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSample(uint64(seed), everyField(), rows)
			file, summary := s.write(t, Codec(seed%4))
			for _, stride := range []int{1, 5, 700} {
				s.check(t, file, stride)
			}
			for i, got := range summary.Columns {
				want := s.summary(i)
				sameCounts := got.Values == want.Values && got.Nulls == want.Nulls && got.NaNs == want.NaNs
				if !sameCounts || !same(nil, &got.Min, nil, &want.Min) || !same(nil, &got.Max, nil, &want.Max) {
					t.Errorf("the summary of %+v is %v, want %v", s.fields[i], got, want)
				}
			}
		})
	}
}

func (s *sample) summary(column int) ColumnSummary {
	null := change.Value{State: change.Null}
	var values []change.Value
	for _, row := range s.rows {
		switch v := row[column]; {
		case v.State != change.List:
			values = append(values, v)
		case v.Nanos == 0:
			values = append(values, null)
		default:
			values = append(values, s.batch.Items(&v)...)
		}
	}
	t, _ := innermost(s.fields[column].Type)
	summary := ColumnSummary{Values: int64(len(values)), Min: null, Max: null}
	for _, v := range values {
		switch {
		case v.State == change.Null:
			summary.Nulls++
		case (t.Kind == change.Float32 || t.Kind == change.Float64) && math.IsNaN(v.Float()):
			summary.NaNs++
		case summary.Min.State == change.Null:
			summary.Min, summary.Max = v, v
		case order(t, v, summary.Min) < 0:
			summary.Min = v
		case order(t, v, summary.Max) > 0:
			summary.Max = v
		}
	}
	for _, bound := range []*change.Value{&summary.Min, &summary.Max} {
		if len(bound.Bytes) > exactBytes {
			*bound = null
		}
	}
	return summary
}

func order(t change.Type, a, b change.Value) int {
	switch t.Kind {
	case change.Decimal:
		return decimal.Compare(a.Bytes, b.Bytes)
	case change.Float32, change.Float64:
		return cmp.Or(cmp.Compare(a.Float(), b.Float()), cmp.Compare(a.Int, b.Int))
	default:
		return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Nanos, b.Nanos), bytes.Compare(a.Bytes, b.Bytes))
	}
}
