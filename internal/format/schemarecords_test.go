package format_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/avro"
	"github.com/plainrow/plainrow/internal/format/csv"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rememberingFormat(t *testing.T, encoding fields.Encoding, meta ...string) (fields.Format, *decisions.Store) {
	made := new(decisions.Store)
	check(t, made.Load(nil))
	chosen, err := fields.New(fields.Options{
		Meta:          meta,
		Details:       []change.Column{{Name: "source_query", Type: change.Type{Kind: change.Text}}},
		CanResnapshot: true,
		Log:           slog.New(slog.DiscardHandler),
	}, made)
	check(t, err)
	return fields.Format{Record: chosen, Encoding: encoding}, made
}

func announce(t *testing.T, f fields.Format, a format.Announcement) *record.Set {
	encoder, err := f.Announce(a)
	check(t, err)
	from := &change.Origin{Details: []change.Value{{Bytes: []byte("INSERT a secret")}}}
	var set record.Set
	check(t, encoder.Encode(&set, new(change.Batch), []change.Change{{Op: change.Define, Origin: from, Seq: 7}}))
	return &set
}

func TestSchemaRecords(t *testing.T) {
	f, _ := rememberingFormat(t, flat.Encoding{}, "op", "operation_type", "source_seq", "source_query")
	before := &change.Table{Database: "shop", Name: "orders", Columns: []change.Column{{Name: "a"}}}
	after := &change.Table{Database: "shop", Name: "orders", Key: []int{0}, Columns: []change.Column{
		{Name: "id", Type: change.Type{Kind: change.Uint, Precision: 24}, Native: "mediumint unsigned"},
		{Name: "b", Type: change.Type{Kind: change.Decimal, Precision: 10, Scale: 2}},
		{Name: "c", Type: change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Instant, Scale: 3}}},
	}}
	altered := format.Announcement{
		SchemaChange: change.SchemaChange{Before: before, After: after},
		Added:        []string{"id", "c"},
		Renamed:      []format.Rename{{From: "a", To: "b"}},
		Retyped:      []string{"b"},
		Rekeyed:      true,
	}
	const metadata = `{"op":"s","operation_type":"SCHEMA","source_seq":7,"source_query":null,`
	want := metadata + `"schema_change":{"action":"alter","columns":[` +
		`{"name":"id","type":"uint32","source_type":"mediumint unsigned"},{"name":"b","type":"decimal(10,2)"},` +
		`{"name":"c","type":"array(instant(3))"}],"key":["id"],` +
		`"added":["id","c"],"renamed":[{"from":"a","to":"b"}],"retyped":["b"],"old_key":[]}}` + "\n"
	if got := string(announce(t, f, altered).Data); got != want {
		t.Errorf("got  %swant %s", got, want)
	}

	f.Keyed = true
	before.Columns[0].Name = "Schema_Change"
	set := announce(t, f, format.Announcement{SchemaChange: change.SchemaChange{Before: before}})
	const key = `{"__schema_change":"shop.orders"}`
	want = key + metadata + `"__schema_change":{"action":"drop","columns":[],"key":[]}}`
	message := record.Message{KeyEnd: len(key), End: len(want), Everywhere: true}
	if string(set.Data) != want || set.Messages[0] != message {
		t.Errorf("got %s in %+v", set.Data, set.Messages)
	}
}

func TestATruncateKeepsTheNamesThatReadersKnow(t *testing.T) {
	early := &change.Table{Database: "shop", Name: "orders", Columns: []change.Column{{Name: "id", Type: integer}}}
	late, void := *early, *early
	late.Columns = append([]change.Column{{Name: "OP", Type: integer}}, early.Columns...)
	early.Key, late.Key = []int{0}, []int{1}
	void.Columns = nil

	for _, encoding := range []fields.Encoding{avro.Encoding{}, protobuf.Encoding{}, csv.Encoding{}} {
		f, made := rememberingFormat(t, encoding)
		schemaOf := func(table *change.Table) string {
			encoder, err := f.Encoder(table)
			check(t, err)
			layout := encoder.(format.Stream).Layout
			if layout.Value != nil {
				return layout.Value.Text
			}
			return string(layout.Header)
		}
		known := schemaOf(early)
		if _, err := f.Encoder(&late); !errors.Is(err, fields.ErrTakesOver) {
			t.Errorf("%T: the late column gives %v", encoding, err)
		}
		made.SetNamesOpen("shop.orders", true)
		if got := schemaOf(&void); got != known {
			t.Errorf("%T: the t record has %s, and not %s", encoding, got, known)
		}
		renamed := schemaOf(&late)
		if !strings.Contains(renamed, "__op") || schemaOf(&void) != renamed {
			t.Errorf("%T: the rows have %s, and a later t record %s", encoding, renamed, schemaOf(&void))
		}
	}
}
