// Package canal writes Canal's flat messages, each with one row.
package canal

import (
	"log/slog"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Format implements format.Format.
type Format struct {
	Truncates format.Truncates
	// Details are the source's own metadata fields.
	Details []change.Column
	format.Framing
	Log *slog.Logger
}

// InfersFlags implements format.Format. Canal's consumers expect integers.
func (*Format) InfersFlags() bool { return false }

// Encoder implements format.Format.
func (f *Format) Encoder(table *change.Table) (format.Encoder, error) {
	if table.HoldsDefinitions() {
		return format.Skip{}, nil
	}
	if table.Columns == nil {
		if emits, err := f.Truncates.Emits(table, "Canal's format", "TRUNCATE message"); !emits {
			return format.Skip{}, err
		}
	}
	e := newEncoder(table, f.Details)
	layout, value := &record.Layout{Table: table}, format.WarnOfNoOldRow(table, f.Log, e.appendMessage)
	if f.Keyed {
		return format.Messages{Layout: layout, Key: e.appendKey, Value: value, Tombstones: f.Tombstones}, nil
	}
	return format.Stream{Layout: layout, Record: format.Line(value)}, nil
}
