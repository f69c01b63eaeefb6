package fields

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// JSONKeys holds `,"name":` for each column.
type JSONKeys [][]byte

// JSONKeys spells the names of the columns.
func (l *Layout) JSONKeys() JSONKeys { return NewJSONKeys(l.Table) }

// NewJSONKeys spells the names of a table's columns.
func NewJSONKeys(table *change.Table) (keys JSONKeys) {
	for _, c := range table.Columns {
		keys = append(keys, rawjson.Key(c.Name))
	}
	return keys
}

// AppendNotes appends the members raw_values, missing_columns and reread_columns, as far as a row needs them.
// It takes the keys of those three, and leaves out one whose key is nil.
func (k JSONKeys) AppendNotes(dst []byte, row []change.Value, rawKey, missingKey, rereadKey []byte) []byte {
	var anyRaw, anyMissing, anyReread bool
	for i := range row {
		v := &row[i]
		anyRaw = anyRaw || IsRaw(v)
		anyMissing = anyMissing || IsMissing(v)
		anyReread = anyReread || IsReread(v)
	}
	if anyRaw {
		dst = k.AppendRaw(append(dst, rawKey...), row)
	}
	if anyMissing && missingKey != nil {
		dst = k.AppendNames(append(dst, missingKey...), row, IsMissing)
	}
	if anyReread && rereadKey != nil {
		dst = k.AppendNames(append(dst, rereadKey...), row, IsReread)
	}
	return dst
}

// AppendRaw appends raw_values as an object, or nothing if there are none.
func (k JSONKeys) AppendRaw(dst []byte, row []change.Value) []byte {
	start := len(dst)
	for i := range row {
		if IsRaw(&row[i]) {
			dst = rawjson.AppendString(append(dst, k[i]...), row[i].Bytes)
		}
	}
	return enclose(dst, start, '{', '}')
}

// AppendNames appends the names of some columns as an array, or nothing if there are none.
func (k JSONKeys) AppendNames(dst []byte, row []change.Value, listed func(*change.Value) bool) []byte {
	start := len(dst)
	for i := range row {
		if listed(&row[i]) {
			dst = append(dst, k[i][:len(k[i])-1]...)
		}
	}
	return enclose(dst, start, '[', ']')
}

func enclose(dst []byte, start int, opener, closer byte) []byte {
	if len(dst) == start {
		return dst
	}
	dst[start] = opener
	return append(dst, closer)
}

// IsRaw picks the values of raw_values.
func IsRaw(v *change.Value) bool { return v.State == change.Raw }

// IsMissing picks those of missing_columns.
func IsMissing(v *change.Value) bool { return v.State == change.Missing }

// IsReread picks those of reread_columns.
func IsReread(v *change.Value) bool { return v.Reread }

// IsNoted reports whether any of the last three fields lists a value.
func IsNoted(v *change.Value) bool { return IsRaw(v) || IsMissing(v) || v.Reread }
