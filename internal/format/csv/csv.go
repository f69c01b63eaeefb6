// Package csv writes flat records as RFC 4180 has it. NULL is nothing at all, and empty text is "".
package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Encoding implements fields.Encoding.
type Encoding struct {
	jsonvalue.Style
	// NoGuard leaves text alone that a spreadsheet would run.
	NoGuard bool
}

// SelfDescribing implements fields.Encoding.
func (Encoding) SelfDescribing() bool { return false }

// Frame implements fields.Encoding.
func (o Encoding) Frame(l *fields.Layout, s *format.Stream) {
	var header []byte
	add := func(name string) { header = append(o.AppendText(header, []byte(name)), ',') }
	for _, c := range l.Table.Columns {
		add(c.Name)
	}
	for _, f := range l.Metadata {
		add(f.Name)
	}
	add(l.Raw)
	add(l.Missing)
	s.Layout.Header = append(o.AppendText(header, []byte(l.Reread)), "\r\n"...)
}

// Bare implements fields.Encoding. Every cell but the last writes the comma after it.
func (o Encoding) Bare(l *fields.Layout) (format.Append, *record.Schema, error) {
	var columns []fields.Cell
	for _, c := range l.Table.Columns {
		columns = append(columns, o.cell(c.Type))
	}
	metadata, keys := l.AppendMetadata(func(f fields.Field) fields.Cell { return o.cell(f.Type) }), l.JSONKeys()
	return func(dst []byte, batch *change.Batch, c *change.Change) []byte {
		row, anyNoted := l.Row(batch, c), false
		for i := range row {
			dst, anyNoted = columns[i](dst, batch, &row[i]), anyNoted || fields.IsNoted(&row[i])
		}
		if dst = metadata(dst, batch, c); !anyNoted {
			return append(dst, ",,\r\n"...)
		}
		dst = append(o.appendNote(dst, batch.Keep(keys.AppendRaw(batch.Scratch, row))), ',')
		dst = append(o.appendNote(dst, batch.Keep(keys.AppendNames(batch.Scratch, row, fields.IsMissing))), ',')
		return append(o.appendNote(dst, batch.Keep(keys.AppendNames(batch.Scratch, row, fields.IsReread))), "\r\n"...)
	}, nil, nil
}

func (o Encoding) appendNote(dst, text []byte) []byte {
	if len(text) == 0 {
		return dst
	}
	return o.AppendText(dst, text)
}

func (o Encoding) cell(t change.Type) fields.Cell {
	spell := o.Text(t)
	switch plain := spell; {
	case t.Kind == change.Bool, t.Kind == change.Int, t.Kind == change.Uint, t.Kind == change.Date, t.Kind == change.DateTime, t.Kind == change.Instant,
		t.Kind == change.Decimal && (o.Decimals == decimal.AsNumber || o.Decimals == decimal.AsString):
	case t.Kind == change.Text, t.Kind == change.JSON && t.Form != change.Untyped:
		spell = func(dst []byte, _ *change.Batch, v *change.Value) []byte { return o.AppendText(dst, v.Bytes) }
	default:
		mayBeNumber := t.Kind == change.Float32 || t.Kind == change.Float64 || t.Kind == change.Decimal || t.Form == change.Untyped
		spell = func(dst []byte, batch *change.Batch, v *change.Value) []byte {
			start := len(dst)
			if dst = plain(dst, batch, v); mayBeNumber && isNumber(dst[start:]) {
				return dst
			}
			return o.AppendText(dst[:start], batch.Keep(append(batch.Scratch, dst[start:]...)))
		}
	}
	return func(dst []byte, batch *change.Batch, v *change.Value) []byte {
		if v.State == change.Present || v.State == change.List {
			dst = spell(dst, batch, v)
		}
		return append(dst, ',')
	}
}

func isNumber(text []byte) bool {
	s := rawjson.Scanner{Data: text}
	first := s.Peek()
	return (first == '-' || first >= '0' && first <= '9') && len(s.Value(0)) == len(text)
}

// needsQuotes has the separators of other dialects too.
var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

// needsGuard also picks text that begins with the guard itself, so that taking one off always gives the text back.
func needsGuard(text []byte) bool {
	if c := text[0]; c >= '0' && c < utf8.RuneSelf && c != '=' && c != '@' {
		return false
	} else if c == '\'' || c == '\t' || c == '\r' || c == '\n' {
		return true
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) }))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// AppendText appends one cell.
func (o Encoding) AppendText(dst, text []byte) []byte {
	guarded := len(text) > 0 && !o.NoGuard && needsGuard(text)
	if len(text) > 0 && !guarded && !slices.ContainsFunc(text, func(c byte) bool { return needsQuotes[c] }) {
		return append(dst, text...)
	}
	if dst = append(dst, '"'); guarded {
		dst = append(dst, '\'')
	}
	for at := bytes.IndexByte(text, '"'); at >= 0; at = bytes.IndexByte(text, '"') {
		dst, text = append(append(dst, text[:at+1]...), '"'), text[at+1:]
	}
	return append(append(dst, text...), '"')
}
