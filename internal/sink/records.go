package sink

import (
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Format is a format of records, with the user's options.
type Format struct {
	Name format.Name
	// Title, if set, stands for Name in the settings that the state remembers.
	Title string
	// Extension ends the names of its files.
	Extension string
	// HasHeader says that its records cannot be read without the start of their file,
	// and HasSchema that they cannot without a schema.
	HasHeader, HasSchema bool

	Needs Needs
	New   NewFormat
	// Finish, if set, turns a file that has grown into the one that readers see. It rests on those bytes alone,
	// since a later run, or a later release, may be the one to call it.
	Finish Finish
}

// Finish converts a complete file. Several may run at once.
type Finish func(to io.Writer, grown io.Reader) error

// RequireStream fails for a format that has no records without a whole file. place names what cannot take that.
func (f Format) RequireStream(place string) error {
	if f.Finish == nil {
		return nil
	}
	return fmt.Errorf("%[1]s is written as whole files, which %[2]s cannot take; "+
		"use --to %[1]s=DIR or --to %[1]s=s3://bucket/prefix", f.Name, place)
}

// NewFormat makes a format for one run, which keeps the choices that must outlast the run in made.
type NewFormat func(made *decisions.Store, log *slog.Logger, framing format.Framing) (format.Format, error)

// Records is the half of a Destination that a format supplies. Its payloads are *record.Set.
type Records struct {
	Format Format
	// Framing is what the destination asks of the format.
	Framing format.Framing
}

// RecordDestination is a Destination that embeds Records.
type RecordDestination interface {
	Destination
	RecordFraming() format.Framing
}

// RecordFraming implements RecordDestination.
func (r Records) RecordFraming() format.Framing { return r.Framing }

// Needs implements Destination.
func (r Records) Needs() Needs { return r.Format.Needs }

// Encoding implements Destination.
func (r Records) Encoding(made *decisions.Store, log *slog.Logger) (Encoding, error) {
	f, err := r.Format.New(made, log, r.Framing)
	if err != nil {
		return nil, err
	}
	return RecordEncoding{f}, nil
}

// RecordEncoding is a format as an Encoding.
type RecordEncoding struct{ Format format.Format }

// Bind implements Encoding.
func (e RecordEncoding) Bind(table *change.Table) (Encoder, error) {
	encoder, err := e.Format.Encoder(table)
	if err != nil {
		return nil, err
	}
	return recordEncoder{encoder}, nil
}

// Announce implements Announcer.
func (e RecordEncoding) Announce(a Announcement) (Encoder, error) {
	announcer, canAnnounce := e.Format.(format.Announcer)
	if !canAnnounce {
		return nil, errors.New("this format has no record for a schema change")
	}
	encoder, err := announcer.Announce(a)
	if err != nil {
		return nil, err
	}
	return recordEncoder{encoder}, nil
}

// NewPayload implements Encoding.
func (RecordEncoding) NewPayload() Payload { return new(record.Set) }

// InfersFlags implements Encoding.
func (e RecordEncoding) InfersFlags() bool { return e.Format.InfersFlags() }

type recordEncoder struct{ format format.Encoder }

func (e recordEncoder) Encode(into Payload, batch *change.Batch, changes []change.Change) error {
	return e.format.Encode(into.(*record.Set), batch, changes)
}
