package consumerddl

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/avro"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// noMemory is the fields.Memory of a first run.
type noMemory struct{}

func (noMemory) MetadataNames(string) []string            { return nil }
func (noMemory) AddMetadataName(_, _ string)              {}
func (noMemory) ReviseMetadataName(_, _ string) bool      { return false }
func (noMemory) ReviseMergedName(_, _, _ string) bool     { return false }
func (noMemory) Latest(table *change.Table) *change.Table { return table }

func inFolder(name format.Name) Output {
	return Output{Format: name, Style: jsonvalue.Style{Decimals: decimal.AsNumber}}
}

func onKafka(t *testing.T, name format.Name) Output {
	t.Helper()
	destination, err := kafka.ParseDestination("kafka://localhost:9092", "")
	if err != nil {
		t.Fatal(err)
	}
	o := inFolder(name)
	o.Kafka = &destination.Address
	return o
}

// describe gives a table whose key is its first column, with a name and a place that need quoting.
func describe(t *testing.T, meta []string, columns ...change.Column) Table {
	t.Helper()
	table := &change.Table{System: "mysql", Database: "shop", Name: "or`ders\n", Columns: columns, Key: []int{0}}
	record, err := fields.New(fields.Options{Meta: meta, Log: slog.New(slog.DiscardHandler)}, noMemory{})
	if err != nil {
		t.Fatal(err)
	}
	layout, err := record.Layout(table)
	if err != nil {
		t.Fatal(err)
	}
	_, schema, err := avro.Encoding{}.Bare(layout)
	if err != nil {
		t.Fatal(err)
	}
	return Table{Table: table, Layout: layout, Avro: schema, Place: "/it's;here", As: "or`ders"}
}

var (
	orderMeta = []string{"op", "source_seq"}
	id        = change.Column{Name: "select", Type: change.Type{Kind: change.Int, Precision: 64}}
	note      = change.Column{Name: "it's `a` note", Type: change.Type{Kind: change.Text}, Comment: "a; ${b}\n'c'"}
)

func requireParts(t *testing.T, text string, err error, parts ...string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s\nis not in\n%s", part, text)
		}
	}
}

