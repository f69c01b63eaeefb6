package jsonvalue

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// Text is Appender for formats that hold text: it spells a value as in JSON,
// but a string without its quotes and escapes.
func (o Style) Text(t change.Type) Appender {
	switch {
	case t.Form == change.Untyped:
		return appendUntyped
	case t.Kind == change.Text, t.Kind == change.JSON:
		return appendVerbatim
	case t.Kind == change.Bool, t.Kind == change.Int, t.Kind == change.Uint, t.Kind == change.Array:
		return o.Appender(t)
	}
	quoted := o.Appender(t)
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		start := len(dst)
		dst = quoted(dst, batch, v)
		if dst[start] != '"' {
			return dst
		}
		return append(dst[:start], dst[start+1:len(dst)-1]...) // these kinds need no escapes
	}
}

func appendUntyped(dst []byte, batch *change.Batch, v *change.Value) []byte {
	if v.Bytes[0] == '"' {
		if content, ok := rawjson.Unescape(&batch.Scratch, v.Bytes[1:len(v.Bytes)-1]); ok {
			return append(dst, content...)
		}
	}
	return append(dst, v.Bytes...)
}

// AppendLabels appends the labels of a SET as MySQL spells them: joined by commas.
func AppendLabels(dst []byte, batch *change.Batch, v *change.Value) []byte {
	for i, item := range batch.Items(v) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, item.Bytes...)
	}
	return dst
}
