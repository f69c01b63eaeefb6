package fields

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// JSONKeys holds `,"name":` for each column.
type JSONKeys [][]byte

// JSONKeys spells the names of the columns.
func (l *Layout) JSONKeys() (keys JSONKeys) {
	for _, c := range l.Table.Columns {
		keys = append(keys, rawjson.Key(c.Name))
	}
	return keys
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
