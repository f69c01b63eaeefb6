package kafkaconnect

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
)

// IntervalMicros counts an ISO 8601 duration. It is not exact if that has months or years.
func IntervalMicros(text []byte) (micros int64, exact, ok bool) {
	text, ok = bytes.CutPrefix(text, []byte("P"))
	if !ok {
		return 0, false, false
	}
	total := new(big.Rat)
	units := dateUnits
	var inTime, hasMonths bool
	for len(text) > 0 {
		if text[0] == 'T' {
			units, inTime = timeUnits, true
			text = text[1:]
			continue
		}
		end := bytes.IndexAny(text, "YMWDHS")
		if end < 0 || bytes.ContainsAny(text[:end], "eEpP") {
			return 0, false, false
		}
		count, isNumber := new(big.Rat).SetString(string(text[:end]))
		if !isNumber {
			return 0, false, false
		}
		unit := text[end]
		if !inTime && (unit == 'Y' || unit == 'M') && count.Sign() != 0 {
			hasMonths = true
		}
		total.Add(total, count.Mul(count, big.NewRat(units[unit], 1)))
		text = text[end+1:]
	}
	whole := new(big.Int).Quo(total.Num(), total.Denom())
	return whole.Int64(), !hasMonths && total.IsInt(), whole.IsInt64() && whole.Int64() != math.MinInt64
}

// AppendInterval appends a duration as PostgreSQL spells it,
// from its years, months, days, hours and minutes, and its nanoseconds.
func AppendInterval(dst []byte, parts [5]int64, nanos int64) []byte {
	dst = append(dst, 'P')
	for i, n := range parts {
		if i == 3 && (n != 0 || parts[4] != 0 || nanos != 0 || parts == [5]int64{}) {
			dst = append(dst, 'T')
		}
		if n != 0 {
			dst = append(strconv.AppendInt(dst, n, 10), "YMDHM"[i])
		}
	}
	if nanos == 0 && parts != [5]int64{} {
		return dst
	}
	if nanos < 0 {
		dst = append(dst, '-')
		nanos = -nanos
	}
	dst = strconv.AppendInt(dst, nanos/1e9, 10)
	if nanos%1e9 != 0 {
		// The leading 1 keeps the fraction's zeros, and becomes the point.
		point := len(dst)
		dst = bytes.TrimRight(strconv.AppendInt(dst, 1e9+nanos%1e9, 10), "0")
		dst[point] = '.'
	}
	return append(dst, 'S')
}

// These give the microseconds of each unit before the T of a duration, and after it.
// A month counts as it does for Debezium: 30.4375 days.
var (
	dateUnits = map[byte]int64{'Y': 12 * 2629800e6, 'M': 2629800e6, 'W': 7 * 86400e6, 'D': 86400e6}
	timeUnits = map[byte]int64{'H': 3600e6, 'M': 60e6, 'S': 1e6}
)
