package fields

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/record"
)

// schemaChange is the usual name of the field that holds an announcement.
const schemaChange = "schema_change"

// Announcing is an Encoding that can spell a record with the op s.
type Announcing interface {
	// Announcement returns what appends the record and its key, with no framing.
	// The layout has no columns, and field is the name for the announcement.
	Announcement(l *Layout, field string, a format.Announcement) (key, value format.Append)
}

// HasOp reports whether records have the field op, by which alone readers tell an s record from a row.
func (r *Record) HasOp() bool { return slices.Contains(r.chosen, "op") }

// Announce implements format.Announcer.
func (f Format) Announce(a format.Announcement) (format.Encoder, error) {
	encoding, canAnnounce := f.Encoding.(Announcing)
	if !canAnnounce {
		return nil, errors.New("a format with a fixed schema has no record for a schema change")
	}
	columnless := *cmp.Or(a.After, a.Before)
	columnless.Columns, columnless.Key = nil, nil
	l, err := f.Record.Layout(&columnless)
	if err != nil {
		return nil, err
	}
	key, value := encoding.Announcement(l, f.Record.announcementField(a), a)
	value = f.Record.withoutDetails(value)
	if f.Keyed {
		layout := &record.Layout{Table: &columnless}
		return format.Messages{Layout: layout, Key: key, Value: value, Everywhere: true}, nil
	}
	// With the new columns, the record begins the file of the rows that it describes.
	stream := format.Stream{Layout: &record.Layout{Table: cmp.Or(a.After, &columnless)}, Record: value}
	f.Encoding.Frame(l, &stream)
	return stream, nil
}

// announcementField returns a name that no reader can take for a column.
func (r *Record) announcementField(a format.Announcement) string {
	taken := foldedNames(cmp.Or(a.After, a.Before))
	if a.Before != nil {
		maps.Copy(taken, foldedNames(a.Before))
	}
	name := r.options.MetaPrefix + schemaChange
	for taken[strings.ToLower(name)] {
		name = renamedPrefix + name
	}
	return name
}

// withoutDetails makes the source's own fields NULL. They describe a row's change, and may quote its values.
func (r *Record) withoutDetails(value format.Append) format.Append {
	nulls := slices.Repeat([]change.Value{{State: change.Null}}, len(r.options.Details))
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		origin, bare := *c.Origin, *c
		origin.Details = nulls
		bare.Origin = &origin
		return value(dst, batch, &bare)
	}
}
