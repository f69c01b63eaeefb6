package format_test

import (
	"log/slog"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/avro"
	"github.com/plainrow/plainrow/internal/format/canal"
	"github.com/plainrow/plainrow/internal/format/csv"
	"github.com/plainrow/plainrow/internal/format/debezium"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/parquet"
	"github.com/plainrow/plainrow/internal/format/protobuf"
	"github.com/plainrow/plainrow/internal/format/record"
	_ "github.com/plainrow/plainrow/lake" // for the reader of Parquet
)

var allFormats = []format.Name{
	format.Flat, format.Debezium, format.Canal, format.Avro, format.Protobuf, format.CSV, format.Parquet,
}

var usualStyle = jsonvalue.Style{Decimals: decimal.AsNumber}

// output is a format with its options.
type output struct {
	name    format.Name
	style   jsonvalue.Style
	framing format.Framing
	// meta is as --meta.
	meta          []string
	includeSchema bool
	// includeMore is --include-before and --include-transactions.
	includeMore bool
}

func (o output) format(t testing.TB) format.Format {
	t.Helper()
	if o.name == format.Debezium {
		return &debezium.Format{
			SourceName: "test", Style: o.style, Framing: o.framing,
			IncludeSchema: o.includeSchema, Truncates: format.EmitTruncates,
		}
	}
	log := slog.New(slog.DiscardHandler)
	if o.name == format.Canal {
		return &canal.Format{Framing: o.framing, Truncates: format.EmitTruncates, Log: log}
	}
	options := fields.Options{SourceName: "test", Meta: o.meta, Log: log, IncludeBefore: o.includeMore}
	if o.includeMore {
		options.TransactionID = []string{"source_position"}
	}
	chosen, err := fields.New(options, noMemory{})
	if err != nil {
		t.Fatal(err)
	}
	encodings := map[format.Name]fields.Encoding{
		format.Flat:     flat.Encoding{Style: o.style},
		format.Avro:     avro.Encoding{Style: o.style},
		format.Protobuf: protobuf.Encoding{Style: o.style},
		format.Parquet:  parquet.Encoding{Style: o.style},
		format.CSV:      csv.Encoding{Style: o.style},
	}
	return fields.Format{Record: chosen, Encoding: encodings[o.name], Framing: o.framing}
}

func (o output) encoder(t testing.TB, table *change.Table) format.Encoder {
	t.Helper()
	encoder, err := o.format(t).Encoder(table)
	if err != nil {
		t.Fatal(err)
	}
	return encoder
}

// encode takes a batch of changes to one table.
func (o output) encode(t testing.TB, batch *change.Batch) *record.Set {
	t.Helper()
	var set record.Set
	if err := o.encoder(t, batch.Changes[0].Table).Encode(&set, batch, batch.Changes); err != nil {
		t.Fatal(err)
	}
	return &set
}

// noMemory is the fields.Memory of a first run.
type noMemory struct{}

func (noMemory) MetadataNames(string) []string            { return nil }
func (noMemory) AddMetadataName(_, _ string)              {}
func (noMemory) ReviseMetadataName(_, _ string) bool      { return false }
func (noMemory) ReviseMergedName(_, _, _ string) bool     { return false }
func (noMemory) Latest(table *change.Table) *change.Table { return table }

// tableOf has the key id, and then a column for each sample.
func tableOf(system string, columns []sample) *change.Table {
	table := &change.Table{System: system, Database: "shop", Name: "orders", Key: []int{0}}
	table.Columns = []change.Column{{Name: "id", Type: integer}}
	for _, s := range columns {
		table.Columns = append(table.Columns, change.Column{Name: s.name, Type: s.of})
	}
	return table
}

var origin = &change.Origin{Position: []byte("binlog.000002:154"), Millis: 1700000000000, HandledMillis: 1700000000123}

// add appends a change, whose id and sequence number count from 1.
func add(batch *change.Batch, table *change.Table, op change.Op, values ...any) {
	id := len(batch.Changes) + 1
	row := []change.Value{{Int: int64(id)}}
	for _, value := range values {
		row = append(row, valueOf(batch, value))
	}
	batch.Changes = append(batch.Changes, change.Change{Op: op, Table: table, Row: row, Origin: origin, Seq: int64(id)})
}
