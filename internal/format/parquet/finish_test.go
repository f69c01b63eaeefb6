package parquet_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/parquet"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/inspect/parquetread"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func streamOf(t *testing.T, columns ...change.Column) *format.Stream {
	t.Helper()
	table := &change.Table{Columns: columns}
	layout := &fields.Layout{Table: table, Raw: "raw", Missing: "missing", Reread: "reread"}
	appendRow, _, err := parquet.Encoding{}.Bare(layout)
	must(t, err)
	stream := &format.Stream{Layout: &record.Layout{Table: table}, Record: appendRow}
	parquet.Encoding{}.Frame(layout, stream)
	return stream
}

// spoolParts returns a header and two blocks of one row each. The second row has values that do not fit.
func spoolParts(t *testing.T) [][]byte {
	t.Helper()
	small := change.Type{Kind: change.Int, Precision: 8}
	stream := streamOf(t, []change.Column{
		{Name: "n", Type: small},
		{Name: "unit price", Type: change.Type{Kind: change.Decimal, Precision: 4, Scale: 2}},
		{Name: "at", Type: change.Type{Kind: change.Instant, Scale: 6}},
		{Name: "grid", Type: change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Array, Element: &small}}},
	}...)

	var batch change.Batch
	list := func(items ...change.Value) change.Value {
		v, room := batch.NewList(len(items))
		copy(room, items)
		return v
	}
	null := change.Value{State: change.Null}
	grid := list(list(change.Value{Int: 1}, null), list(), null, list(change.Value{Int: 2}))
	parts := [][]byte{stream.Layout.Header}
	for _, row := range [][]change.Value{
		{{Int: -128, Reread: true}, {Bytes: []byte("-12.30")}, {Int: -1, Nanos: 1000}, grid},
		{{Int: 128}, {Bytes: []byte("100.00")}, null, {State: change.Missing}},
	} {
		var set record.Set
		must(t, stream.Encode(&set, &batch, []change.Change{{Op: change.Create, Row: row}}))
		parts = append(parts, set.Data)
	}
	return parts
}

var wantRows = []string{
	"-128 -123/10 [[1 <nil>] [] <nil> [2]] <nil> <nil> [n]",
	"<nil> <nil> <nil> map[n:128 unit price:100.00] [grid] <nil>",
}

func read(file []byte, unfinished bool) (rows []string, _ error) {
	records, err := parquetread.Open(bytes.NewReader(file), unfinished)
	if err != nil {
		return nil, err
	}
	for {
		r, err := records.Next()
		if err != nil {
			return rows, err
		}
		row := fmt.Sprintln(r["n"], r["unit price"], r["grid"], r["raw"], r["missing"], r["reread"])
		rows = append(rows, strings.TrimSpace(row))
	}
}

// A run may have to finish the spool that an earlier release has left.
const firstVersion = `
706c61696e726f772073706f6f6c0a7601000000000000467db3d97b2276657273696f6e223a312c22636f646563223a302c226669656c64
73223a5b7b226e616d65223a226e222c226b696e64223a322c22707265636973696f6e223a387d2c7b226e616d65223a22756e6974207072
696365222c226b696e64223a362c22707265636973696f6e223a342c227363616c65223a327d2c7b226e616d65223a226174222c226b696e
64223a31322c227363616c65223a367d2c7b226e616d65223a2267726964222c22617272617973223a322c226b696e64223a322c22707265
636973696f6e223a387d2c7b226e616d65223a22726177222c22617272617973223a312c226b696e64223a372c2270617274223a317d2c7b
226e616d65223a22726177222c22617272617973223a312c226b696e64223a372c2270617274223a327d2c7b226e616d65223a226d697373
696e67222c22617272617973223a312c226b696e64223a377d2c7b226e616d65223a22726572656164222c22617272617973223a312c226b
696e64223a377d5d7d2a000000000000009315dede01ff0101062d31322e333001c1bdf0ffffffffff010401020102000100000101010400
0000010101016e2d000000000000003c89d7b700000000010201016e010a756e69742070726963650102010331323801063130302e303001
0101046772696400`

