package program

import (
	"bytes"
	"log/slog"
	"sync"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink/program/fill"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Row is what a plainrow.Row is made of. It never changes.
type Row struct {
	cells   fill.Row
	encoder func() (format.Encoder, error)
}

// Cells has no Layout for a row that is nil or zero.
func (r *Row) Cells() fill.Row {
	if r == nil {
		return fill.Row{}
	}
	return r.cells
}

// JSON spells the row as the flat record does, without the metadata.
func (r *Row) JSON() ([]byte, error) {
	if r.encoder == nil {
		return []byte("null"), nil
	}
	encoder, err := r.encoder()
	if err != nil {
		return nil, err
	}
	var records record.Set
	err = encoder.Encode(&records, r.cells.Lists, []change.Change{{Op: change.Read, Row: r.cells.Values}})
	return bytes.TrimSpace(records.Data), err
}

// rowMaker makes the rows of one layout.
type rowMaker struct {
	layout  *fill.Layout
	encoder func() (format.Encoder, error)
}

func newRowMaker(table *change.Table, o Options) rowMaker {
	// Few programs spell a row as JSON, so the encoder is made on first use.
	encoder := sync.OnceValues(func() (format.Encoder, error) {
		names := new(decisions.Store)
		if err := names.Load(nil); err != nil {
			return nil, err
		}
		bare, err := bareFormat(o, names, o.Log, format.Framing{})
		if err != nil {
			return nil, err
		}
		return bare.Encoder(table)
	})
	return rowMaker{&fill.Layout{Table: table, Style: o.Style}, encoder}
}

func (m rowMaker) row(batch *change.Batch, values []change.Value) *Row {
	if values == nil {
		return nil
	}
	return &Row{m.layout.Copy(batch, values), m.encoder}
}

// bareFormat is the flat format with no metadata, so that no column can collide with any.
func bareFormat(o Options, names *decisions.Store, log *slog.Logger, framing format.Framing) (format.Format, error) {
	bare, err := fields.New(fields.Options{Meta: []string{"none"}, MetaPrefix: o.MetaPrefix, Log: log}, names)
	if err != nil {
		return nil, err
	}
	encoding := flat.Encoding{Style: o.Style, OmitNulls: o.OmitNulls}
	return fields.Format{Record: bare, Framing: framing, Encoding: encoding}, nil
}
