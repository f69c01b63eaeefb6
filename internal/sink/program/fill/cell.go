package fill

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
)

// cell is a value with all that is needed to read it.
type cell struct {
	change.Value
	*change.Type
	style     *jsonvalue.Style
	lists     *change.Batch
	mayBeFlag bool
	// asItCame is the JSON from which inferType has read the value.
	asItCame []byte
}

var (
	plainBool = change.Type{Kind: change.Bool}
	plainInt  = change.Type{Kind: change.Int}
	plainUint = change.Type{Kind: change.Uint}
	plainText = change.Type{Kind: change.Text}
	// untypedNumber may have been a decimal or a float.
	untypedNumber = change.Type{Kind: change.Decimal, Form: change.Untyped}
)

// inferType reads a scalar of an event without a schema by its JSON.
func (c *cell) inferType() {
	c.asItCame = c.Bytes
	switch text := c.Bytes; text[0] {
	case '{', '[':
	case 't':
		c.Type, c.Int = &plainBool, 1
	case 'f':
		c.Type, c.Int = &plainBool, 0
	case '"':
		var ok bool
		c.Type = &plainText
		if c.Bytes, ok = rawjson.Unescape(new([]byte), text[1:len(text)-1]); !ok {
			c.State, c.Bytes = change.Raw, text
		}
	default:
		if plain, ok := decimal.AppendPlain(nil, text, 0); ok {
			c.Type, c.Bytes = &untypedNumber, plain
		}
	}
}

// unflagged turns a value that only the flag rule made raw back into its integer.
func (c cell) unflagged() cell {
	if c.State != change.Raw || c.Kind != change.Bool && c.Form != change.Untyped {
		return c
	}
	if n, err := strconv.ParseInt(string(c.Bytes), 10, 64); err == nil {
		c.Value, c.Type = change.Value{Int: n}, &plainInt
	} else if n, err := strconv.ParseUint(string(c.Bytes), 10, 64); err == nil {
		c.Value, c.Type = change.Value{Int: int64(n)}, &plainUint
	}
	return c
}

func (c cell) item(i int) cell {
	c.Value = c.lists.Items(&c.Value)[i]
	c.Type = itemType(c.Type, &c.Value)
	return c
}

func (c cell) length() int { return len(c.lists.Items(&c.Value)) }

func (c cell) isJSONNull() bool {
	return c.State == change.Raw && c.Kind == change.JSON && string(c.Bytes) == "null"
}

// ErrMissing is wrapped by the error for a value that the log does not carry.
var ErrMissing = errors.New("the log does not carry its value; make the field a plainrow.Value, " +
	"or have whole rows logged (REPLICA IDENTITY FULL, binlog_row_image=FULL)")

var (
	errNull = errors.New("it is NULL; use a pointer, an sql.Null or a plainrow.Value")
	errRaw  = errors.New("it holds a value that its own type cannot, such as a zero date or NaN; " +
		"a plainrow.Value takes that as text")
)

// absence says why a cell has no content, or returns nil.
func (c cell) absence() error {
	switch c.State {
	case change.Null:
		return errNull
	case change.Raw:
		return errRaw
	case change.Missing:
		return ErrMissing
	}
	return nil
}

var kindNames = [...]string{
	change.Bool:     "a boolean",
	change.Int:      "an integer",
	change.Uint:     "an integer",
	change.Float32:  "a float",
	change.Float64:  "a float",
	change.Decimal:  "a decimal",
	change.Text:     "text",
	change.Binary:   "bytes",
	change.JSON:     "JSON",
	change.Date:     "a date",
	change.DateTime: "a date and time",
	change.Instant:  "an instant",
	change.Time:     "a time of day",
	change.Array:    "an array",
}

func (c cell) mismatch() error { return errors.New("it is " + kindNames[c.Kind]) }

// text is a copy of the value as a record spells it, without quotes, but bytes as they are.
func (c cell) text() []byte {
	if hasBytes(c.Type, &c.Value) {
		return append([]byte{}, c.Bytes...)
	}
	return bytes.Trim(c.style.Appender(*c.Type)(nil, c.lists, new(c.Value)), `"`)
}

func (c cell) isMoment() bool {
	return c.Kind == change.Date || c.Kind == change.DateTime || c.Kind == change.Instant
}

func (c cell) moment() time.Time {
	if c.Kind == change.Date {
		return time.Unix(c.Int*calendar.SecondsPerDay, 0).UTC()
	}
	return time.Unix(c.Int, int64(c.Nanos)).UTC()
}

