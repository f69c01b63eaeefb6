package icebergread

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/parquet-go/parquet-go"

	"github.com/plainrow/plainrow/change"
)

type sample struct {
	Number int32    `parquet:"old_name,id(1)"`
	Text   *string  `parquet:"text,optional,dict,id(2)"`
	Price  int64    `parquet:"price,decimal(2:12),id(3)"`
	Wide   [9]byte  `parquet:"wide,decimal(0:20),id(4)"`
	At     int64    `parquet:"at,timestamp(microsecond),id(5)"`
	Tags   []string `parquet:"tags,list,id(6)"`
}

var (
	text          = change.Type{Kind: change.Text}
	sampleColumns = []change.Column{
		{ID: 6, Name: "tags", Type: change.Type{Kind: change.Array, Element: &text}},
		{ID: 1, Name: "number", Type: change.Type{Kind: change.Int, Precision: 64}},
		{ID: 2, Name: "text", Type: text},
		{ID: 3, Name: "price", Type: change.Type{Kind: change.Decimal, Precision: 20, Scale: 2}},
		{ID: 4, Name: "wide", Type: change.Type{Kind: change.Decimal, Precision: 20}},
		{ID: 5, Name: "at", Type: change.Type{Kind: change.Instant, Scale: 6}},
		{ID: 9, Name: "old_name", Type: text},
	}
)

func spell(batch *change.Batch, values []change.Value) string {
	var words []string
	for _, v := range values {
		switch {
		case v.State == change.Null:
			words = append(words, "NULL")
		case v.State == change.List:
			words = append(words, "["+spell(batch, batch.Items(&v))+"]")
		case len(v.Bytes) > 0:
			words = append(words, string(v.Bytes))
		default:
			words = append(words, fmt.Sprint(v.Int, "+", v.Nanos))
		}
	}
	return strings.Join(words, " ")
}

func readBack(t *testing.T, rows []sample, columns []change.Column, deleted ...uint32) (lines []string, _ error) {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(4000), parquet.PageBufferSize(512)); err != nil {
		t.Fatal(err)
	}
	take := without(roaring.BitmapOf(deleted...), func(batch *change.Batch) error {
		for _, c := range batch.Changes {
			lines = append(lines, spell(batch, c.Row))
		}
		return nil
	})
	_, err := readParquet(bytes.NewReader(file.Bytes()), int64(file.Len()), columns, take)
	return lines, err
}

func TestColumnsAreFoundByTheirIDs(t *testing.T) {
	lines, err := readBack(t, []sample{
		{Number: -7, Text: new("é"), Price: -5, Wide: [9]byte{0, 255, 255, 255, 255, 255, 255, 255, 255}, At: -1, Tags: []string{"a", "b"}},
		{Wide: [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 254}, At: 1_500_000},
	}, sampleColumns)
	want := "[a b] -7+0 é -0.05 18446744073709551615 -1+999999000 NULL\n[] 0+0 NULL 0.00 -2 1+500000000 NULL"
	if got := strings.Join(lines, "\n"); err != nil || got != want {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestDeletesCountAcrossPagesBatchesAndRowGroups(t *testing.T) {
	var rows []sample
	var deleted []uint32
	var want []string
	for i := range 10_000 {
		tags := strings.Fields(strings.Repeat(fmt.Sprint("t", i, " "), i%5))
		rows = append(rows, sample{Number: int32(i), Text: new(fmt.Sprint("x", i%9)), Tags: tags})
		if i%7 == 0 {
			deleted = append(deleted, uint32(i))
		} else {
			want = append(want, fmt.Sprintf("%v %d+0 x%d 0.00 0 0+0 NULL", tags, i, i%9))
		}
	}
	lines, err := readBack(t, rows, sampleColumns, deleted...)
	if err != nil || strings.Join(lines, "\n") != strings.Join(want, "\n") {
		t.Errorf("%d rows came back, and not the %d that are left: %v", len(lines), len(want), err)
	}
}

func TestATypeThatEnginesWouldMisreadIsAnError(t *testing.T) {
	for _, column := range []change.Column{
		{ID: 1, Type: text},
		{ID: 3, Type: change.Type{Kind: change.Decimal, Precision: 12, Scale: 3}},
		{ID: 6, Type: text},
		{ID: 2, Type: change.Type{Kind: change.Array, Element: &text}},
		{ID: 2},
	} {
		if _, err := readBack(t, []sample{{}}, []change.Column{column}); err == nil {
			t.Errorf("%+v was read", column)
		}
	}
}

func TestDamageGivesAnErrorAndNoPanic(t *testing.T) {
	var file bytes.Buffer
	if err := parquet.Write(&file, []sample{{Text: new("a"), Tags: []string{"x"}}, {}}); err != nil {
		t.Fatal(err)
	}
	ignore := func(*change.Batch) error { return nil }
	failures := 0
	for at := range file.Len() {
		broken := bytes.Clone(file.Bytes())
		broken[at] ^= 2
		if _, err := readParquet(bytes.NewReader(broken), int64(len(broken)), sampleColumns, ignore); err != nil {
			failures++
		}
	}
	if failures == 0 {
		t.Error("no damage was noticed")
	}
}
