package row

import (
	"bytes"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

func unquote(b *change.Batch, quoted []byte) []byte {
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	out := b.Scratch
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		}
		out = append(out, text[i])
	}
	return b.Keep(out)
}

// itemEnd returns the length of an array's first item, or 0 if it is damaged.
func itemEnd(text []byte, delimiter byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			n := rawjson.QuotedLength(text[i:])
			if n == 0 {
				return 0
			}
			i += n - 1
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == delimiter && depth == 0:
			return i
		}
	}
	return len(text)
}

type arrayReader struct {
	element   decoder
	delimiter byte
}

// arrayDecoder leaves the whole array raw if its lower bounds are not 1, or if an item is raw.
func arrayDecoder(element decoder, delimiter byte) decoder {
	r := arrayReader{element, delimiter}
	return func(b *change.Batch, v *change.Value) bool {
		list, ok := r.read(b, v.Bytes, 1)
		if !ok {
			return setRaw(b, v)
		}
		list.Reread = v.Reread
		*v = list
		return true
	}
}

func (r arrayReader) read(b *change.Batch, text []byte, dimension int) (list change.Value, ok bool) {
	const mostDimensions = 6
	if len(text) < 2 || text[0] != '{' || dimension > mostDimensions {
		return list, false
	}
	text = text[1 : len(text)-1]
	count := 0
	for rest := text; len(rest) > 0; count++ {
		end := itemEnd(rest, r.delimiter)
		if end == 0 {
			return list, false
		}
		rest = rest[min(end+1, len(rest)):]
	}
	list, _ = b.NewList(count)
	for i := range count {
		end := itemEnd(text, r.delimiter)
		item := &b.NewRow(1)[0]
		*item = change.Value{Bytes: text[:end]}
		if !r.readItem(b, item, dimension) {
			return list, false
		}
		// A nested list may move the items, so they are looked up anew.
		b.Items(&list)[i] = *item
		text = text[min(end+1, len(text)):]
	}
	return list, true
}

func (r arrayReader) readItem(b *change.Batch, item *change.Value, dimension int) (ok bool) {
	switch text := item.Bytes; {
	case text[0] == '{':
		*item, ok = r.read(b, text, dimension+1)
		return ok
	case string(text) == "NULL":
		item.State = change.Null
		return true
	case text[0] == '"':
		item.Bytes = unquote(b, text[:rawjson.QuotedLength(text)])
	}
	return r.element(b, item) && item.State != change.Raw
}

// decodeHstore reads "a"=>"1", "b"=>NULL.
func decodeHstore(b *change.Batch, v *change.Value) bool {
	if !utf8.Valid(v.Bytes) {
		return setRaw(b, v)
	}
	out := append(b.Scratch, '{') //nolint:gocritic // Keep adopts it
	for text, isKey := v.Bytes, true; len(text) > 0; isKey = !isKey {
		end := rawjson.QuotedLength(text)
		switch {
		case !isKey && bytes.HasPrefix(text, []byte("NULL")):
			out = append(out, "null"...)
			end = len("NULL")
		case text[0] == '"' && end > 0:
			// Its only escapes, of quote and backslash, are also JSON's.
			out = rawjson.AppendCompact(out, text[:end])
		default:
			return false
		}
		text = text[min(end+2, len(text)):]
		if isKey {
			out = append(out, ':')
		} else if len(text) > 0 {
			out = append(out, ',')
		}
	}
	v.Bytes = b.Keep(append(out, '}'))
	return true
}
