package row

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/source/oracle/redo"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// ordering compares the text of two values as the server compares the values.
type ordering struct {
	compare func(a, b []byte) int
	literal func([]byte) string
}

var (
	textOrder   = ordering{bytes.Compare, textLiteral}
	binaryOrder = ordering{bytes.Compare, binaryLiteral}
	numberOrder = ordering{compareNumbers, numberLiteral}
)

func textLiteral(text []byte) string { return wire.Text(string(text)) }

func binaryLiteral(data []byte) string { return "HEXTORAW('" + hex.EncodeToString(data) + "')" }

func numberLiteral(text []byte) string { return "TO_NUMBER(" + textLiteral(text) + ")" }

func compareNumbers(a, b []byte) int {
	// Text that is no number fails when its row is decoded.
	var buffers [2][48]byte
	a, _ = appendNumber(buffers[0][:0], a, 0)
	b, _ = appendNumber(buffers[1][:0], b, 0)
	return decimal.Compare(a, b)
}

func momentOrder(function, mask string) *ordering {
	return &ordering{
		compare: func(a, b []byte) int {
			x, _, _ := readMoment(a)
			y, _, _ := readMoment(b)
			return slices.Compare(x[:], y[:])
		},
		literal: func(text []byte) string { return function + "(" + wire.Text(string(text)) + ", '" + mask + "')" },
	}
}

// Key is the text of a row's key columns.
type Key [][]byte

// Ordered reports whether the table has a key that Compare can order.
func (l *Layout) Ordered() bool {
	hasNoOrder := func(i int) bool { return l.codecs[i].order == nil }
	return len(l.Table.Key) > 0 && !slices.ContainsFunc(l.Table.Key, hasNoOrder)
}

// Key returns nil if the table has no key, or the cells lack a part of it.
func (l *Layout) Key(cells []change.Value) (key Key) {
	for _, i := range l.Table.Key {
		if cells[i].State != change.Present {
			return nil
		}
		key = append(key, cells[i].Bytes)
	}
	return key
}

// Compare orders two keys of an Ordered table.
func (l *Layout) Compare(a, b Key) int {
	for n, i := range l.Table.Key {
		if order := l.codecs[i].order.compare(a[n], b[n]); order != 0 {
			return order
		}
	}
	return 0
}

// KeyNames is the list for an ORDER BY.
func (l *Layout) KeyNames() string {
	var names []string
	for _, i := range l.Table.Key {
		names = append(names, wire.Identifier(l.Table.Columns[i].Name))
	}
	return strings.Join(names, ", ")
}

// Above is the condition for the rows above a key. Oracle cannot compare tuples.
func (l *Layout) Above(key Key) string { return l.comparison(key, ">", ">") }

// UpTo is the condition for the rows up to and including a key.
func (l *Layout) UpTo(key Key) string { return l.comparison(key, "<", "<=") }

// comparison uses the operator last for the key's last column, and strictly for the others.
func (l *Layout) comparison(key Key, strictly, last string) (condition string) {
	for n, i := range slices.Backward(l.Table.Key) {
		name, value := wire.Identifier(l.Table.Columns[i].Name), l.codecs[i].order.literal(key[n])
		if condition == "" {
			condition = name + " " + last + " " + value
		} else {
			// The first term lets the index bound the scan.
			condition = fmt.Sprintf("%[1]s %[2]s= %[3]s AND (%[1]s %[2]s %[3]s OR %[4]s)",
				name, strictly, value, condition)
		}
	}
	return condition
}

// Equal is the condition for one key, of any type.
func (l *Layout) Equal(key Key) string {
	var terms []string
	for n, i := range l.Table.Key {
		value := wire.Text(string(key[n])) // the session's settings let the server convert it
		if c := l.codecs[i]; c.order != nil {
			value = c.order.literal(key[n])
		} else if c.form == redo.Text && c.logical.Kind == change.Text {
			value = nationalLiteral(key[n])
		}
		terms = append(terms, wire.Identifier(l.Table.Columns[i].Name)+" = "+value)
	}
	return strings.Join(terms, " AND ")
}

// nationalLiteral also spells characters that the database's own character set lacks.
func nationalLiteral(text []byte) string {
	if !bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return wire.Text(string(text))
	}
	var escaped []byte
	for _, unit := range utf16.Encode(bytes.Runes(text)) {
		escaped = fmt.Appendf(escaped, `\%04X`, unit)
	}
	return "UNISTR('" + string(escaped) + "')"
}
