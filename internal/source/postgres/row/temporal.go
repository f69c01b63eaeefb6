package row

import (
	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/calendar"
)

// number returns a negative number if text is not all digits.
func number(text []byte) (n int) {
	for _, c := range text {
		if !isDigit(c) {
			return -1
		}
		n = n*10 + int(c-'0')
	}
	return n
}

// readDate fails on infinities and on years of more than four digits.
func readDate(text []byte) (days int64, rest []byte, ok bool) {
	if len(text) < 10 || text[4] != '-' {
		return 0, nil, false
	}
	year, month, day := number(text[:4]), number(text[5:7]), number(text[8:10])
	return calendar.Days(year, month, day), text[10:], calendar.Valid(year, month, day)
}

func readTime(text []byte) (nanos int64, rest []byte, ok bool) {
	if len(text) < 8 {
		return 0, nil, false
	}
	hours, minutes, seconds := number(text[:2]), number(text[3:5]), number(text[6:8])
	nanos = int64(hours*3600+minutes*60+seconds) * 1e9
	rest = text[8:]
	if len(rest) > 0 && rest[0] == '.' {
		rest = rest[1:]
		for unit := int64(1e8); len(rest) > 0 && isDigit(rest[0]); unit /= 10 {
			nanos += int64(rest[0]-'0') * unit
			rest = rest[1:]
		}
	}
	return nanos, rest, hours|minutes|seconds >= 0
}

func decodeDate(b *change.Batch, v *change.Value) bool {
	days, era, ok := readDate(v.Bytes)
	v.Int = days
	return ok && len(era) == 0 || setRaw(b, v)
}

func decodeTime(_ *change.Batch, v *change.Value) bool {
	nanos, rest, ok := readTime(v.Bytes)
	v.Int = nanos
	return ok && len(rest) == 0
}

func timestampDecoder(zone string) decoder {
	return func(b *change.Batch, v *change.Value) bool {
		days, rest, ok := readDate(v.Bytes)
		if !ok || len(rest) == 0 {
			return setRaw(b, v)
		}
		nanos, rest, ok := readTime(rest[1:])
		v.Int = days*calendar.SecondsPerDay + nanos/1e9
		v.Nanos = int32(nanos % 1e9)
		return ok && string(rest) == zone || setRaw(b, v)
	}
}

func zonedTimeDecoder(scale int) decoder {
	return func(b *change.Batch, v *change.Value) bool {
		nanos, zone, ok := readTime(v.Bytes)
		out := append(calendar.AppendTime(b.Scratch, nanos, scale), zone...)
		if len(zone) == len("+05") {
			out = append(out, ":00"...)
		}
		v.Bytes = b.Keep(out)
		return ok && decodeText(b, v)
	}
}
