// Package debezium writes the events of Debezium 3, as Kafka's JSON converter spells them.
package debezium

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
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
	Truncates   format.Truncates
	Details     []change.Column
	format.Framing
}

// InfersFlags implements format.Format. Debezium's consumers expect integers.
func (*Format) InfersFlags() bool { return false }

// Encoder implements format.Format.
func (f *Format) Encoder(table *change.Table) (format.Encoder, error) {
	if table.HoldsDefinitions() {
		e := f.definitionEncoder(table.System)
		return f.frame(table, e.appendKey, e.appendValue), nil
	}
	if table.Columns == nil {
		if emits, err := f.Truncates.Emits(table, "Debezium's format", "t event"); !emits {
			return format.Skip{}, err
		}
	}
	e := &encoder{key: table.Key, source: f.sourceBlock(table), transaction: f.detail("source_transaction")}
	for _, c := range table.Columns {
		if f.IncludeSchema && c.Type.Form == change.Untyped {
			return nil, fmt.Errorf("--include-schema needs the type of column %s of %s; "+
				"give it with --catalog or --types", c.Name, table)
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
	switch {
	case f.Keyed:
		return format.Messages{Layout: layout, Key: f.messageKey(key), Value: value, Tombstones: f.Tombstones}
	case f.IncludeKeys:
		return format.Stream{Layout: layout, Record: keyedLine(key, value)}
	}
	return format.Stream{Layout: layout, Record: format.Line(value)}
}

// messageKey gives a t event the reserved key, which is empty.
func (f *Format) messageKey(key format.Append) format.Append {
	reserved := "{}"
	if f.IncludeSchema {
		reserved = `{"schema":null,"payload":{}}`
	}
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		if c.Op == change.Truncate {
			return append(dst, reserved...)
		}
		return key(dst, batch, c)
	}
}

// keyedLine writes the key, a tab and the value. A delete gets a second line, which is its tombstone.
func keyedLine(key, value format.Append) format.Append {
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		dst = append(key(dst, batch, c), '\t')
		dst = append(value(dst, batch, c), '\n')
		if c.Op == change.Delete {
			dst = append(key(dst, batch, c), "\tnull\n"...)
		}
		return dst
	}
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
