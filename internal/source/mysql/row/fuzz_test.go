package row

import (
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/source/mysql/binjson"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/charset"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

type offline struct{}

func (offline) Charset(name string) (*charset.Charset, error) { return charset.Unicode(name), nil }

func (offline) System() string { return "mysql" }

func (offline) JSONStyle() binjson.Style { return binjson.Style{} }

func (offline) Labels(schema.Name, *schema.Column, uint64) ([]byte, error) {
	return nil, errors.New("no server")
}

const writeRows, partialUpdateRows binlog.Type = 30, 39

// samples holds a table map's type and metadata, and a cell.
var samples = []struct{ field, cell string }{
	{"\x01\x00", "\xff"}, {"\x08\x00", "12345678"}, {"\x04\x01\x04", "1234"}, {"\xf6\x02\x04\x02", "\x8c\x1e"},
	{"\x0a\x00", "\x22\xd0\x0f"}, {"\x12\x01\x03", "\x99\xb2\x44\x31\x05\x04\xb0"}, {"\x11\x01\x06", "\x65\x93\x7d\x25\x00\x00\x01"},
	{"\x13\x01\x02", "\x7f\xff\xff\xff"}, {"\x0f\x02\x10\x00", "\x03é\""}, {"\xfe\x02\xf7\x01", "\x02"}, {"\xfe\x02\xf8\x01", "\x03"},
	{"\xf5\x01\x01", "\x02\x04\x01"}, {"\x10\x02\x02\x01", "\x02\x01"}, {"\xf2\x01\x01", "\x041234"},
	{"\xff\x01\x01", "\x19\x00\x00\x00\x00\x01\x01\x00\x00\x001234567812345678"},
}

// oneColumn returns nil for a field that no server could have logged.
func oneColumn(t *testing.T, field string, variant byte) (*Image, format.Encoder) {
	m, err := binlog.ParseTableMap([]byte("\x01d\x00\x01t\x00\x01"+field+"\x01"), false)
	if err != nil || len(m.Fields) != 1 {
		return nil, nil
	}
	m.Key = []int{0}
	hint := []schema.Column{{}, {Type: schema.UUID}, {Type: schema.Inet6}, {HoldsJSON: true}}[variant/4%4]
	definition, err := Describe(m, &schema.Table{Columns: []*schema.Column{&hint}},
		func(int) string { return []string{"utf8mb4", "binary", "utf16", "utf32"}[variant%4] }, offline{})
	if c := definition.Columns[0]; c.Type == schema.Enum || c.Type == schema.Set {
		c.Labels = []string{"a", "b"}
	}
	layout, layoutErr := NewLayout(schema.Name{}, definition, offline{})
	decisions := &decisions.Store{}
	chosen, formatErr := fields.New(fields.Options{Log: slog.Default()}, decisions)
	encoding := fields.Format{Record: chosen, Encoding: flat.Encoding{}}
	if err := errors.Join(err, layoutErr, formatErr, decisions.Load(nil)); err != nil {
		t.Fatal(err)
	}
	image, err := layout.Image(m, 0)
	if err != nil {
		return nil, nil
	}
	encoder, err := encoding.Encoder(layout.Table)
	if err != nil {
		return nil, nil
	}
	return image, encoder
}

func rowsEvent(t binlog.Type, images []byte) []byte {
	if t == partialUpdateRows {
		images = slices.Concat([]byte{1}, images)
	}
	return slices.Concat(make([]byte, 8), []byte{2, 0, 1, 1}, images)
}

func checkRecord(t *testing.T, d *Decoders, encoder format.Encoder, batch *change.Batch, cells []change.Value) {
	_, _ = d.AppendKey(nil, batch, cells)
	if d.Decode(batch, cells) != nil {
		return
	}
	if record := encoder.(format.Stream).Record(nil, batch, &change.Change{Op: change.Create, Row: cells, Origin: &change.Origin{}}); !json.Valid(record) {
		t.Errorf("%q is not JSON", record)
	}
}

func FuzzImage(f *testing.F) {
	for _, s := range samples {
		f.Add(s.field, byte(0), []byte("\x00"+s.cell), false)
		f.Add(s.field, byte(0), []byte("\x00"+s.cell+"\x01\x01\x00"+s.cell), true)
	}
	f.Fuzz(func(t *testing.T, field string, variant byte, images []byte, update bool) {
		image, encoder := oneColumn(t, field, variant)
		if image == nil {
			return
		}
		kind, batch := writeRows, new(change.Batch)
		if update {
			kind = partialUpdateRows
		}
		for rows, err := image.Rows(kind, rowsEvent(kind, images)); err == nil && rows.More(); {
			var after []change.Value
			if _, after, err = rows.Next(batch); err == nil {
				checkRecord(t, &image.Decoders, encoder, batch, after)
			}
		}
	})
}

// FuzzResult trusts the server's text of a DECIMAL or a JSON value, as the decoder does.
func FuzzResult(f *testing.F) {
	for _, s := range samples {
		f.Add(s.field, byte(0), []byte("\x00\x07\xe8\x07\x01\x02\x03\x04\x05"))
	}
	f.Fuzz(func(t *testing.T, field string, variant byte, packet []byte) {
		image, encoder := oneColumn(t, field, variant)
		if image == nil {
			return
		}
		columnType := image.Definition.Columns[0].Type
		result, err := image.Result([]byte{resultTypes[columnType]})
		if err != nil {
			t.Fatal(err)
		}
		batch, cells := new(change.Batch), make([]change.Value, 1)
		if result.Split(packet, cells) != nil {
			return
		}
		if columnType == schema.Decimal || columnType == schema.JSON {
			_ = result.Decode(batch, cells)
		} else {
			checkRecord(t, &result.Decoders, encoder, batch, cells)
		}
	})
}

func TestNoAllocationPerRow(t *testing.T) {
	for _, s := range samples {
		image, encoder := oneColumn(t, s.field, 0)
		event, batch := rowsEvent(writeRows, []byte("\x00"+s.cell)), new(change.Batch)
		c, record := &change.Change{Op: change.Create, Origin: &change.Origin{}}, make([]byte, 0, 1000)
		allocations := testing.AllocsPerRun(100, func() {
			batch.Reset()
			rows, err := image.Rows(writeRows, event)
			if err == nil {
				_, c.Row, err = rows.Next(batch)
			}
			if err != nil || image.Decode(batch, c.Row) != nil {
				t.Fatalf("%s cannot be read", image.Definition.Columns[0].Type)
			}
			encoder.(format.Stream).Record(record, batch, c)
		})
		if allocations > 0 {
			t.Errorf("%s takes %v allocations", image.Definition.Columns[0].Type, allocations)
		}
	}
}
