package dbread

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/plainrow/plainrow/change"
)

func raw(text []byte) (change.Value, bool) { return change.Value{State: change.Raw, Bytes: text}, true }

// parserOf reads the text that all databases give for a type.
func parserOf(t change.Type) parser {
	switch t.Kind {
	case change.Bool, change.Int:
		return func(_ *change.Batch, text []byte) (change.Value, bool) {
			n, err := strconv.ParseInt(string(text), 10, 64)
			return change.Value{Int: n}, err == nil
		}
	case change.Uint:
		return func(_ *change.Batch, text []byte) (change.Value, bool) {
			n, err := strconv.ParseUint(string(text), 10, 64)
			return change.Value{Int: int64(n)}, err == nil
		}
	case change.Float32:
		return floatParser(32)
	case change.Float64:
		return floatParser(64)
	case change.Decimal:
		return decimalParser(t.Scale)
	case change.Binary:
		return func(_ *change.Batch, data []byte) (change.Value, bool) { return change.Value{Bytes: data}, true }
	case change.JSON:
		return parseJSON
	case change.Date, change.DateTime, change.Instant:
		return momentParser(t.Kind)
	case change.Time:
		return func(_ *change.Batch, text []byte) (change.Value, bool) {
			d, err := time.ParseDuration(strings.Replace(strings.Replace(string(text), ":", "h", 1), ":", "m", 1) + "s")
			return change.Value{Int: int64(d)}, err == nil
		}
	default:
		return parseText
	}
}

func floatParser(bits int) parser {
	return func(_ *change.Batch, text []byte) (change.Value, bool) {
		f, err := strconv.ParseFloat(string(text), bits)
		return change.FloatValue(f), err == nil
	}
}

// plainDecimal is a number that needs no arithmetic. PostgreSQL's can have more digits than apd takes.
var plainDecimal = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?$`)

func decimalParser(leastScale int) parser {
	return func(_ *change.Batch, text []byte) (change.Value, bool) {
		digits := string(text)
		if !plainDecimal.MatchString(digits) {
			d, _, err := apd.NewFromString(digits)
			if err != nil {
				return change.Value{}, false
			}
			if d.Form != apd.Finite {
				return raw(text)
			}
			digits = d.Text('f')
		}
		if !strings.ContainsAny(digits, "123456789") {
			digits = strings.TrimPrefix(digits, "-")
		}
		whole, fraction, _ := strings.Cut(digits, ".")
		if short := leastScale - len(fraction); short > 0 {
			digits = whole + "." + fraction + strings.Repeat("0", short)
		}
		return change.Value{Bytes: []byte(digits)}, true
	}
}

func parseText(_ *change.Batch, text []byte) (change.Value, bool) {
	if !utf8.Valid(text) {
		return raw(hex.AppendEncode(nil, text))
	}
	return change.Value{Bytes: text}, true
}

func parseJSON(b *change.Batch, text []byte) (change.Value, bool) {
	var compact bytes.Buffer
	switch {
	case !utf8.Valid(text):
		return parseText(b, text)
	case json.Compact(&compact, text) != nil:
		return raw(text)
	case compact.String() == "null":
		return raw(compact.Bytes())
	}
	return change.Value{Bytes: compact.Bytes()}, true
}

func momentParser(kind change.Kind) parser {
	layout, unit := time.DateTime, int64(1)
	if kind == change.Date {
		layout, unit = time.DateOnly, 24*60*60
	}
	return func(_ *change.Batch, text []byte) (change.Value, bool) {
		at, err := time.Parse(layout, strings.TrimSuffix(string(text), "+00"))
		if err != nil || at.Year() == 0 {
			return raw(text)
		}
		return change.Value{Int: at.Unix() / unit, Nanos: int32(at.Nanosecond())}, true
	}
}

func list(b *change.Batch, values []change.Value) (change.Value, bool) {
	v, items := b.NewList(len(values))
	copy(items, values)
	return v, true
}
