// Package debezium writes the events of Debezium 3, as Kafka's JSON converter spells them.
package debezium

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Format implements format.Format.
type Format struct {
	// SourceName is empty to keep that of the input.
	SourceName string
	jsonvalue.Style
	IncludeSchema bool
	// IncludeKeys writes key, tab and value, and so also tombstones.
	IncludeKeys bool
	// Truncates is stop, emit or skip.
	Truncates format.Truncates
	Details   []change.Column
	format.Framing
}

// InfersFlags implements format.Format. Debezium's consumers expect integers.
func (*Format) InfersFlags() bool { return false }

// Encoder implements format.Format.
func (f *Format) Encoder(table *change.Table) (format.Encoder, error) {
	switch isTruncate := table.Columns == nil; {
	case table.HoldsDefinitions():
		return f.frame(table, definitionEncoder{f}.appendKey, definitionEncoder{f}.appendValue), nil
	case isTruncate && f.Truncates == format.SkipTruncates:
		return format.Skip{}, nil
	case isTruncate && f.Truncates != format.EmitTruncates:
		return nil, fmt.Errorf("the rows of %s are void from here, and many readers of Debezium's format fail on the t event that says so; "+
			"choose --truncates emit or --truncates skip", table)
	}
	e := &encoder{key: table.Key, source: f.sourceBlock(table), transaction: f.detail("source_transaction")}
	for _, c := range table.Columns {
		if f.IncludeSchema && c.Type.Form == change.Untyped {
			return nil, fmt.Errorf("--include-schema needs the type of column %s of %s; give it with --catalog or --types", c.Name, table)
		}
		e.columns = append(e.columns, f.column(c, table.System))
	}
	if f.IncludeSchema {
		key, value := f.schemas(table)
		e.keySchema, e.valueSchema = wrapper(key), wrapper(value)
	}
	return f.frame(table, e.appendKey, e.appendValue), nil
}

func (f *Format) frame(table *change.Table, key, value format.Append) format.Encoder {
	layout := &record.Layout{Table: table}
	if f.Keyed {
		return format.Messages{Layout: layout, Value: value, Tombstones: f.Tombstones, Key: func(dst []byte, batch *change.Batch, c *change.Change) []byte {
			switch {
			case c.Op != change.Truncate:
				return key(dst, batch, c)
			case f.IncludeSchema:
				return append(dst, `{"schema":null,"payload":{}}`...)
			}
			return append(dst, "{}"...)
		}}
	}
	if !f.IncludeKeys {
		return format.Stream{Layout: layout, Record: format.Line(value)}
	}
	return format.Stream{Layout: layout, Record: func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		if dst = append(value(append(key(dst, batch, c), '\t'), batch, c), '\n'); c.Op == change.Delete {
			dst = append(key(dst, batch, c), "\tnull\n"...)
		}
		return dst
	}}
}

func (f *Format) sourceName(table *change.Table) string {
	return cmp.Or(f.SourceName, table.SourceName)
}

func (f *Format) modes() kafkaconnect.Modes {
	return kafkaconnect.Modes{Decimals: f.Decimals, HexBinary: f.HexBinary}
}

func (f *Format) detail(name string) int {
	return slices.IndexFunc(f.Details, func(c change.Column) bool { return c.Name == name })
}

// wrapper is all that precedes a payload.
func wrapper(schema kafkaconnect.Node) []byte {
	text, _ := json.Marshal(schema) // it has nothing that cannot be marshalled
	return slices.Concat([]byte(`{"schema":`), text, rawjson.Key("payload"))
}

// schemas makes all but key columns optional and gives none a default, so that no reader refuses or replaces a null.
func (f *Format) schemas(table *change.Table) (key, value kafkaconnect.Node) {
	topic := kafkaconnect.Topic(f.sourceName(table), table.System, table.Database, table.Schema, table.Name)
	before := kafkaconnect.Node{Type: "struct", Optional: true, Name: topic + ".Value", Field: "before", Fields: []kafkaconnect.Node{}}
	for i, c := range table.Columns {
		field := f.modes().Node(c.Type, table.System)
		field.Field, field.Optional = c.Name, !slices.Contains(table.Key, i)
		before.Fields = append(before.Fields, field)
	}
	key = kafkaconnect.Node{Type: "struct", Name: topic + ".Key"}
	for _, i := range table.Key {
		key.Fields = append(key.Fields, before.Fields[i])
	}
	after := before
	after.Field = "after"
	transaction := kafkaconnect.Node{
		Type: "struct", Fields: kafkaconnect.Fields("id:string total_order:int64 data_collection_order:int64"),
		Optional: true, Name: "event.block", Version: 1, Field: "transaction",
	}
	fields := append([]kafkaconnect.Node{before, after, kafkaconnect.Source(table.System), transaction}, kafkaconnect.Fields("op:string ts_ms:int64? ts_us:int64? ts_ns:int64?")...)
	return key, kafkaconnect.Node{Type: "struct", Fields: fields, Name: topic + ".Envelope", Version: 2}
}
