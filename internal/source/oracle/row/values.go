package row

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"unicode/utf8"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// decoder replaces a cell's text with its content, and reports whether it knew the form.
type decoder func(*change.Batch, *change.Value) bool

func decodeText(b *change.Batch, v *change.Value) bool {
	if !utf8.Valid(v.Bytes) {
		v.State, v.Bytes = change.Raw, b.Keep(hex.AppendEncode(b.Scratch, v.Bytes))
	}
	return true
}

func decodeBinary(*change.Batch, *change.Value) bool { return true }

// appendNumber drops the zeros that only an exponent's form has, as in 1.0E-130.
func appendNumber(dst, text []byte, leastScale int) ([]byte, bool) {
	if at := bytes.IndexAny(text, "eE"); at > 0 && bytes.Contains(text[:at], []byte(".")) {
		text = append(bytes.TrimRight(bytes.Clone(text[:at]), "0"), text[at:]...)
	}
	return decimal.AppendPlain(dst, text, leastScale)
}

func decimalDecoder(scale int) decoder {
	return func(b *change.Batch, v *change.Value) bool {
		grown, ok := appendNumber(b.Scratch, v.Bytes, scale)
		v.Bytes = b.Keep(grown)
		// Only a column that has been changed since can have had more digits than its scale.
		if _, fraction, _ := bytes.Cut(v.Bytes, []byte(".")); scale > 0 && len(fraction) > scale {
			v.State = change.Raw
		}
		return ok
	}
}

func decodeInteger(_ *change.Batch, v *change.Value) bool {
	var buffer [24]byte
	plain, ok := appendNumber(buffer[:0], v.Bytes, 0)
	var err error
	v.Int, err = strconv.ParseInt(string(plain), 10, 64)
	return ok && err == nil
}

func floatDecoder(bits int) decoder {
	return func(_ *change.Batch, v *change.Value) bool {
		f, err := strconv.ParseFloat(string(v.Bytes), bits)
		v.Int = change.FloatValue(f).Int
		return err == nil
	}
}

// fields reads a sign and then numbers, each but the first after its separator. A number after a point
// is in nanoseconds. It returns how many numbers there were, or 0 if anything else is left.
func fields(text []byte, separators string) (numbers [9]int, negative bool, count int) {
	text = bytes.TrimSpace(text)
	negative = bytes.HasPrefix(text, []byte("-"))
	if negative || bytes.HasPrefix(text, []byte("+")) {
		text = text[1:]
	}
	for isFraction := false; ; text = text[1:] {
		digits := len(text) - len(bytes.TrimLeft(text, "0123456789"))
		if digits > 9 || digits == 0 && !isFraction {
			return numbers, false, 0
		}
		for i := 0; i < digits || isFraction && i < 9; i++ {
			numbers[count] *= 10
			if i < digits {
				numbers[count] += int(text[i] - '0')
			}
		}
		text = text[digits:]
		count++
		if len(text) == 0 {
			return numbers, negative, count
		}
		if count > len(separators) || text[0] != separators[count-1] {
			return numbers, false, 0
		}
		isFraction = text[0] == '.'
	}
}

// clock is year, month, day, hour, minute, second and nanosecond.
type clock [7]int

func readMoment(text []byte) (c clock, offset int, ok bool) {
	text = bytes.TrimSpace(text)
	if at := bytes.LastIndexByte(text, ' '); at > 0 && (text[at+1] == '+' || text[at+1] == '-') {
		zone, west, count := fields(text[at:], ":")
		if count != 2 {
			return c, 0, false
		}
		text = text[:at]
		offset = zone[0]*3600 + zone[1]*60
		if west {
			offset = -offset
		}
	}
	numbers, beforeChrist, count := fields(text, "-- ::.")
	c = clock(numbers[:])
	if beforeChrist {
		c[0] = -c[0]
	}
	return c, offset, count >= 6 && c[3] < 24 && c[4] < 60 && c[5] < 60
}

// decodeMoment takes a time with no offset as UTC, which is the session's zone.
func decodeMoment(_ *change.Batch, v *change.Value) bool {
	const first, last = -62135596800, 253402300799
	c, offset, ok := readMoment(v.Bytes)
	exists := calendar.Valid(c[0], c[1], c[2])
	if exists {
		seconds := c[3]*3600 + c[4]*60 + c[5] - offset
		v.Int = calendar.Days(c[0], c[1], c[2])*calendar.SecondsPerDay + int64(seconds)
		v.Nanos = int32(c[6])
	}
	if !exists || v.Int < first || v.Int > last {
		v.State, v.Bytes = change.Raw, bytes.TrimSpace(v.Bytes)
	}
	return ok
}

func decodeInterval(b *change.Batch, v *change.Value) bool {
	n, negative, count := fields(v.Bytes, " ::.")
	var parts [5]int64 // years, months, days, hours and minutes
	var nanos int64
	ok := count >= 4
	if ok {
		parts[2], parts[3], parts[4] = int64(n[0]), int64(n[1]), int64(n[2])
		nanos = int64(n[3])*1e9 + int64(n[4])
	} else {
		n, negative, count = fields(v.Bytes, "-")
		parts[0], parts[1] = int64(n[0]), int64(n[1])
		ok = count == 2
	}
	if negative {
		for i := range parts {
			parts[i] = -parts[i]
		}
		nanos = -nanos
	}
	v.Bytes = b.Keep(kafkaconnect.AppendInterval(b.Scratch, parts, nanos))
	return ok
}
