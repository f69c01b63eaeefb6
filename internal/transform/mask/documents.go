package mask

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// documentHider returns nil for a type that holds no documents.
func (m *documentMasker) documentHider(t change.Type) hider {
	for t.Kind == change.Array {
		t = *t.Element
	}
	if t.Kind != change.JSON && (t.Kind != change.Text || t.Form != change.Plain) {
		return nil
	}
	var hide hider
	hide = func(batch *change.Batch, v *change.Value) (err error) {
		switch v.State {
		case change.List:
			items := slices.Clone(batch.Items(v))
			for i := range items {
				if err := hide(batch, &items[i]); err != nil {
					return err
				}
			}
			list, room := batch.NewList(len(items))
			copy(room, items)
			v.Int = list.Int
		case change.Raw: // its members cannot be told
			if t.Kind == change.JSON && string(v.Bytes) != "null" {
				v.Bytes, err = m.keys.appendToken(nil, Encrypt, holdsText, v.Bytes)
			}
		case change.Present:
			if t.Kind == change.Text {
				v.Bytes, err = m.hideInText(v.Bytes, 0)
				break
			}
			d := document{documentMasker: m, out: batch.Scratch}
			d.rewrite(v.Bytes, 0)
			v.Bytes = batch.Keep(d.out)
			err = d.err
		default:
		}
		return err
	}
	return hide
}

func (m *documentMasker) untypedHider(method Method) hider {
	return func(batch *change.Batch, v *change.Value) (err error) {
		if v.State == change.Raw {
			v.Bytes, err = m.keys.appendToken(nil, method, holdsText, v.Bytes)
			return err
		}
		d := document{documentMasker: m, out: batch.Scratch}
		d.appendMasked(memberRule{method: method}, v.Bytes)
		v.Bytes = batch.Keep(d.out)
		return d.err
	}
}

// document copies compact, valid JSON with its personal members masked.
type document struct {
	*documentMasker
	out, scratch []byte
	err          error
	// near waits for the end of the document, in which the rule may yet match.
	near []*nearMember
}

// fail keeps the first error. It may be given nil.
func (d *document) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// mostQuoting bounds documents inside the strings of documents.
const mostQuoting = 4

// rewrite needs no recursion, and so has no limit of nesting: a string before a colon is a member's name.
func (d *document) rewrite(rest []byte, quoting int) {
	for {
		at := bytes.IndexByte(rest, '"')
		if at < 0 {
			d.out = append(d.out, rest...)
			for _, member := range d.near {
				d.fail(member.check())
			}
			return
		}
		d.out, rest = append(d.out, rest[:at]...), rest[at:]
		quoted := rest[:rawjson.QuotedLength(rest)]
		rest = rest[len(quoted):]
		if len(rest) == 0 || rest[0] != ':' {
			d.appendString(quoted, quoting)
			continue
		}
		name, _ := d.unquote(quoted)
		rule := d.memberRule(name)
		if rule.near != nil && rule.near.firstUntried() != nil {
			d.near = append(d.near, rule.near)
		}
		if rule.method == "" {
			d.out = append(d.out, quoted...)
			continue
		}
		value := rest[1 : 1+valueLength(rest[1:])]
		rest = rest[1+len(value):]
		switch {
		case rule.method != Drop:
			d.out = append(append(d.out, quoted...), ':')
			d.appendMasked(rule, value)
		case rest[0] == ',':
			rest = rest[1:]
		default:
			d.out = bytes.TrimSuffix(d.out, []byte(","))
		}
	}
}

// unquote returns the escaped text where it is not valid Unicode.
func (d *document) unquote(quoted []byte) (_ []byte, ok bool) {
	escaped := quoted[1 : len(quoted)-1]
	if content, ok := rawjson.Unescape(&d.scratch, escaped); ok {
		return content, true
	}
	return escaped, false
}

// hideInText returns the text itself, unless it is a document with a personal member.
func (m *documentMasker) hideInText(text []byte, quoting int) ([]byte, error) {
	start := bytes.TrimLeft(bytes.TrimPrefix(text, byteOrderMark), " \t\r\n")
	if len(start) == 0 || start[0] != '{' && start[0] != '[' && start[0] != '"' {
		return text, nil
	}
	if !json.Valid(text) {
		return m.hideBroken(text)
	}
	compact := rawjson.AppendCompact(nil, text)
	d := document{documentMasker: m}
	d.rewrite(compact, quoting)
	if bytes.Equal(d.out, compact) {
		return text, d.err
	}
	return d.out, d.err
}

var (
	byteOrderMark = []byte("\ufeff")
	memberName    = regexp.MustCompile(`["']([^"'\\]{1,200})\\*["']\s*:`)
)

// hideBroken encrypts the whole of a text that is nearly a document and names a masked member,
// such as one that was cut off or holds NaN. Where its values end cannot be told.
func (m *documentMasker) hideBroken(text []byte) ([]byte, error) {
	for rest := text; ; {
		at := memberName.FindSubmatchIndex(rest)
		if at == nil {
			return text, nil
		}
		if m.memberRule(rest[at[2]:at[3]]).method != "" {
			return m.keys.appendToken(nil, Encrypt, holdsText, text)
		}
		rest = rest[at[1]:]
	}
}

// appendString also looks into a document that is kept as a string, as Debezium's events keep all.
func (d *document) appendString(quoted []byte, quoting int) {
	if quoting < mostQuoting && bytes.Contains(quoted, []byte(`\"`)) {
		if inner, ok := d.unquote(quoted); ok {
			masked, err := d.hideInText(inner, quoting+1)
			d.fail(err)
			if !bytes.Equal(masked, inner) {
				d.out = rawjson.AppendString(d.out, masked)
				return
			}
		}
	}
	d.out = append(d.out, quoted...)
}

func (d *document) appendMasked(rule memberRule, value []byte) {
	if string(value) == "null" || !rule.named && slices.Contains([]string{"true", "false", "0", "1"}, string(value)) {
		d.out = append(d.out, value...)
		return
	}
	holds := byte(holdsJSON)
	if value[0] == '"' {
		if content, ok := d.unquote(value); ok {
			value, holds = content, holdsText
		}
	}
	token, err := d.keys.appendToken(nil, rule.method, holds, value)
	d.fail(err)
	d.out = rawjson.AppendString(d.out, token)
}

// valueLength measures the value with which the rest of a document begins.
func valueLength(rest []byte) int {
	for i, depth := 0, 0; ; i++ {
		switch c := rest[i]; {
		case c == '"':
			i += rawjson.QuotedLength(rest[i:]) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}'):
			return i
		case c == '}' || c == ']':
			depth--
		}
	}
}
