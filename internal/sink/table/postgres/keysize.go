package postgres

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// A key is measured generously, and as little by its columns' types as can be, so that it gets the same answer
// after a column is widened. Stored rows are found by these answers, so they must never change.
const (
	// longestKey is what an entry of a B-tree can take without compression, less its header.
	longestKey = 2688
	// valueHeader covers a value's length and alignment.
	valueHeader = 8
	// fixedSize covers a number or a time, also as text.
	fixedSize = 32
	// arrayHeader covers the dimensions of an array.
	arrayHeader = 24
)

func (d *dialect) KeyFits(key []database.Field) func(*change.Batch, []change.Value) bool {
	types := make([]sqlType, len(key))
	kinds := make([]change.Kind, len(key))
	most := 0
	for i, field := range key {
		types[i] = parseType(field.Type)
		kinds[i] = itemOf(field.From).Type.Kind
		most += mostSize(types[i])
	}
	if most <= longestKey {
		return nil
	}
	return func(batch *change.Batch, values []change.Value) bool {
		size := 0
		for i := range types {
			size += sizeOf(batch, &values[i], kinds[i], &types[i])
		}
		return size <= longestKey
	}
}

// mostSize bounds sizeOf for the values that fit a type.
func mostSize(t sqlType) int {
	const unbounded = longestKey + 1
	switch {
	case t.isArray:
		return unbounded
	case t.isText() && t.length() > 0:
		return valueHeader + max(fixedSize, utf8.UTFMax*t.length())
	case t.family == numericFamily && t.length() > 0:
		return valueHeader + fixedSize + t.length()
	case t.oid == 0, t.isText(), t.family == numericFamily, t.family == byteaFamily, t.family == jsonFamily:
		return unbounded
	}
	return valueHeader + 2*fixedSize
}

func sizeOf(batch *change.Batch, v *change.Value, kind change.Kind, t *sqlType) int {
	if v.State == change.List {
		size := arrayHeader
		items := batch.Items(v)
		for i := range items {
			size += sizeOf(batch, &items[i], kind, t)
		}
		return size
	}
	// The server's own form of such values may be several times as long as their text.
	const growth = 6
	size := len(v.Bytes)
	switch {
	case v.State == change.Null:
		return valueHeader
	case t.base == "jsonb", t.family == opaqueFamily, t.isArray && v.State == change.Raw:
		size *= growth
	case t.base == charType:
		size += max(0, t.length()-utf8.RuneCount(v.Bytes))
	case kind == change.Binary && t.family != byteaFamily:
		size = base64.StdEncoding.EncodedLen(size)
	case kind != change.Text && kind != change.Binary && kind != change.JSON && kind != change.Decimal:
		size = fixedSize
	}
	return valueHeader + size
}

// KeepKey finds no types, since Design hashes only a key of too many columns.
func (*dialect) KeepKey([]database.KeyColumn) []string { return nil }