func TestTheFirstVersionOfTheSpoolIsRead(t *testing.T) {
	spool, err := hex.DecodeString(strings.ReplaceAll(firstVersion, "\n", ""))
	must(t, err)
	var file bytes.Buffer
	must(t, parquet.Finish(&file, bytes.NewReader(spool)))
	if rows, err := read(file.Bytes(), false); !errors.Is(err, io.EOF) || !slices.Equal(rows, wantRows) {
		t.Errorf("got %q, %v", rows, err)
	}
}

func TestOnlyWholeBlocksAreFinished(t *testing.T) {
	var spool []byte
	for blocks, part := range spoolParts(t) {
		for n := range part {
			if n == 0 && blocks > 0 {
				continue
			}
			cut := slices.Concat(spool, part[:n])
			if err := parquet.Finish(io.Discard, bytes.NewReader(cut)); !errors.Is(err, parquet.ErrCutShort) {
				t.Fatalf("%d bytes: got %v", len(cut), err)
			}
			rows, err := read(cut, true)
			if !errors.Is(err, parquet.ErrCutShort) || !slices.Equal(rows, wantRows[:max(blocks-1, 0)]) {
				t.Fatalf("%d bytes: got %q, %v", len(cut), rows, err)
			}
		}
		spool = append(spool, part...)
		var file bytes.Buffer
		must(t, parquet.Finish(&file, bytes.NewReader(spool)))
		if rows, err := read(file.Bytes(), false); !errors.Is(err, io.EOF) || !slices.Equal(rows, wantRows[:blocks]) {
			t.Errorf("%d blocks: got %q, %v", blocks, rows, err)
		}
	}
	if _, err := read(spool, false); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a spool passed for a finished file: %v", err)
	}
}

func TestADamagedSpoolIsNotFinished(t *testing.T) {
	spool := slices.Concat(spoolParts(t)...)
	for at := range spool {
		damaged := slices.Clone(spool)
		damaged[at] ^= 0x10
		if parquet.Finish(io.Discard, bytes.NewReader(damaged)) == nil {
			t.Errorf("damage at %d went unnoticed", at)
		}
	}
}

// Hive reads the upper half of Parquet's own unsigned types as NULL.
func TestUnsignedIntegersTakeAWiderSignedType(t *testing.T) {
	for _, c := range []struct {
		bits  int
		value uint64
		want  string
	}{
		{7, 127, "int8 127 <nil>"},
		{8, math.MaxUint8, "int16 255 <nil>"},
		{16, math.MaxUint16, "int32 65535 <nil>"},
		{24, 1<<24 - 1, "int32 16777215 <nil>"},
		{32, math.MaxUint32, "int64 4294967295 <nil>"},
		{32, math.MaxUint64, "int64 <nil> map[n:18446744073709551615]"},
		{64, math.MaxUint64, "decimal(20,0) 18446744073709551615/1 <nil>"},
		{0, 0, "decimal(20,0) 0/1 <nil>"},
	} {
		stream := streamOf(t, change.Column{Name: "n", Type: change.Type{Kind: change.Uint, Precision: c.bits}})
		var set record.Set
		row := []change.Value{{Int: int64(c.value)}}
		must(t, stream.Encode(&set, new(change.Batch), []change.Change{{Op: change.Create, Row: row}}))
		file, err := parquetread.Open(bytes.NewReader(slices.Concat(stream.Layout.Header, set.Data)), true)
		must(t, err)
		r, err := file.Next()
		must(t, err)
		if got := fmt.Sprintf("%s %v %v", file.Types()["n"], r["n"], r["raw"]); got != c.want {
			t.Errorf("%d bits: got %s, want %s", c.bits, got, c.want)
		}
	}
}
