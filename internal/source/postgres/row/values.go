package row

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/rawjson"
)

// decodeText meets bad bytes only in a database whose encoding is SQL_ASCII.
func decodeText(b *change.Batch, v *change.Value) bool {
	if !utf8.Valid(v.Bytes) {
		v.State = change.Raw
		v.Bytes = b.Keep(hex.AppendEncode(b.Scratch, v.Bytes))
	}
	return true
}

func setRaw(b *change.Batch, v *change.Value) bool {
	v.State = change.Raw
	return decodeText(b, v)
}

func decodeBool(_ *change.Batch, v *change.Value) bool {
	if len(v.Bytes) != 1 {
		return false
	}
	// In a variable, this needs no branch, which flags would often mislead.
	var flag int64
	if v.Bytes[0] == 't' {
		flag = 1
	}
	v.Int = flag
	return true
}

func decodeInteger(_ *change.Batch, v *change.Value) bool {
	if n, ok := readShortNumber(v.Bytes); ok {
		v.Int = n
		return true
	}
	var err error
	v.Int, err = strconv.ParseInt(string(v.Bytes), 10, 64)
	return err == nil
}

// readShortNumber takes only digits, and too few to overflow.
func readShortNumber(text []byte) (n int64, ok bool) {
	const mostDigits = 18
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(text) > 0 && len(text) <= mostDigits
}

func floatDecoder(bits int) decoder {
	return func(_ *change.Batch, v *change.Value) bool {
		f, err := strconv.ParseFloat(string(v.Bytes), bits)
		v.Int = change.FloatValue(f).Int
		return err == nil
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func decodeNumeric(b *change.Batch, v *change.Value) bool {
	if len(v.Bytes) > 0 && isDigit(v.Bytes[len(v.Bytes)-1]) {
		return true
	}
	return setRaw(b, v)
}

func decodeBytea(b *change.Batch, v *change.Value) bool {
	digits, isHex := bytes.CutPrefix(v.Bytes, []byte(`\x`))
	grown, err := hex.AppendDecode(b.Scratch, digits)
	v.Bytes = b.Keep(grown)
	return isHex && err == nil
}

func decodeJSON(b *change.Batch, v *change.Value) bool {
	if !utf8.Valid(v.Bytes) {
		return setRaw(b, v)
	}
	v.Bytes = b.Keep(rawjson.AppendCompact(b.Scratch, v.Bytes))
	if string(v.Bytes) == "null" {
		v.State = change.Raw
	}
	return true
}

// Money is how a database's monetary locale prints amounts.
type Money struct {
	Scale int
	// Negative holds the characters that only a negative amount has.
	Negative string
}

// decode rests on the server's printing every digit of the fraction, whatever else surrounds them.
func (m Money) decode(b *change.Batch, v *change.Value) bool {
	var buffer [32]byte
	digits := buffer[:0]
	for _, c := range v.Bytes {
		if isDigit(c) {
			digits = append(digits, c)
		}
	}
	whole := len(digits) - m.Scale
	if whole < 1 {
		return false
	}
	out := b.Scratch
	if bytes.ContainsAny(v.Bytes, m.Negative) {
		out = append(out, '-')
	}
	out = append(out, digits[:whole]...)
	if m.Scale > 0 {
		out = append(out, '.')
		out = append(out, digits[whole:]...)
	}
	v.Bytes = b.Keep(out)
	return true
}