// natural is the Go value that stands for a cell with content.
func (c cell) natural() any {
	switch c.Kind {
	case change.Bool:
		return c.Int != 0
	case change.Int:
		return c.Int
	case change.Uint:
		return uint64(c.Int)
	case change.Float32:
		return float32(c.Float())
	case change.Float64:
		return c.Float()
	case change.Decimal:
		return c.naturalDecimal()
	case change.Text:
		return string(c.Bytes)
	case change.Binary:
		return c.text()
	case change.JSON:
		return json.RawMessage(c.text())
	case change.Time:
		return time.Duration(c.Int)
	case change.Array:
		items := make([]any, c.length())
		for i := range items {
			if item := c.item(i); item.absence() == nil {
				items[i] = item.natural()
			}
		}
		return items
	default:
		return c.moment()
	}
}

func (c cell) naturalDecimal() any {
	switch style := c.style.Decimals; {
	case c.Form == change.Untyped:
	case style == decimal.AsString:
		return string(c.Bytes)
	case style == decimal.AsDouble:
		f, _ := strconv.ParseFloat(string(c.Bytes), 64) // out of range gives an infinity, as in a record
		return f
	}
	return json.Number(c.Bytes)
}

// driverValue is what an sql.Scanner expects, so a TINYINT is an integer whatever the flag rule made of it.
func (c cell) driverValue() any {
	switch {
	case c.Kind == change.Bool && c.mayBeFlag && c.asItCame == nil, c.Kind == change.Uint && c.Int >= 0:
		return c.Int
	case c.Kind == change.Uint, c.Kind == change.Decimal, c.Kind == change.Time:
		return string(c.text())
	case c.Kind == change.Float32:
		return c.Float()
	case c.Kind == change.JSON, c.Kind == change.Array:
		return c.text()
	}
	return c.natural()
}

var errRange = errors.New("its value is out of the field's range")

// integer returns a whole number as its size and sign.
func (c cell) integer() (size uint64, negative bool, err error) {
	switch c.Kind {
	case change.Bool, change.Uint:
		return uint64(c.Int), false, nil
	case change.Int:
		if c.Int < 0 {
			return -uint64(c.Int), true, nil
		}
		return uint64(c.Int), false, nil
	case change.Decimal:
		digits, negative := bytes.CutPrefix(c.Bytes, []byte("-"))
		whole, fraction, _ := bytes.Cut(digits, []byte("."))
		if len(bytes.Trim(fraction, "0")) > 0 {
			return 0, false, errors.New("its value has a fraction")
		}
		if size, err = strconv.ParseUint(string(whole), 10, 64); err != nil {
			return 0, false, errRange
		}
		return size, negative && size > 0, nil
	default:
		return 0, false, c.mismatch()
	}
}

var errRounding = errors.New("its value would be rounded")

// float returns a value that a float of so many bits holds exactly, or a decimal that the user lets round.
func (c cell) float(bits int) (f float64, err error) {
	switch {
	case c.Kind == change.Float32 || c.Kind == change.Float64:
		f = c.Float()
	case c.Kind == change.Decimal && c.style.Decimals == decimal.AsDouble:
		if f, err = strconv.ParseFloat(string(c.Bytes), bits); err != nil {
			return 0, errRange
		}
	case c.Kind == change.Decimal && c.Form == change.Untyped:
		return floatOf(c.Bytes, bits)
	case c.Kind == change.Decimal:
		return 0, errors.New("a float would round a decimal; " +
			"use json.Number, big.Rat, a string or a decimal type that is an sql.Scanner, " +
			"or allow the rounding with Config.Decimals = plainrow.DecimalsDouble")
	default:
		size, negative, err := c.integer()
		if err != nil {
			return 0, err
		}
		f = float64(size)
		if f >= 1<<64 || uint64(f) != size {
			return 0, errRounding
		}
		if negative {
			f = -f
		}
	}
	if bits == 32 && float64(float32(f)) != f && !math.IsNaN(f) {
		return 0, errRounding
	}
	return f, nil
}

// floatOf takes a JSON number as the float that gives its digits back.
func floatOf(number []byte, bits int) (float64, error) {
	f, err := strconv.ParseFloat(string(number), bits)
	plain, ok := decimal.AppendPlain(nil, number, 0)
	if err != nil || !ok {
		return 0, errRange
	}
	_, fraction, _ := bytes.Cut(plain, []byte("."))
	for _, digits := range [...]int{-1, len(fraction)} {
		again, _ := decimal.AppendPlain(nil, strconv.AppendFloat(nil, f, 'f', digits, bits), len(fraction))
		if bytes.Equal(again, plain) {
			return f, nil
		}
	}
	return 0, errRounding
}
