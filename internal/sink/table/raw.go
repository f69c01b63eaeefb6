package table

import (
	"cmp"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// These columns are plainrow's own in every destination.
const (
	// RawColumn is JSON, with the text of each value that its column cannot hold. The text may hold a NUL.
	RawColumn = "_raw_values"
	// DeletedColumn is a boolean that is false unless it is set.
	DeletedColumn = "_deleted"
)

// Speller spells the present values of a type as the flat record does.
func Speller(t change.Type) jsonvalue.Appender {
	return jsonvalue.Style{Decimals: decimal.AsNumber}.Text(t)
}

// AppendText spells a value that is not NULL.
func AppendText(dst []byte, t change.Type, batch *change.Batch, v *change.Value) []byte {
	if v.State == change.Raw {
		return append(dst, v.Bytes...)
	}
	return Speller(t)(dst, batch, v)
}

// RawValues gathers the content of RawColumn for one row.
type RawValues struct {
	members    []rawMember
	texts, doc []byte
}

type rawMember struct {
	name       string
	start, end int
}

// IsEmpty reports whether the row has no such value so far.
func (r *RawValues) IsEmpty() bool { return len(r.members) == 0 }

// Add takes the destination's name for a column, and the type of the value.
func (r *RawValues) Add(name string, t change.Type, batch *change.Batch, v *change.Value) {
	start := len(r.texts)
	r.texts = AppendText(r.texts, t, batch, v)
	r.members = append(r.members, rawMember{name, start, len(r.texts)})
}

// Take lends the value until the next call, and begins the next row.
func (r *RawValues) Take() change.Value {
	if r.IsEmpty() {
		return change.Value{State: change.Null}
	}
	slices.SortFunc(r.members, func(a, b rawMember) int { return cmp.Compare(a.name, b.name) })
	r.doc = append(r.doc[:0], '{')
	for i, member := range r.members {
		if i > 0 {
			r.doc = append(r.doc, ',')
		}
		r.doc = rawjson.AppendString(r.doc, []byte(member.name))
		r.doc = append(r.doc, ':')
		r.doc = rawjson.AppendString(r.doc, r.texts[member.start:member.end])
	}
	r.doc = append(r.doc, '}')
	r.members, r.texts = r.members[:0], r.texts[:0]
	return change.Value{Bytes: r.doc}
}
