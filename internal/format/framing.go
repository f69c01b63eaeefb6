package format

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Append appends one change, or one part of it.
type Append func(dst []byte, batch *change.Batch, c *change.Change) []byte

// Stream is an Encoder for files and pipes.
type Stream struct {
	Layout *record.Layout
	// Record appends a record with its framing.
	Record Append
	// Seal, if set, makes a block of the count records from start on.
	Seal func(data []byte, start, count int) []byte
}

// Encode implements Encoder.
func (s Stream) Encode(into *record.Set, batch *change.Batch, changes []change.Change) error {
	data := into.Data
	for i := range changes {
		data = s.Record(data, batch, &changes[i])
	}
	if s.Seal != nil {
		data = s.Seal(data, len(into.Data), len(changes))
	}
	into.Data = data
	into.Runs = append(into.Runs, record.Run{Layout: s.Layout, FirstSeq: changes[0].Seq, End: len(data)})
	return nil
}

// Line ends each record with a line feed.
func Line(value Append) Append {
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		return append(value(dst, batch, c), '\n')
	}
}

// Messages is an Encoder of keys and values.
type Messages struct {
	Layout *record.Layout
	// Key is asked for changes of a table that has one, and for the reserved key of a t record.
	Key, Value Append
	// Tombstones follows each delete with its key and a null.
	Tombstones bool
	// Everywhere says that all the messages concern all keys, as that of a t record does.
	Everywhere bool
}

// Encode implements Encoder.
func (m Messages) Encode(into *record.Set, batch *change.Batch, changes []change.Change) error {
	data := into.Data
	keyed := len(m.Layout.Table.Key) > 0
	earlier := len(into.Messages)
	for i := range changes {
		c := &changes[i]
		start := len(data)
		hasKey := keyed || c.Op == change.Truncate || c.Op == change.Define
		if hasKey {
			data = m.Key(data, batch, c)
		}
		keyEnd := len(data)
		data = m.Value(data, batch, c)
		into.Messages = append(into.Messages, record.Message{
			KeyEnd: keyEnd, End: len(data), Everywhere: m.Everywhere || c.Op == change.Truncate, NoKey: !hasKey,
		})
		if m.Tombstones && keyed && c.Op == change.Delete {
			data = append(data, data[start:keyEnd]...)
			into.Messages = append(into.Messages, record.Message{KeyEnd: len(data), End: len(data), Tombstone: true})
		}
	}
	into.Data = data
	into.Runs = append(into.Runs, record.Run{
		Layout: m.Layout, FirstSeq: changes[0].Seq, End: len(data), Messages: len(into.Messages) - earlier,
	})
	return nil
}
