package plainrow

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/sink/files"
)

// Format is a program's own encoding for plainrow's outputs.
type Format interface {
	// Append appends a change's record to dst, with whatever parts it from the next. On Kafka it is a message's value.
	// It is called from many goroutines and in no order, and must not keep dst. An error stops the run.
	Append(dst []byte, c Change[Row]) ([]byte, error)
	// Extension ends the names of files, as in ".txt".
	Extension() string
}

// RunWithFormat is Run or Convert with own as the format of each output that names none.
// Directories and Kafka stay exactly-once.
func RunWithFormat(ctx context.Context, source Source, own Format) error {
	r, err := source.prepared()
	if err == nil {
		err = r.useFormat(own)
	}
	if err != nil {
		return &ConfigError{err}
	}
	return r.run(ctx)
}

func (r *prepared) useFormat(own Format) error {
	if r.config.Format != "flat" {
		return errors.New("with a format of the program's own, Config.Format must be empty; an output may name another, as in avro=DIRECTORY")
	}
	// With no metadata, no column can collide with any.
	bare, err := fields.New(fields.Options{Meta: []string{"none"}, MetaPrefix: r.config.MetaPrefix, Log: slog.New(slog.DiscardHandler)}, r.pipeline.Shaper.Decisions)
	r.askForOldRows()
	for i, destination := range r.config.To {
		if formatPrefix.MatchString(destination) {
			continue
		}
		output := &r.pipeline.Outputs[i]
		frame := output.Format.(fields.Format)
		frame.Record = bare
		output.Format = &ownFormat{prepared: r, own: own, frame: frame}
		if directory, isDirectory := output.Sink.(*files.Sink); isDirectory {
			err = cmp.Or(err, directory.SetExtension(own.Extension()))
		}
	}
	return err
}

// ownFormat takes all but the records from the flat format: Kafka's keys and tombstones, and when a file ends.
type ownFormat struct {
	prepared *prepared
	own      Format
	frame    format.Format
}

// InfersFlags implements format.Format.
func (*ownFormat) InfersFlags() bool { return true }

// Encoder implements format.Format.
func (f *ownFormat) Encoder(table *change.Table) (format.Encoder, error) {
	frame, err := f.frame.Encoder(table)
	return ownEncoder{f.own, f.prepared.changeMaker(table), frame}, err
}

type ownEncoder struct {
	own   Format
	maker changeMaker
	frame format.Encoder
}

// Encode implements format.Encoder.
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
	return cmp.Or(failure, err)
}
