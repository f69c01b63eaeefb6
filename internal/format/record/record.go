// Package record holds encoded changes on their way from a format to a sink.
package record

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// Set is the records of one unit, in order. Its memory is reused, so a sink must not keep any of it.
type Set struct {
	Data []byte
	Runs []Run
	// Messages cuts Data into keys and values, for a sink that takes them apart.
	Messages []Message
}

// keptBytes is the most memory that a set keeps for its next use.
const keptBytes = 4 << 20

// Recycle empties the set, and reports whether its memory is worth keeping.
func (s *Set) Recycle() bool {
	clear(s.Runs)
	s.Data, s.Runs, s.Messages = s.Data[:0], s.Runs[:0], s.Messages[:0]
	return cap(s.Data) <= keptBytes
}

// Run is consecutive records of one layout.
type Run struct {
	Layout   *Layout
	FirstSeq int64
	// End is the run's end in Set.Data.
	End int
	// Messages counts its share of Set.Messages.
	Messages int
}

// Message is a key and then a value in Set.Data. It begins where the one before it ends.
type Message struct {
	KeyEnd, End int
	// Everywhere marks a t or an s record, which concerns all keys.
	Everywhere bool
	// These say that a part is null.
	NoKey, Tombstone bool
}

// Layout is what a sink must know of the records that one encoder writes. It never changes.
type Layout struct {
	Table *change.Table
	// Header begins each file.
	Header []byte
	// Key and Value are nil for records that describe themselves.
	Key, Value *Schema
}

// SharesFile reports whether records of next may follow those of l.
func (l *Layout) SharesFile(next *Layout) bool {
	if !bytes.Equal(l.Header, next.Header) || !reflect.DeepEqual(l.Value, next.Value) {
		return false
	}
	// Rows that keep changing between layouts would otherwise get a file each.
	if next.Table.Varies {
		return true
	}
	// In JSON, a t record has no columns and fits anywhere.
	if len(l.Table.Columns) == 0 || len(next.Table.Columns) == 0 {
		return true
	}
	return slices.EqualFunc(l.Table.Columns, next.Table.Columns, sameInRecords)
}

// sameInRecords compares only what a reader of the records can see of two columns.
func sameInRecords(a, b change.Column) bool {
	x, y := a.Type, b.Type
	return a.Name == b.Name && x.Kind == y.Kind && x.Form == y.Form && x.Precision == y.Precision && x.Scale == y.Scale
}

// Schema is a text that readers need.
type Schema struct {
	// Type is AVRO or PROTOBUF, as a schema registry spells it.
	Type string
	Text string
	// Extension is set if the text belongs in a file beside the records.
	Extension string
}
