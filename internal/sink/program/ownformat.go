package program

import (
	"log/slog"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Format is a program's own encoding of records. plainrow.Format describes its parts.
type Format struct {
	Append    func(dst []byte, c Change) ([]byte, error)
	Extension string
}

// Records returns it for destinations of records. It takes all but the records themselves from the flat format:
// Kafka's keys and tombstones, and when a file ends.
func (f Format) Records(o Options) sink.Format {
	return sink.Format{
		Name:      format.Flat,
		Title:     "the program's own " + f.Extension,
		Extension: f.Extension,
		Needs:     sink.Needs{OldRows: true, Transactions: o.Transactions},
		New: func(made *decisions.Store, _ *slog.Logger, framing format.Framing) (format.Format, error) {
			frame, err := bareFormat(o, made, slog.New(slog.DiscardHandler), framing)
			return ownFormat{own: f, options: o, frame: frame}, err
		},
	}
}

type ownFormat struct {
	own     Format
	options Options
	frame   format.Format
}

func (ownFormat) InfersFlags() bool { return true }

func (f ownFormat) Encoder(table *change.Table) (format.Encoder, error) {
	frame, err := f.frame.Encoder(table)
	return ownEncoder{f.own, newChangeMaker(table, f.options), frame}, err
}

type ownEncoder struct {
	own   Format
	maker changeMaker
	frame format.Encoder
}

func (e ownEncoder) Encode(into *record.Set, batch *change.Batch, changes []change.Change) error {
	var failure error
	appendRecord := func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		if failure != nil {
			return dst
		}
		// The format sees no earlier record, so it cannot spoil one.
		var own []byte
		own, failure = e.own.Append(dst[len(dst):], e.maker.change(batch, c))
		return append(dst, own...)
	}
	var err error
	switch frame := e.frame.(type) {
	case format.Stream:
		frame.Record = appendRecord
		err = frame.Encode(into, batch, changes)
	case format.Messages:
		frame.Value = appendRecord
		err = frame.Encode(into, batch, changes)
	}
	if failure != nil {
		return failure
	}
	return err
}
