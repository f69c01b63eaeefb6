package binlog

import (
	"math/bits"

	"github.com/plainrow/plainrow/internal/base/cursor"
)

// Action is what a row event does.
type Action int

// The actions, in the order of their event types.
const (
	Insert Action = iota
	Update
	Delete
)

// IsRows reports whether events of this type carry row images.
func (t Type) IsRows() bool {
	return t >= writeRowsV1 && t <= deleteRowsV1 || t >= writeRowsV2 && t <= deleteRowsV2 ||
		t == partialUpdateRows || t >= writeRowsCompressedV1 && t <= deleteRowsCompressedV1
}

// Action applies to the types for which IsRows holds.
func (t Type) Action() Action {
	switch {
	case t == partialUpdateRows:
		return Update
	case t >= writeRowsCompressedV1:
		return Action(t - writeRowsCompressedV1)
	case t >= writeRowsV2:
		return Action(t - writeRowsV2)
	}
	return Action(t - writeRowsV1)
}

// RowsTableID returns the id of the table map that a row event belongs to.
func RowsTableID(e *Event) uint64 { return cursor.Little(e.Body[:min(tableIDSize, len(e.Body))]) }

// ChecksForeignKeys is false for the body of a row event that was made with foreign_key_checks off.
func ChecksForeignKeys(body []byte) bool {
	const noChecks = 2
	return len(body) <= tableIDSize || body[tableIDSize]&noChecks == 0
}

// BeginRows appends what the body of a row event has before its bitmaps.
func BeginRows(dst []byte, action Action, columns int) (Type, []byte) {
	const twoBytesFollow = 0xfc
	dst = append(dst, make([]byte, tableIDSize+2)...)
	return writeRowsV1 + Type(action), append(dst, twoBytesFollow, byte(columns), byte(columns>>8))
}

// Rows is a row event whose images are still packed.
type Rows struct {
	Action  Action
	Columns int
	// Before and After say which columns the images hold.
	Before, After []byte
	// PartialJSON says that an after image may hold edits instead of documents.
	PartialJSON bool
	Images      []byte
}

// IsWhole reports whether the images hold all columns, and no edits.
func (r Rows) IsWhole() bool {
	for i := range r.Columns {
		lacks := func(bitmap []byte) bool { return bitmap != nil && bitmap[i/8]>>(i%8)&1 == 0 }
		if lacks(r.Before) || lacks(r.After) {
			return false
		}
	}
	return !r.PartialJSON
}

// ParseRows reads the body of a row event.
func ParseRows(t Type, body []byte) (r Rows, err error) {
	c := cursor.New(body)
	c.Bytes(tableIDSize + 2)
	if t >= writeRowsV2 && t <= partialUpdateRows {
		c.Bytes(int(c.Little(2)) - 2)
	}
	r = Rows{Action: t.Action(), Columns: int(c.Packed()), PartialJSON: t == partialUpdateRows}
	if r.Action != Insert {
		r.Before = c.Bytes((r.Columns + 7) / 8)
	}
	if r.Action != Delete {
		r.After = c.Bytes((r.Columns + 7) / 8)
	}
	r.Images = c.Rest()
	if c.Err() != nil || t < writeRowsCompressedV1 {
		return r, c.Err()
	}
	r.Images, err = Inflate(r.Images)
	return r, err
}

// Weigh scales an event's size by the share of NULLs in its first row, since a NULL takes a bit here
// and a whole field in a record. It is only an estimate.
func Weigh(t Type, body []byte) int {
	const most = 16
	if t >= writeRowsCompressedV1 {
		return len(body)
	}
	r, err := ParseRows(t, body)
	if err != nil || r.Columns < 8 || r.Columns/8 > len(r.Images) {
		return len(body)
	}
	columns := r.Columns &^ 7 // the last byte may be padded
	filled := columns
	for _, nulls := range r.Images[:columns/8] {
		filled -= bits.OnesCount8(nulls)
	}
	return len(body) * min(columns/max(filled, 1), most)
}