func TestHiveQuotesNamesAndComments(t *testing.T) {
	const want = "-- \"shop.or`ders\\n\"\n" +
		"CREATE EXTERNAL TABLE `or``ders` (\n" +
		"  `select` BIGINT,\n" +
		"  `it's ``a`` note` STRING COMMENT 'a\\073 \\044{b}\\n\\'c\\'',\n" +
		"  `op` STRING,\n" +
		"  `source_seq` BIGINT,\n" +
		"  `raw_values` MAP<STRING, STRING>,\n" +
		"  `missing_columns` ARRAY<STRING>,\n" +
		"  `reread_columns` ARRAY<STRING>\n" +
		")\n" +
		"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.JsonSerDe'\n" +
		"WITH SERDEPROPERTIES ('timestamp.formats' = 'iso8601')\n" +
		"STORED AS TEXTFILE LOCATION 'file:/it\\'s\\073here';\n"
	got, err := inFolder(format.Flat).Hive(describe(t, orderMeta, id, note))
	if err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestHiveConvertsTheTimestampsThatAvroCounts(t *testing.T) {
	for scale := range 10 {
		at := change.Column{Name: "paid at", Type: change.Type{Kind: change.Instant, Scale: scale}}
		table := describe(t, orderMeta, id, at)
		text, err := inFolder(format.Avro).Hive(table)
		isCounted := strings.Contains(table.Avro.Text, "timestamp-micros")
		isConverted := strings.Contains(text, "AS TIMESTAMP) AS `paid_x0020_at`")
		if err != nil || isCounted != (scale <= 6) || isConverted != isCounted {
			t.Errorf("with %d digits, got %v and\n%s", scale, err, text)
		}
	}
}

func TestHiveRefusesADecimalThatItWouldRound(t *testing.T) {
	total := change.Column{Name: "total", Type: change.Type{Kind: change.Decimal, Precision: 16, Scale: 2}}
	_, err := inFolder(format.Flat).Hive(describe(t, orderMeta, id, total))
	if err == nil || !strings.HasSuffix(err.Error(), "use --decimals string or --format avro") {
		t.Errorf("got %v", err)
	}
}

func TestFlinkQuotesNamesInAFolder(t *testing.T) {
	text, err := inFolder(format.Flat).Flink(describe(t, orderMeta, id, note))
	requireParts(t, text, err,
		"-- \"shop.or`ders\\n\"\n",
		"CREATE TABLE `or``ders$records` (\n  `select` STRING,\n  `it's ``a`` note` STRING,\n",
		"'path' = '/it''s;here'",
		"`raw_values`['it''s `a` note'] IS NULL",
		"ARRAY['select', 'it''s `a` note']",
		"CREATE VIEW `or``ders` AS\nSELECT `select`, `it's ``a`` note` FROM (",
		"PARTITION BY `select` ORDER BY `source_seq` DESC",
	)
}

func TestFlinkReadsDebeziumsTypes(t *testing.T) {
	column := func(name string, of change.Type) change.Column { return change.Column{Name: name, Type: of} }
	table := describe(t, nil, id,
		column("op", change.Type{Kind: change.Date}),
		column("b`it", change.Type{Kind: change.Uint, Form: change.Bits, Precision: 1}),
		column("bits", change.Type{Kind: change.Uint, Form: change.Bits, Precision: 9}),
		column("place", change.Type{Kind: change.Text, Form: change.Point}),
		column("times", change.Type{Kind: change.Array, Element: &change.Type{Kind: change.Time}}),
	)
	text, err := onKafka(t, format.Debezium).Flink(table)
	requireParts(t, text, err,
		"`after` ROW<`select` STRING, `op` BIGINT, `b``it` STRING, `bits` BYTES, "+
			"`place` ROW<wkb BYTES, srid INT>, `times` ARRAY<BIGINT>>",
		"THEN `before`.`b``it` ELSE `after`.`b``it` END",
		"op AS `__op`",
		"'topic' = '/it''s;here'",
		"PARTITION BY `select` ORDER BY `$offset` DESC",
	)
}

func TestFlinkNeedsTheOrderOfChanges(t *testing.T) {
	_, err := inFolder(format.Flat).Flink(describe(t, []string{"op"}, id))
	if err == nil || !strings.HasSuffix(err.Error(), "add both to --meta") {
		t.Errorf("got %v", err)
	}
}

func TestNamesThatDifferOnlyInCaseGetTheirNamespace(t *testing.T) {
	tables := []Table{
		{Table: &change.Table{Database: "a", Name: "Orders"}},
		{Table: &change.Table{Database: "b", Name: "orders"}},
		{Table: &change.Table{Database: "b", Name: "items"}},
	}
	Name(tables)
	for i, want := range []string{"a_Orders", "b_orders", "items"} {
		if tables[i].As != want {
			t.Errorf("got %s, want %s", tables[i].As, want)
		}
	}
}

func TestHiveReadsParquetsInstantsAsNumbers(t *testing.T) {
	paid := change.Column{Name: "paid", Type: change.Type{Kind: change.Instant, Scale: 3}}
	seen := change.Column{Name: "seen", Type: change.Type{Kind: change.DateTime}}
	text, err := inFolder(format.Parquet).Hive(describe(t, orderMeta, id, paid, seen))
	requireParts(t, text, err,
		"_parquet` (", "`paid` BIGINT,\n  `seen` TIMESTAMP,", "STORED AS PARQUET", "AS TIMESTAMP) AS `paid`")
}

func TestHiveReadsUnsignedIntegersFromParquet(t *testing.T) {
	small := change.Column{Name: "small", Type: change.Type{Kind: change.Uint, Precision: 32}}
	large := change.Column{Name: "large", Type: change.Type{Kind: change.Uint, Precision: 64}}
	text, err := inFolder(format.Parquet).Hive(describe(t, orderMeta, id, small, large))
	requireParts(t, text, err, "`small` BIGINT,", "`large` DECIMAL(20, 0),")
}

func TestHiveRefusesANameThatItCannotReadFromParquet(t *testing.T) {
	price := change.Column{Name: "unit price", Type: change.Type{Kind: change.Text}}
	_, err := inFolder(format.Parquet).Hive(describe(t, orderMeta, id, price))
	if err == nil || !strings.HasSuffix(err.Error(), "use --format avro") {
		t.Errorf("got %v", err)
	}
}
