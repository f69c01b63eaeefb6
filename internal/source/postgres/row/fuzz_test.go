package row

import (
	"encoding/binary"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

const hstoreType, arrayOf = 1, 10_000

type offline struct{}

func (offline) Money() (Money, error) { return Money{Scale: 2, Negative: "-"}, nil }

func (offline) TypeNames(columns []pgoutput.Column) ([]string, error) {
	return make([]string, len(columns)), nil
}

func (offline) Type(oid uint32) (Type, error) {
	if oid > arrayOf {
		return Type{Element: oid % arrayOf, Delimiter: ','}, nil
	}
	return Type{Hstore: oid == hstoreType}, nil
}

var samples = map[uint32]string{
	boolType: "t", byteaType: `\x00ff`, int8Type: "-5", float4Type: "1.5e+20", moneyType: "-$1,234.50", numericType: "1.50", jsonbType: `{"a": 1}`,
	dateType: "2024-01-02", timeType: "03:04:05.5", timeTZType: "03:04:05+05", timestampTZType: "2024-01-02 03:04:05.12+00",
	hstoreType: `"a"=>"b\"", "c"=>NULL`, 25: "é", arrayOf + 25: `{{a,"b \"c"},{NULL,""}}`, arrayOf + dateType: "{2024-01-02}",
}

func oneColumn(t *testing.T, oid uint32) (*Layout, format.Encoder) {
	layout, err := NewLayout(Definition{Columns: []pgoutput.Column{{Name: "v", Type: oid, Modifier: -1}}}, offline{})
	decisions := &decisions.Store{}
	if err != nil || decisions.Load(nil) != nil {
		t.Fatal(err)
	}
	chosen, _ := fields.New(fields.Options{Log: slog.Default()}, decisions)
	encoding := fields.Format{Record: chosen, Encoding: flat.Encoding{}}
	encoder, _ := encoding.Encoder(layout.Table)
	return layout, encoder
}

func insertOf(text string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte("N\x00\x01t"), uint32(len(text))), text...)
}

// FuzzValue trusts the server's text of numbers and of JSON, as the decoders do.
func FuzzValue(f *testing.F) {
	for oid, text := range samples {
		f.Add(oid, text)
	}
	f.Fuzz(func(t *testing.T, oid uint32, text string) {
		layout, encoder := oneColumn(t, oid)
		batch := new(change.Batch)
		_, _, _ = layout.SplitChange(batch, []byte(text))
		_, _ = SplitResult(batch, []byte(text), 1)
		_, cells, err := layout.SplitChange(batch, insertOf(text))
		if err != nil || layout.Decode(batch, cells) != nil {
			return
		}
		logical := layout.Table.Columns[0].Type
		if logical.Element != nil {
			logical = *logical.Element
		}
		record := encoder.(format.Stream).Record(nil, batch, &change.Change{Op: change.Create, Row: cells, Origin: &change.Origin{}})
		if logical.Kind != change.Decimal && logical.Kind != change.JSON && !json.Valid(record) {
			t.Errorf("%q is not JSON", record)
		}
	})
}

func FuzzMessages(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01s\x00t\x00d\x00\x01\x01id\x00\x00\x00\x00\x17\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = pgoutput.ParseBegin(body)
		_, _ = pgoutput.ParseCommit(body)
		_, _ = pgoutput.ParseType(body)
		_, _ = pgoutput.ParseCustom(body)
		_, _ = pgoutput.ParseTruncate(body)
		if relation, err := pgoutput.ParseRelation(body); err == nil {
			definition := Definition{Columns: relation.Columns, Order: relation.Identity, Key: relation.Identity}
			if layout, err := NewLayout(definition, offline{}); err == nil && len(layout.Columns) != len(relation.Columns) {
				t.Error("a column is lost")
			}
		}
	})
}

func TestNoAllocationPerRow(t *testing.T) {
	for oid, text := range samples {
		layout, encoder := oneColumn(t, oid)
		tuples, batch := insertOf(text), new(change.Batch)
		c, record := &change.Change{Op: change.Create, Origin: &change.Origin{}}, make([]byte, 0, 1000)
		if allocations := testing.AllocsPerRun(100, func() {
			batch.Reset()
			if _, c.Row, _ = layout.SplitChange(batch, tuples); layout.Decode(batch, c.Row) != nil || c.Row[0].State == change.Raw {
				t.Fatalf("%s cannot be read", text)
			}
			encoder.(format.Stream).Record(record, batch, c)
		}); allocations > 0 {
			t.Errorf("%s takes %v allocations", text, allocations)
		}
	}
}
