package canal

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// appender chooses what spells a column's values, each of which is a string.
func appender(c change.Column) jsonvalue.Appender {
	t := c.Type
	switch {
	case t.Kind == change.Text:
		return jsonvalue.Style{}.Appender(t)
	case t.Kind == change.Binary:
		return quoted(appendLatin1)
	case t.Form == change.Set:
		return quoted(jsonvalue.AppendLabels)
	case t.Form == change.Year:
		return quoted(appendYear)
	case isBit(c):
		return quoted(jsonvalue.Style{}.Text(change.Type{Kind: change.Int}))
	case t.Kind == change.DateTime, t.Kind == change.Instant:
		return func(dst []byte, _ *change.Batch, v *change.Value) []byte {
			return append(calendar.AppendDateTime(append(dst, '"'), v.Int, v.Nanos, t.Scale, ' '), '"')
		}
	}
	return quoted(jsonvalue.Style{}.Text(t))
}

// isBit picks MySQL's BIT(1), which the model has as a boolean and Canal as a number.
func isBit(c change.Column) bool {
	return c.Type.Kind == change.Bool && strings.HasPrefix(c.Native, "bit")
}

// quoted makes a JSON string of what text appends.
func quoted(text jsonvalue.Appender) jsonvalue.Appender {
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		start := len(dst)
		dst = text(dst, batch, v)
		return rawjson.AppendString(dst[:start], batch.Keep(append(batch.Scratch, dst[start:]...)))
	}
}

// appendLatin1 makes each byte the character with its number.
func appendLatin1(dst []byte, _ *change.Batch, v *change.Value) []byte {
	for _, b := range v.Bytes {
		dst = utf8.AppendRune(dst, rune(b))
	}
	return dst
}

func appendYear(dst []byte, _ *change.Batch, v *change.Value) []byte {
	if v.Int == 0 {
		return append(dst, "0000"...)
	}
	return strconv.AppendInt(dst, v.Int, 10)
}
